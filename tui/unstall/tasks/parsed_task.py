"""One task, with every place in the file that speaks of it."""

import re
import textwrap
from dataclasses import dataclass, field

from unstall.tasks import marks, words
from unstall.tasks.blocks import Node
from unstall.tasks.marks import Field, Mark
from unstall.tasks.model import CLOSED, MEDIUM, RUNNABLE, Task, TaskState, gist
from unstall.tasks.outline import Entry, Scope
from unstall.text import clip

_CODE = re.compile(r"(`{1,3}) ?((?:(?!\1).)+?) ?\1\.?(?:\s+[-—–(].*)?")
_DEEPEST = 20  # BEFORE lines may lead round in a circle
_LONGEST_INHERITED = 4000  # characters of a task's details that its subtasks are shown
_NO_TASK = Task("")


@dataclass(slots=True, eq=False)
class ParsedTask:
    text: str
    entry: Entry | None = None  # None if only a key names it
    parent: "ParsedTask | None" = None
    children: list["ParsedTask"] = field(default_factory=list)
    pointers: list[Entry] = field(default_factory=list)  # its slots in NEXT_AUTO
    holds: list[Entry] = field(default_factory=list)  # its slots in NEXT_HUMAN
    after: list["ParsedTask"] = field(default_factory=list)
    marks: list[Mark] = field(default_factory=list)
    state: TaskState = "ready"
    note: str = ""
    priority: int | None = None
    before: "ParsedTask | None" = None  # the task that it interrupted
    was_interrupted: bool = False
    follows_parent: bool = False  # it is blocked only because the task above it is
    sequel: str = ""  # the text that follows its box
    public: Task = _NO_TASK  # what the rest of the program is shown
    _handed_down: str = ""
    _fields: list[Field] = field(default_factory=list)

    @property
    def slots(self) -> list[Entry]:
        return self.pointers + self.holds

    @property
    def places(self) -> list[Entry]:
        return [self.entry, *self.pointers, *self.holds] if self.entry else self.slots

    @property
    def line(self) -> int:
        return (self.entry or self.places[0]).span.line

    @property
    def is_group(self) -> bool:
        """A heading or a plain bullet with tasks under it is no task itself, unless it has a check to pass."""
        entry = self.entry
        if not entry or not entry.children or entry.form == "box" or entry.values("check"):
            return False
        # A task with a status of its own, and nothing open under it, only lists what was done so far.
        is_topic = not marks.identifier(entry.text) and (self.state == "active" or marks.is_phase(entry.node))
        if is_topic or not entry.values("status"):
            return True
        return not all(any(mark.state in CLOSED for mark in _marks(child)) for child in entry.children)

    @property
    def is_finished(self) -> bool:
        return self.state in CLOSED or (self.is_group and all(child.is_finished for child in self.children))

    @property
    def is_answered(self) -> bool:
        """Whether a person's answer lets it run. To their own question, only an answer that says so does."""
        return any(not self.is_own_question or words.is_order(found.value) for found in self.fields("answer"))

    @property
    def is_own_question(self) -> bool:
        """Whether the person, and not the worker, put it in NEXT_HUMAN."""
        return bool(self.holds) and all(hold.why is None for hold in self.holds)

    @property
    def prerequisites(self) -> list["ParsedTask"]:
        if not self.parent:
            return self.after
        return [*self.after, *(other for other in self.parent.prerequisites if other is not self)]

    @property
    def needs(self) -> list["ParsedTask"]:
        return [*self.prerequisites, *self.children]

    @property
    def descendants(self) -> list["ParsedTask"]:
        return [task for child in self.children for task in (child, *child.descendants)]

    @property
    def can_start(self) -> bool:
        is_ready = self.state in RUNNABLE and not self.is_group
        return is_ready and all(other.is_finished for other in self.prerequisites)

    @property
    def is_under_way(self) -> bool:
        return self.state == "active" or (self.parent is not None and self.parent.is_under_way)

    @property
    def urgency(self) -> int:
        """Interruptions nest: the innermost task runs first, and then the one that it interrupted."""
        depth, task = 0, self.before
        while task and task.state in RUNNABLE and depth < _DEEPEST:
            depth, task = depth + 1, task.before
        return max(2 * depth + self.was_interrupted, self.parent.urgency if self.parent else 0)

    @property
    def rank(self) -> tuple[int, ...]:
        """The lowest runs first. The phases of a plan keep their order, and a priority counts only inside one."""
        priority = MEDIUM if self.priority is None else self.priority
        scope = self.entry.scope if self.entry else Scope()
        place = (MEDIUM, scope.backlog, scope.phase.line) if scope.phase else (priority, scope.backlog, self.line)
        return -self.urgency, self.state != "active", not self.is_under_way, *place, priority, self.line

    def fields(self, *names: str) -> list[Field]:
        """Its fields of these names that have a value."""
        return [found for found in self._fields if found.name in names]

    def settle(self) -> None:
        """Take the state and the priority from its own marks, its section and NEXT_HUMAN."""
        self._fields = [found for place in self.places for found in place.fields if found.value and not _is_none(found)]
        self.marks = [mark for place in (self.entry, *self.pointers) if place for mark in _marks(place)]
        self.state, self.note = "ready", ""
        for mark in self.marks:
            if words.STATES.index(mark.state) > words.STATES.index(self.state):
                self.state, self.note = mark.state, mark.reason
        stated = [_priority(found.value) for found in self.fields("priority")]
        stated += [place.priority for place in self.places]
        self.priority = next((priority for priority in stated if priority is not None), None)
        section = self.entry.scope.state if self.entry else "ready"
        if self.state not in CLOSED and (section in CLOSED or (section == "active" and self.state == "ready")):
            self.state = section
        if not self.is_answered:
            self._ask_a_person(in_blocked_section=section == "blocked")

    def _ask_a_person(self, *, in_blocked_section: bool) -> None:
        for hold in self.holds:
            if any(mark.state in CLOSED for mark in hold.marks) or (not self.entry and self.fields("answer")):
                self.state = self.state if self.entry or self.pointers else "done"
            elif hold.why is None or not self.pointers:  # the worker never leaves a parked task in NEXT_AUTO
                self.block(hold.why or "")
        for found in self.fields("reason", "owner"):
            if found.name == "reason" or words.tag_state(found.value) == "blocked":
                self.block(found.value if found.name == "reason" else "it is assigned to a person")
        if in_blocked_section:
            self.block("")

    def block(self, note: str) -> None:
        if self.state not in CLOSED:
            self.state, self.note = "blocked", self.note or note

    def inherit(self) -> None:
        """Take what the task above it passes down. That one must have done so already."""
        parent = self.parent
        if self.priority is None:
            own = self.entry.scope.priority if self.entry and not self.entry.scope.phase else None
            self.priority = parent.priority if parent and parent.priority is not None else own
        if not parent or self.state in CLOSED:
            return
        if parent.state == "done" and parent.entry and parent.entry.form == "heading" and self.marks:
            if not self.is_answered:
                self.block(f"it is still open under “{parent.text}”, which is marked complete")
        elif parent.state in CLOSED:
            self.state = parent.state
        elif parent.state == "blocked" and not self.is_answered:
            self.follows_parent = self.state != "blocked" and (parent.follows_parent or not parent.is_group)
            self.block(parent.note)

    @property
    def checks(self) -> list[str]:
        """The person's checks, or else those that the agent proposed."""
        fields = self.fields("check") or self.fields("agent_check")
        return list(dict.fromkeys(_command(found.value) for found in fields))

    def publish(self, lines: list[str], headings: list[str]) -> None:
        inherited = self.parent._for_subtasks(lines) if self.parent and self.state not in CLOSED else ""
        details = [*self.own_details(lines), self.sequel, inherited, *headings]
        checks = self.checks
        self.public = Task(
            text=self.text,
            state=self.state,
            line=self.line + 1,
            check=checks[0] if len(checks) == 1 else " && ".join(f"({check})" for check in checks),
            after=tuple(dict.fromkeys(other.text for other in self.after)),
            details="\n".join(filter(None, details)),
            note=self.note if self.state == "blocked" else "",
            priority=self.priority,
            check_is_agents=bool(checks) and not self.fields("check"),
            is_own_question=self.is_own_question,
            subtasks=tuple(task.text for task in self.descendants),
        )

    def _for_subtasks(self, lines: list[str]) -> str:
        """What the tasks under it are shown of it. A heading is among their surroundings already."""
        if not self._handed_down and self.entry and self.entry.form != "heading":
            details = clip(quote(self.entry.notes, lines), _LONGEST_INHERITED)
            self._handed_down = f"Part of: {self.entry.text}\n{details}".rstrip()
        return self._handed_down

    def own_details(self, lines: list[str]) -> list[str]:
        found = [slot.text for slot in self.pointers if len(gist(slot.text)) > len(gist(self.text))]
        found += [quote(place.notes, lines) for place in self.places if place.notes]
        found += [f"Depends on: {needed.value}" for needed in self.fields("needs")]
        found += [f"A person's earlier answer: {answer.value}" for answer in self.fields("earlier")]
        found += [f"A person's answer: {answer.value}" for answer in self.fields("answer")]
        found += [f"- {child.text}" for child in self.children if self.pointers and not child.is_finished]
        return found


