import json
import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

from support.agents import only
from support.openclaw import HEARTBEAT, Jsonl, Sqlite, call, header, recorded, reply, result, user
from support.outside import read_all
from unstall.agents.base import Reply
from unstall.agents.transcripts.base import Began, Ended
from unstall.agents.transcripts.following import Followed, LineFile
from unstall.agents.transcripts.openclaw import OpenClawReader
from unstall.agents.transcripts.openclaw_sqlite import Database, SessionRows


@pytest.fixture
def transcript(home):
    transcript = Jsonl(home)
    transcript.add(header(), user("Hello."), reply("Hello."), ago=60)
    return transcript


@pytest.fixture
def followed(transcript):
    return Followed(LineFile(transcript.path), OpenClawReader, time.time() - 1)


@given(cuts=st.lists(st.integers(0, 9000), max_size=20))
def test_the_same_is_read_however_the_writes_are_split(tmp_path, cuts):
    records, path = recorded("old-work"), tmp_path / "split.jsonl"
    data = "".join(json.dumps(record) + "\n" for record in records).encode()
    followed, items = Followed(LineFile(path), OpenClawReader, 0), []
    for cut in (*sorted(cuts), len(data)):
        path.write_bytes(data[:cut])
        items += followed.news()
    assert items == read_all(OpenClawReader(), records)


def test_the_past_only_sets_the_scene(followed):
    assert (list(followed.news()), followed.reader.workspace) == ([], "/srv/workspace")


@pytest.mark.parametrize("grows_again", [False, True])
def test_a_heartbeat_that_is_erased_ended_well(transcript, followed, grows_again):
    before = transcript.path.read_bytes()
    transcript.add(user(HEARTBEAT), call("read", path="TASKS.md"), result())
    assert only(Began, followed.news())

    transcript.path.write_bytes(before)
    if grows_again:
        transcript.add(user("A long question. " * 100), reply("An answer."))
    items = list(followed.news())

    assert items[:2] == [Reply("HEARTBEAT_OK"), Ended()]
    assert [each.text for each in only(Reply, items[2:])] == ["An answer."] * grows_again


def test_a_rewritten_file_repeats_nothing_and_its_turn_goes_on(transcript, followed):
    transcript.add(user(HEARTBEAT), call("read", path="TASKS.md"))
    list(followed.news())
    transcript.path.write_text(transcript.path.read_text().replace("Hello.", "Hi."))
    transcript.add(result(), reply("Read it."))
    items = list(followed.news())
    assert (only(Began, items), items[0].target, items[-1].error) == ([], "TASKS.md", None)


def test_a_turn_whose_file_is_renamed_ends_in_an_error(transcript, followed):
    transcript.add(user(HEARTBEAT))
    list(followed.news())
    transcript.path.rename(transcript.path.with_suffix(".jsonl.reset"))
    [ended] = followed.news()
    assert ended.error


def test_rows_that_are_replaced_are_read_once(home):
    database = Sqlite(home)
    followed = Followed(SessionRows(Database(database.path), "main"), OpenClawReader, 0)
    database.add(header(), user("One."), reply("1"), user("Two."), reply("2"))
    assert len(only(Reply, followed.news())) == 2

    database.execute("DELETE FROM transcript_events WHERE seq > 2")
    database.add(user("Three."), reply("3"))
    assert only(Reply, followed.news()) == [Reply("3")]
