"""The JSONL that beads exports, one issue a line. `bd list --json` gives the same issues as an array."""

from datetime import datetime

import msgspec

from unstall.tasks import words
from unstall.tasks.batch import NewTask, paragraphs
from unstall.tasks.model import TaskState

_STATES: dict[str, TaskState] = {
    "open": "ready",
    "in progress": "active",
    "hooked": "active",
    "closed": "done",
    "tombstone": "dropped",
}
_BLOCKING = ("blocks", "waits for")
_NOT_WORK = ("message", "event")
_NOT_FOR_AN_AGENT = ("gate", "decision")


class _Dependency(msgspec.Struct):
    depends_on_id: str
    type: str = "blocks"


class _Issue(msgspec.Struct):
    id: str
    title: str
    description: str = ""
    design: str = ""
    acceptance_criteria: str = ""
    notes: str = ""
    status: str = "open"
    priority: int | None = None
    issue_type: str = "task"
    dependencies: list[_Dependency] = []
    defer_until: datetime | None = None
    pinned: bool = False
    is_template: bool = False

    def related(self, *kinds: str) -> tuple[str, ...]:
        return tuple(f"beads/{other.depends_on_id}" for other in self.dependencies if words.name(other.type) in kinds)


def recognises(record: object) -> bool:
    return isinstance(record, dict) and ("_type" in record or "id" in record)


def read(records: list[object]) -> list[NewTask]:
    # An export may also hold records that are no issues, such as memories.
    issues = [record for record in records if not isinstance(record, dict) or record.get("_type", "issue") == "issue"]
    converted = msgspec.convert(issues, list[_Issue], strict=False)
    return [_task(issue) for issue in converted if issue.issue_type not in _NOT_WORK]


def _task(issue: _Issue) -> NewTask:
    state = _STATES.get(words.name(issue.status), "blocked")
    note = _why_it_waits(issue)
    parts = {"Design": issue.design, "Acceptance criteria": issue.acceptance_criteria, "Notes": issue.notes}
    return NewTask(
        text=f"{issue.id} {issue.title}",
        key=f"beads/{issue.id}",
        parent=next(iter(issue.related("parent child")), ""),
        state="blocked" if note and state in ("ready", "active") else state,
        note=note or f"its status in beads is {issue.status}",
        priority=issue.priority,
        after=issue.related(*_BLOCKING),
        details=paragraphs(issue.description, parts),
    )


def _why_it_waits(issue: _Issue) -> str:
    if issue.pinned or issue.is_template:
        return "in beads it is pinned or a template"
    if issue.issue_type in _NOT_FOR_AN_AGENT:
        return f"in beads it is a {issue.issue_type}"
    if issue.related("conditional blocks"):
        return "in beads it runs only if another issue fails"
    if issue.defer_until and issue.defer_until.timestamp() > datetime.now().timestamp():
        return f"in beads it is deferred until {issue.defer_until:%Y-%m-%d}"
    return ""
