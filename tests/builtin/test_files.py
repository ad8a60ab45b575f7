import os

from support.agents import events_of, only
from support.builtin import actions_of, scripted
from support.scripts import Call, edit, play, read, shell, turn, write
from unstall.agents.base import Started, TurnRequest
from unstall.records import Action
from unstall.text import clip

SECRET = "made-up-9912-for-a-test"


def patch(*lines):
    return Call("apply_patch", {"input": "\n".join(["*** Begin Patch", *lines, "*** End Patch"])})


def search(text, **more):
    return Call("search", {"text": text, **more})


def put(root, files):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)


async def test_commands_paths_and_searches_start_in_the_project(root):
    put(root, {"code/app/a.py": "word\n", "MEMORY.md": "word\n", "README.md": "The workspace's.\n"})
    calls = shell("pwd"), search("word"), read("MEMORY.md"), write("README.md", ""), write("code/app/a.py", "")
    actions, told = await actions_of(root, *calls, write("memory/day.md", ""), project=("code/app",))
    assert told[:3] == (f"{root}/code/app\n[exit 0]", "a.py:1: word", "word\n")
    assert [action.target for action in actions[3:]] == ["code/app/README.md", "code/app/a.py", "memory/day.md"]
    assert (root / "README.md").read_text() == "The workspace's.\n"


async def test_search_takes_patterns_and_plain_text_and_cannot_hang(root):
    put(root, {"a.py": f"def total(x):\n    cost(\n{'a' * 50_000}!\n"})
    _, told = await actions_of(root, *map(search, (r"^def \w+", "total(x)", "cost(", "^(a+)+$", "(?=zz)")))
    assert told[:4] == ("a.py:1: def total(x):", "a.py:1: def total(x):", "a.py:2: cost(", "(nothing)")
    assert "no valid" in told[4]


async def test_search_leaves_out_what_git_ignores_unless_it_is_named(root):
    put(root, {".gitignore": "out/\n*.log\n", "out/in/a.log": "word\n", "b.log": "word\n", "c.py": "word\n"})
    _, told = await actions_of(root, search("word"), search("word", path="out/in"), search("word", path="b.log"))
    assert told == ("c.py:1: word", "out/in/a.log:1: word", "b.log:1: word")


async def test_no_tool_shows_a_secret_and_writing_its_mask_back_keeps_it(root):
    put(root, {".env": f"API_KEY={SECRET}\nPORT=1\n"})
    looks = read(".env"), shell("cat .env"), search("KEY", path=".env"), search("=made", path=".env")
    changes = edit(".env", "API_KEY=[secret]\nPORT=9", ""), write(".env", "API_KEY=[secret:API_KEY]\nPORT=2\n")
    actions, told = await actions_of(root, *looks, *changes, write("copy", "[secret:API_KEY]"))
    assert SECRET not in "".join(told)
    assert told[3] == "(nothing)"
    assert [action.ok for action in actions[4:]] == [False, True, False]
    assert (root / ".env").read_text() == f"API_KEY={SECRET}\nPORT=2\n"


async def saved_meanwhile(root, prompt, *calls):
    """The person saves a.py just before the first write. Returns whether each call worked."""
    put(root, {"a.py": "x = 1\n"})
    async with scripted(root, play(turn("Over.", *calls))) as (agent, _):
        events = []
        async for event in agent.run(TurnRequest(prompt)):
            if (
                isinstance(event, Started)
                and event.action.kind == "write"
                and "mine" not in (root / "a.py").read_text()
            ):
                put(root, {"a.py": "x = 1\nmine = 1\n"})
            events.append(event)
    return [action.ok for action in only(Action, events)]


async def test_a_write_over_the_persons_edit_is_refused_until_it_is_read(root):
    calls = read("a.py"), write("a.py", ""), edit("a.py", "x = 1", "x = 2"), shell("true"), write("a.py", "")
    assert await saved_meanwhile(root, "Go.", *calls) == [True, False, True, True, False]
    assert (root / "a.py").read_text() == "x = 2\nmine = 1\n"
    calls = write("a.py", ""), patch("*** Delete File: a.py"), read("a.py"), write("a.py", "")
    assert await saved_meanwhile(root, "a.py holds:\nx = 1", *calls) == [False, False, True, True]


async def test_a_prompt_that_only_names_a_file_does_not_excuse_a_stale_write(root):
    put(root, {"a.py": "x = 1\n"})
    async with scripted(root, play(turn("Seen.", read("a.py")), turn("Over.", write("a.py", "")))) as (agent, _):
        await events_of(agent, "Fix a.py")
        put(root, {"a.py": "mine = 1\n"})
        assert [action.ok for action in only(Action, await events_of(agent, "Fix a.py"))] == [False]


async def test_the_agents_own_command_makes_no_file_stale(root):
    put(root, {"a.py": "x = 1\n"})
    actions, _ = await actions_of(root, read("a.py"), shell("echo y >> a.py"), write("a.py", ""))
    assert actions[-1].ok


async def test_a_legacy_file_is_read_and_kept_in_its_encoding(root):
    (root / "a.ini").write_bytes("label = Grüße aus Köln, schöne Äpfel\n".encode("latin-1"))
    actions, told = await actions_of(root, read("a.ini"), write("a.ini", "Größe\n"), write("a.ini", "雪\n"))
    assert told[0].startswith("label = Grüße")
    assert [action.ok for action in actions] == [True, True, False]
    assert (root / "a.ini").read_bytes() == "Größe\n".encode("latin-1")


async def test_a_broken_edit_is_made_and_reported(root):
    put(root, {"a.py": "x = 1\ny = 2\n"})
    _, (told,) = await actions_of(root, edit("a.py", "y = 2", "y = (2"))
    assert "syntax error: line 2" in told
    assert "(2" in (root / "a.py").read_text()


async def test_a_patch_adds_changes_moves_and_deletes(root):
    put(root, {"a.sh": "one\ntwo\n", "old.txt": "old\n"})
    (root / "a.sh").chmod(0o755)
    update = "*** Update File: a.sh", "*** Move to: bin/b.sh", "@@", " one", "-two", "+three"
    (action,), _ = await actions_of(root, patch("*** Add File: new.txt", "+new", *update, "*** Delete File: old.txt"))
    assert sorted(edit.path for edit in action.edits) == ["a.sh", "bin/b.sh", "new.txt", "old.txt"]
    assert sorted(os.listdir(root)) == ["bin", "new.txt"]
    assert (root / "bin/b.sh").read_text() == "one\nthree\n"
    assert os.access(root / "bin/b.sh", os.X_OK)


async def test_a_patch_that_partly_fails_changes_nothing(root):
    put(root, {"a.txt": "one\n"})
    add = "*** Add File: new.txt", "+new"
    calls = patch(*add, "*** Update File: a.txt", "-other", "+two"), patch(*add, "*** Add File: ../out.txt", "+x")
    actions, _ = await actions_of(root, *calls, patch())
    assert not any(action.ok or action.edits for action in actions)
    assert os.listdir(root) == ["a.txt"]


async def test_a_file_is_not_written_back_with_a_gap_where_it_was_cut_for_showing(root):
    put(root, {"a.txt": (text := "a line\n" * 900)})
    (action,), _ = await actions_of(root, write("a.txt", clip(text, 100)))
    assert (action.ok, (root / "a.txt").read_text()) == (False, text)
