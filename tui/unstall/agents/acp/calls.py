"""A tool call, put together from the partial updates in which ACP reports it."""

import re
import time
from dataclasses import dataclass, field

import msgspec

from unstall.agents.transcripts.base import Record, text_of
from unstall.agents.transcripts.codex_terms import unwrap
from unstall.records import Action, ActionKind, Edit

_KINDS: dict[str, ActionKind] = {
    **dict.fromkeys(("read", "search", "fetch"), "read"),
    **dict.fromkeys(("edit", "delete", "move"), "write"),
    "execute": "shell",
    "think": "plan",
}
_PATH_KEYS = ("path", "file_path", "filePath", "filepath", "absolute_path")
_FENCED = re.compile(r"(`{3,})\w*\n(.*?)\n?\1\s*", re.DOTALL)


class Location(msgspec.Struct):
    path: str


class Content(msgspec.Struct, rename="camel"):
    type: str = ""
    content: object = None
    path: str = ""
    old_text: str | None = None
    new_text: str | None = None


class Update(msgspec.Struct, rename="camel"):
    tool_call_id: str
    title: str | None = None
    kind: str | None = None
    status: str | None = None
    locations: list[Location] | None = None
    content: list[Content] | None = None
    raw_input: object = None
    raw_output: object = None


@dataclass(slots=True)
class Call:
    title: str = ""
    kind: str = "other"
    status: str = "pending"
    paths: list[str] = field(default_factory=list)  # every one that it has ever named
    arguments: Record = field(default_factory=dict)
    diffs: tuple[Edit, ...] = ()
    output: str = ""
    failed: bool = False
    denied: str = ""
    announced: bool = False
    started: float = field(default_factory=time.time)

    def merge(self, update: Update) -> None:
        # A finished call is often given a new title, but it must be known by the one that it started with.
        self.title = self.title if self.announced else update.title or self.title
        self.status = update.status or self.status
        # OpenCode calls an edit `other` while it asks about the folder.
        self.kind = update.kind if update.kind and update.kind != "other" else self.kind
        if isinstance(update.raw_input, dict):
            self.arguments |= update.raw_input
        parts = update.content or []
        diffs = tuple(Edit(part.path, part.old_text or None, part.new_text) for part in parts if part.type == "diff")
        self.diffs = diffs or self.diffs
        self.output = text_of([part.content for part in parts]) or text_of(update.raw_output) or self.output
        self.failed = self.failed or self.status == "failed" or _exited_badly(update.raw_output)
        named = (*(place.path for place in update.locations or []), *(edit.path for edit in self.diffs))
        given = (self.arguments.get(key) for key in _PATH_KEYS)
        self.paths = list(dict.fromkeys(p for p in (*self.paths, *named, *given) if p and isinstance(p, str)))

    @property
    def is_over(self) -> bool:
        return self.status in ("completed", "failed")

    @property
    def target(self) -> str:
        command = self.arguments.get("command")
        if self.kind == "execute" and command:
            return unwrap([str(word) for word in command] if isinstance(command, list) else str(command))
        return self.paths[0] if self.paths and self.kind in ("read", "edit", "delete", "move") else self.title

    def action(self) -> Action:
        kind: ActionKind = "plan" if "todos" in self.arguments else _KINDS.get(self.kind, "other")
        edits = (self.diffs or tuple(map(Edit, self.paths))) if kind == "write" else self.diffs
        ok = not (self.failed or self.denied)
        tool = "plan" if kind == "plan" else self.kind
        ended = time.time() if self.is_over else 0
        return Action(kind, tool, self.target, _undecorated(self.output), ok, edits, self.denied, self.started, ended)


def _undecorated(output: str) -> str:
    """What a command printed, without what agents add for display."""
    if fenced := _FENCED.fullmatch(output):
        return fenced[2]
    return "" if output == "(no output)" else output


def _exited_badly(raw: object) -> bool:
    """ACP has no field for an exit code, and a command that fails is still `completed`."""
    if not isinstance(raw, dict):
        return False
    return any(raw.get(key) for key in ("exit", "exit_code", "exitCode")) or _exited_badly(raw.get("metadata"))
