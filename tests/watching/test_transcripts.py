"""The stream of an agent's transcripts, over days."""

import gc
import time
import weakref

from support.openclaw import HEARTBEAT, Jsonl, configure, header, reply, user
from unstall.agents.base import Reply
from unstall.settings import Settings
from unstall.watching.transcripts import Transcripts
from unstall.watching.watched_agent import find_agent
from unstall.workspace.layout import Layout

DAYS = 2 * 86_400


def test_a_quiet_conversation_is_let_go_and_can_go_on(home, monkeypatch):
    root = configure(home, agents={})
    transcripts = Transcripts(find_agent(root, Settings()), Layout(root, root / "TASKS.md", Settings()), patience=60)
    transcript = Jsonl(home)
    transcript.add(header(root), user(HEARTBEAT), reply("Then."), ago=-1)
    [conversation] = {weakref.ref(conversation) for conversation, _ in transcripts.news(None)}

    clock = time.time
    monkeypatch.setattr(time, "time", lambda: clock() + DAYS)
    assert not [*transcripts.news(None), *transcripts.news(None)]
    gc.collect()
    assert conversation() is None

    transcript.add(user(HEARTBEAT), reply("Now."), ago=-DAYS)
    monkeypatch.setattr("unstall.watching.transcripts._stamp", lambda path: (time.time(), path.exists()))
    assert [item.text for _, item in transcripts.news(None) if isinstance(item, Reply)] == ["Now."]
