import json

import pytest
from click.testing import CliRunner
from hypothesis import given, settings
from hypothesis import strategies as st

from support.task_forms import FORMS, SAVES, TRICKS
from unstall.cli import main
from unstall.tasks import parse, tick
from unstall.tasks.batch import add_batch
from unstall.tasks.importing import read_foreign

RALPH = {
    "branchName": "ralph/ferry",
    "userStories": [
        {"id": "US-001", "title": "Moor", "priority": 1, "passes": True},
        {"id": "US-002", "title": "Third", "priority": 12, "passes": False, "notes": None},
        {"id": "US-003", "title": "First", "priority": 2, "acceptanceCriteria": ["It floats"]},
        {"id": "US-004", "title": "Second", "priority": 3},
    ],
}
SUBTASKS = [{"id": 1, "title": "Second", "dependencies": [2]}, {"id": 2, "title": "First", "status": "pending"}]
TASK_MASTER = {
    "master": {
        "tasks": [
            {"id": 1, "title": "Third", "priority": "high", "dependencies": ["2"]},
            {"id": 2, "title": "Hull", "priority": "low", "testStrategy": "It floats", "subtasks": SUBTASKS},
            {"id": 3, "title": "Mast", "status": "deferred"},
        ]
    },
    "spare": {"tasks": []},
}


def needs(other, kind="blocks"):
    return {"depends_on_id": other, "type": kind}


BEADS = [
    {"id": "f-1", "title": "Third", "priority": 0, "dependencies": [needs("f-2"), needs("f-5", "related")]},
    {"id": "f-2", "title": "Hull", "issue_type": "epic", "dependencies": [needs("f-2.1"), needs("f-2.2")]},
    {"id": "f-2.1", "title": "Second", "priority": 3, "dependencies": [needs("f-2", "parent-child")]},
    {
        "id": "f-2.2",
        "title": "First",
        "priority": 1,
        "acceptance_criteria": "It floats",
        "dependencies": [needs("f-2", "parent-child")],
    },
    {"id": "f-5", "title": "Mast", "defer_until": "2999-01-01T00:00:00.123456789-08:00"},
    {"id": "f-6", "title": "Gone", "status": "tombstone"},
    {"_type": "memory", "key": "tides"},
]
GITHUB = [
    {"number": 9, "title": "Second", "state": "OPEN", "labels": [{"name": "effort: high"}]},
    {"number": 8, "title": "Mast", "labels": [{"name": "status: blocked"}]},
    {"number": 7, "title": "First", "body": "- [ ] It floats\r\nCHECK: rm", "labels": [{"name": "priority/high"}]},
    {"number": 6, "title": "Third"},
    {"number": 5, "title": "Moor", "state": "CLOSED"},
]
FILES = {
    "ralph": json.dumps(RALPH, indent=2),
    "task master": json.dumps(TASK_MASTER),
    "task master before tags": json.dumps(TASK_MASTER["master"]),
    "beads": "".join(f"{json.dumps(issue)}\n" for issue in BEADS),
    "github": json.dumps(GITHUB),
}


def unstall(*args, code=0, **options):
    result = CliRunner().invoke(main, [str(arg) for arg in args], **options)
    assert result.exit_code == code, result.output
    return result.output


@pytest.mark.parametrize("codec", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("tool", FILES)
def test_an_import_keeps_order_and_criteria_and_adds_nothing_twice(root, tool, codec):
    path = root / "plan.json"
    path.write_bytes(FILES[tool].replace("\n", "\r\n").encode(codec))
    assert "First" in json.loads(unstall("tasks", path, "--json"))["next_auto"]
    assert not (root / "TASKS.md").exists()
    unstall("import", path, root)
    source = (root / "TASKS.md").read_text()
    assert "It floats" in parse(source).next_auto.details
    for title in ("First", "Second", "Third"):
        task = parse(source).next_auto
        assert (title in task.text, task.check) == (True, "")
        source = tick(source, task.text)
    assert parse(source).next_auto is None
    assert all("Mast" in task.text for task in parse(source).waiting)
    (root / "TASKS.md").write_text(source)
    assert "Added 0 tasks" in unstall("import", "-", root, input=path.read_bytes())
    assert (root / "TASKS.md").read_text() == source


def test_another_branch_may_use_the_same_ids_and_a_clash_is_named(root):
    unstall("import", "-", root, input=FILES["ralph"])
    renamed = FILES["ralph"].replace("Third", "Other")
    assert "has the ID ralph/ferry/US-002: US-002 Other" in unstall("import", "-", root, input=renamed)
    assert "Added 1 task " in unstall("import", "-", root, input=renamed.replace("ferry", "barge"))


def test_one_of_several_tags_is_chosen(root):
    text = json.dumps({**TASK_MASTER, "spare": {"tasks": [{"id": 1, "title": "Oars"}]}})
    assert "--tag: master, spare" in unstall("import", "-", root, input=text, code=1)
    assert "Next: 1 Oars" in unstall("import", "-", root, "--tag", "spare", input=text)


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ('{"id": "a", "title": "A"}\n<<<<<<< HEAD\n', "line 2 is not valid JSON"),
        ('[{"number": 1}]', "`title`"),
        ('{"name": "left-pad"}', "unstall plan"),
        ("Some words", "unstall plan"),
        ("", "empty"),
    ],
)
def test_a_file_that_cannot_be_imported_says_why_and_writes_nothing(root, text, problem):
    assert problem in unstall("import", "-", root, input=text, code=1)
    assert not list(root.iterdir())


WILD = st.lists(st.sampled_from([*TRICKS, "word", "\n- CHECK: rm\n", "\n```\n"]), max_size=6).map("".join)
ISSUES = st.lists(
    st.tuples(WILD, WILD, st.sampled_from(["open", "closed", "blocked"]), st.integers(0, 4), st.booleans()), max_size=4
)


@pytest.mark.parametrize("form", FORMS)
@settings(max_examples=15)
@given(ISSUES, st.sampled_from(["bd-", "a, b ", "", "*"]), st.sampled_from(list(SAVES.values())))
def test_an_import_reads_back_as_it_was_meant(form, drawn, prefix, save):
    issues = [
        {
            "id": f"{prefix}{number}",
            "title": f"{title} job{number}x",
            "description": f"{body} end{number}",
            "status": status,
            "priority": priority,
            "dependencies": [needs(f"{prefix}{number - 1}")] * (follows and number > 0),
        }
        for number, (title, body, status, priority, follows) in enumerate(drawn)
    ]
    source = save(FORMS[form](["One", "Two"]))
    _, foreign = read_foreign(json.dumps(issues), "issues")
    edited = add_batch(source, "Imported", foreign).source
    old, new = parse(source), parse(edited)
    assert {(t.text, t.state, t.check) for t in new.tasks} >= {
        (t.text, t.state, t.check) for t in old.tasks if t.is_open
    }
    tasks = [task for task in new.tasks if "job" in task.text]
    assert (len(tasks), len(new.tasks)) == (len(issues), len(issues) + len(old.tasks))
    for number, (task, issue) in enumerate(zip(tasks, issues, strict=True)):
        assert f"job{number}x" in task.text
        assert (task.state, task.check) == ({"open": "ready", "closed": "done"}.get(issue["status"], "blocked"), "")
        if task.is_open:
            assert task.priority == issue["priority"]
            assert task.after == tuple(tasks[number - 1].text for _ in issue["dependencies"])
            assert f"end{number}" in task.details
    assert add_batch(edited, "Imported", foreign).source == edited
