"""The overview's page: a line for each workspace, and under it one for each question that waits."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from textual.app import ComposeResult
from textual.containers import Container
from textual.content import Content

from unstall.app.keys import Keymap
from unstall.app.panels.header import state
from unstall.app.panels.meter import level_bar
from unstall.app.refusals import refusal
from unstall.app.screens.page import Hints, Page
from unstall.app.styled_text import ACCENT, BAD, BLANK, BOLD, MUTED, WARN, column, fitting, join, styled, wrap
from unstall.app.view import Question, View
from unstall.app.widgets import Lines, Rows
from unstall.journal.folder import StateFolder
from unstall.records import Usage
from unstall.text import count, dollars

_MOST_QUESTIONS = 3  # under one workspace, so that it hides no other
_STATE_WIDTH, _METER_WIDTH, _DONE_WIDTH, _SPEND_WIDTH = 10, 8, 7, 7


@dataclass(frozen=True, slots=True)
class Row:
    folder: StateFolder
    question: Question | None = None
    unshown: int = 0  # questions after this one


class WorkspacesPage(Page):
    def __init__(self, keymap: Keymap, views: Mapping[StateFolder, View], selected: StateFolder | None) -> None:
        super().__init__(keymap)
        self._list = Rows(self._draw_row, self._draw_empty, id="workspaces")
        self._rows = [Row(selected)] if selected else []
        self._load(views)

    @property
    def selected(self) -> Row | None:
        return self._rows[self._list.cursor] if self._rows else None

    def compose(self) -> ComposeResult:
        yield Lines(self._draw_header, id="summary")
        with Container(id="page", classes="box table"):
            yield Lines(self._draw_column_names, id="columns")
            yield self._list
        yield self.key_bar()

    def show(self, views: Mapping[StateFolder, View]) -> None:
        self._load(views)
        self.redraw()

    def _load(self, views: Mapping[StateFolder, View]) -> None:
        before = self.selected
        self._views = views
        self._names = _names(views)
        self._rows = [row for folder, view in views.items() for row in _rows(folder, view)]
        self._list.count = len(self._rows)
        places = {row: index for index, row in enumerate(self._rows)}
        self._list.place(places.get(before, places.get(Row(before.folder), self._list.cursor)) if before else 0)

    async def act(self, name: str) -> bool:
        if moved := self._list.move(name):
            self.redraw()
        return moved

    def hints(self) -> Hints:
        if self.selected is None:
            return (), [self.keymap.hint("quit")]
        view = self._views[self.selected.folder]
        labels = {"answer": "", "allow": "", "deny": "", "pause": "resume" if view.status.state == "paused" else ""}
        steering = [self.keymap.hint(name, label) for name, label in labels.items() if not refusal(name, view)]
        return [self.keymap.hint("open", "open"), *steering, self.keymap.hint("palette")], [self.keymap.hint("quit")]

    def _draw_header(self, width: int, height: int) -> list[Content]:
        views = self._views.values()
        questions = sum(len(view.questions) for view in views)
        spent = sum((view.status.today for view in views), Usage()).cost
        at_least = "at least " if any(view.spend_today == "unknown" for view in views) else ""
        parts = [
            styled(" OVERVIEW ", f"{ACCENT} bold reverse"),
            styled(f"{questions} for you", f"{WARN} {BOLD}") if questions else BLANK,
            styled(count(len(views), "workspace")),
            styled(f"{at_least}{dollars(spent)}") + styled(" today", MUTED) if spent else BLANK,
        ]
        return [fitting(parts, width)]

    def _draw_column_names(self, width: int, height: int) -> list[Content]:
        names = [styled(name, MUTED) for name in ("workspace", "state", "meter", "done", "today", "task")]
        return [self._columns(names, width - 2).pad_left(1)] if self._rows else []

    def _draw_empty(self, width: int, height: int) -> list[Content]:
        return wrap(styled("No worker has run on this machine yet. Run `unstall` in a project.", MUTED), width)

    def _draw_row(self, index: int, width: int) -> Content:
        row = self._rows[index]
        if row.question:
            more = styled(f"(+{row.unshown} more) ", WARN) if row.unshown else BLANK
            # The question comes before its task, as the end of the line may be cut off.
            task, text = row.question
            about = [styled(text, WARN), styled(task, MUTED)] if task and text else [styled(str(row.question), WARN)]
            return styled("  ! ", f"{WARN} {BOLD}") + more + join(about)
        view = self._views[row.folder]
        name, colour = state(view)
        cells = [
            styled(self._names[row.folder], BOLD),
            styled(name, colour),
            level_bar(view.status.meter, _METER_WIDTH),
            styled(view.tasks_done),
            styled(view.spend_today, "" if view.status.today_turns else MUTED),
            _task_or_problem(view),
        ]
        return self._columns(cells, width)

    def _columns(self, cells: list[Content], width: int) -> Content:
        name, state, meter, done, spend, task = cells
        name_width = min(max(len("workspace"), *map(len, self._names.values())), max(width // 5, 9))
        return join(
            [
                column(name, name_width),
                column(state, _STATE_WIDTH),
                column(meter, _METER_WIDTH),
                column(done, _DONE_WIDTH, right=True),
                column(spend, _SPEND_WIDTH, right=True) + " ",
                task,
            ],
            " ",
        )


def _rows(folder: StateFolder, view: View) -> Iterator[Row]:
    yield Row(folder)
    shown = view.questions[:_MOST_QUESTIONS]
    for question in shown:
        yield Row(folder, question, len(view.questions) - len(shown) if question is shown[-1] else 0)


def _names(views: Mapping[StateFolder, View]) -> dict[StateFolder, str]:
    """Each workspace's own name, with its parent's if two share one."""
    paths = {folder: Path(view.status.workspace) for folder, view in views.items()}
    names = [path.name for path in paths.values()]
    return {
        folder: path.name if names.count(path.name) == 1 else f"{path.parent.name}/{path.name}"
        for folder, path in paths.items()
    }


def _task_or_problem(view: View) -> Content:
    if view.task_problem:
        return styled(view.task_problem, BAD)
    if view.status.state in ("failed", "limit"):
        return styled(view.status.note, state(view)[1])
    return styled(view.task) or styled("none is ready" if view.waiting else "none is left" if view.tasks else "", MUTED)
