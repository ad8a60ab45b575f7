"""Where each task and key stands in the file. Reading fills this in, and edits go by it."""

from dataclasses import dataclass, field
from typing import Literal

from unstall.tasks.blocks import Document, Node, Span
from unstall.tasks.marks import Field, Mark
from unstall.tasks.model import TaskState

PARKED = " -- PARKED: "
ANSWER = "ANSWER:"

# A slot is a value of NEXT_AUTO or NEXT_HUMAN. The other forms are listed tasks.
Form = Literal["box", "bullet", "heading", "row", "slot"]


@dataclass(frozen=True, slots=True)
class Scope:
    """What the headings and tasks around a line make of it."""

    section: str = ""  # see words.section; "title" for the top of the file
    state: TaskState = "ready"
    priority: int | None = None
    backlog: bool = False
    parent: "Entry | None" = None
    topics: tuple[Node, ...] = ()  # the headings above it that name no section
    phase: Node | None = None  # the numbered part of a plan that holds it
    is_unsure: bool = False  # a plain bullet here may be a note


@dataclass(slots=True, eq=False)
class Entry:
    """One place that names a task."""

    form: Form
    node: Node
    text: str
    span: Span
    scope: Scope
    marks: list[Mark] = field(default_factory=list)
    priority: int | None = None
    fields: list[Field] = field(default_factory=list)
    notes: list[Node] = field(default_factory=list)  # the lines of its details
    wrapped: list[Node] = field(default_factory=list)  # the further lines of its text
    children: list["Entry"] = field(default_factory=list)
    why: str | None = None  # the reason, in a slot that the worker parked
    is_guess: bool = False  # nothing marks it as a task beyond doubt

    @property
    def is_marked(self) -> bool:
        """Whether it has a box or a status. The worker ticks a guessed row with a box, so those do not count."""
        return self.form == "box" or (not self.is_guess and (self.form == "heading" or bool(self.values("status"))))

    def values(self, *names: str) -> list[str]:
        return [found.value for found in self.fields if found.name in names]

    @property
    def parts(self) -> list[Node]:
        """Everything under its first line that is its own."""
        return [*self.wrapped, *self.notes, *(found.node for found in self.fields)]

    @property
    def end(self) -> int:
        return max([self.span.line + 1, *(node.end for node in self.parts)])


@dataclass(slots=True, eq=False)
class Key:
    """NEXT_AUTO, NEXT_HUMAN or ACTIVE_PROJECT, as a line, a heading or a table row."""

    name: str
    node: Node
    aside: bool  # it stands among notes, rules or history, where it may be a mere mention
    slots: list[Entry] = field(default_factory=list)
    blank: Span | None = None  # where "none" stands, or a value could


@dataclass(slots=True)
class Outline:
    document: Document
    entries: list[Entry] = field(default_factory=list)
    all_keys: list[Key] = field(default_factory=list)
    sections: list[tuple[str, Node]] = field(default_factory=list)
    discoveries: list[str] = field(default_factory=list)
    placeholders: list[Node] = field(default_factory=list)
    unmarked: set[Entry] = field(default_factory=set)  # the guesses that were dropped

    def keys(self, name: str) -> list[Key]:
        """The keys in force. NEXT_HUMAN may be repeated; of the others, the first counts."""
        named = [key for key in self.all_keys if key.name == name]
        found = [key for key in named if not key.aside] or named
        return found if name == "human" else found[:1]

    def slots(self, name: str) -> list[Entry]:
        return [slot for key in self.keys(name) for slot in key.slots]
