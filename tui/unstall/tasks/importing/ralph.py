"""Ralph's prd.json: user stories, of which the one with the lowest priority number that does not pass is next."""

import msgspec

from unstall.tasks.batch import NewTask, paragraphs


class _Story(msgspec.Struct, rename="camel"):
    id: str | int
    title: str
    description: str = ""
    acceptance_criteria: list[str] | str = ""
    notes: list[str] | str = ""
    priority: int | None = None
    passes: bool = False
    depends_on: list[str | int] = []  # not in Ralph itself, but common in its forks


class _Document(msgspec.Struct, rename="camel"):
    user_stories: list[_Story]
    branch_name: str = "ralph"


def recognises(record: object) -> bool:
    return isinstance(record, dict) and "userStories" in record


def read(records: list[object]) -> list[NewTask]:
    documents = (msgspec.convert(record, _Document, strict=False) for record in records)
    return [_task(story, document.branch_name) for document in documents for story in document.user_stories]


def _task(story: _Story, branch: str) -> NewTask:
    """Every document starts again at US-001, so a story is known by its branch as well."""
    return NewTask(
        text=f"{story.id} {story.title}",
        key=f"{branch}/{story.id}",
        state="done" if story.passes else "ready",
        priority=story.priority,
        after=tuple(f"{branch}/{other}" for other in story.depends_on),
        details=paragraphs(story.description, {"Acceptance criteria": story.acceptance_criteria, "Notes": story.notes}),
    )