def _is_none(found: Field) -> bool:
    if found.name in ("check", "agent_check", "answer"):  # "None of them, use dashes" is an answer
        return len(found.value.split()) == 1 and words.is_nothing(found.value)
    if found.name == "reason":  # "Blocked: no"
        return words.is_nothing(found.value) or words.status_state(found.value) == "ready"
    return found.name in ("after", "needs", "before") and words.is_nothing(found.value)


def _marks(place: Entry) -> list[Mark]:
    found = list(place.marks)
    for status in place.fields:
        if status.name != "status":
            continue
        if mark := marks.status(status):
            found.append(mark)
        elif place.form in ("heading", "row") and not place.children:
            found.append(Mark("status", "blocked", status.span, status.span, f"“{status.value}” is no known status"))
    return found


def _priority(value: str) -> int | None:
    return int(value) if re.fullmatch("[0-9]{1,3}", value) else words.priority(value)


def _command(value: str) -> str:
    """A check without the backticks around it."""
    match = _CODE.fullmatch(value)
    return match[2] if match else value


def quote(nodes: list[Node], lines: list[str]) -> str:
    """The nodes as they are written, less their common indent."""
    found: list[str] = []
    for node in nodes:
        if node.kind == "row":
            found.append(node.text)
        else:
            end = node.end if node.kind in ("fence", "table") else node.line + 1
            found += lines[node.line : end]
    return textwrap.dedent("\n".join(found)).strip("\n")
