"""The output of `gh issue list --json`, with at least the fields `number` and `title`."""

import msgspec

from unstall.tasks import words
from unstall.tasks.batch import NewTask, paragraphs
from unstall.tasks.model import TaskState


class _Label(msgspec.Struct):
    name: str

    @property
    def meaning(self) -> str:
        """The "high" of "priority: high", or of "priority/high"."""
        return self.name.replace("/", ":").rpartition(":")[2].strip()


class _Issue(msgspec.Struct):
    number: int
    title: str
    body: str = ""
    state: str = "OPEN"
    closed: bool = False
    labels: list[_Label] = []
    url: str = ""


def recognises(record: object) -> bool:
    return isinstance(record, dict) and "number" in record


def read(records: list[object]) -> list[NewTask]:
    return [_task(issue) for issue in msgspec.convert(records, list[_Issue], strict=False)]


def _task(issue: _Issue) -> NewTask:
    holds = [label.name for label in issue.labels if words.tag_state(label.meaning) in ("blocked", "dropped")]
    priorities = [words.priority(label.meaning) for label in issue.labels if _may_be_a_priority(label)]
    state: TaskState = "blocked" if holds else "ready"
    if issue.closed or issue.state.upper() != "OPEN":
        state = "done"
    return NewTask(
        text=f"#{issue.number} {issue.title}",
        key=f"github/{issue.number}",
        state=state,
        note=f"on GitHub it is labelled {', '.join(holds)}",
        priority=min((priority for priority in priorities if priority is not None), default=None),
        details=paragraphs(issue.body, {"Labels": ", ".join(label.name for label in issue.labels), "URL": issue.url}),
    )


def _may_be_a_priority(label: _Label) -> bool:
    """A label such as "effort: high" is none."""
    return label.meaning == label.name or label.name.lower().startswith(("prio", "severity"))
