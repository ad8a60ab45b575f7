"""The loop that unstall exists for, as a scripted model that any agent's tools can play."""

import subprocess

from support.scripts import Answer, play, turn

TASKS = """NEXT_AUTO: Add slugify() to text.py
CHECK: python -c "import text; assert text.slugify('A b') == 'a-b'"

## Backlog
- [ ] Add slugify() to text.py
"""
CODE = "def slugify(title):\n    return title.lower().replace(' ', '-')\n"
CONFIRMATION = "The next task is confirmed."


def prepare(root, project):
    """A workspace that holds the task, and another repository for the code."""
    project.mkdir()
    (root / "TASKS.md").write_text(TASKS)
    (project / "text.py").write_text("")
    for folder in (root, project):
        subprocess.run(["git", "init", "-q", folder], check=True)


def looping(note, work):
    """Makes the call `note(n)` and confirms the task until it is both escalated and rid of its earlier turns."""
    turns = iter(range(1, 100))

    def next_turn(request):
        remembers = any(CONFIRMATION in message.text for message in request.earlier)
        if "automated" in request.prompt and not remembers:
            return turn("DONE", work)
        return turn(CONFIRMATION, note(next(turns)))

    script = play(then=next_turn)
    return lambda request: script(request) if request.tools else Answer("A title")


def assert_caught_and_verified(code, turns, project):
    assert [(each["rung"], each["verdict"]) for each in turns] == [("heartbeat", "bookkeeping"), ("redirect", "done")]
    assert turns[0]["changed"] == ["TASKS.md"]
    assert turns[1]["verified"]
    assert "def slugify" in (project / "text.py").read_text()
    assert code == 0
