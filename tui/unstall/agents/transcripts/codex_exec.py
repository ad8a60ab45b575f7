"""Reads what `codex exec --json` prints. It holds no prompts, times or file contents."""

from collections.abc import Iterator

import msgspec

from unstall.agents.base import Reply, Spent
from unstall.agents.failures import failure
from unstall.agents.transcripts.base import Began, Ended, Item, Reader, Record, Unknown, text_of
from unstall.agents.transcripts.codex_terms import INERT_TOOLS, Tokens, denial, unapproved, unwrap
from unstall.records import Action, Edit

_EVENTS = ("thread.started", "turn.started", "turn.completed", "turn.failed", "item.started", "item.completed")


class _Problem(msgspec.Struct):
    message: str = ""


class _Change(msgspec.Struct):
    path: str
    kind: str = ""


class _Step(msgspec.Struct):
    text: str = ""


class _Item(msgspec.Struct):
    type: str
    id: str = ""
    status: str = "completed"
    text: str = ""
    command: str = ""
    aggregated_output: str = ""
    exit_code: int | None = None
    changes: list[_Change] = []
    items: list[_Step] = []
    query: str = ""
    tool: str = ""
    arguments: object = None
    result: Record | None = None


class _Event(msgspec.Struct):
    type: str
    thread_id: str = ""
    item: _Item | None = None
    usage: Tokens = Tokens()
    error: _Problem | None = None


class CodexExecReader(Reader):
    agent = "Codex"
    format = "Codex exec --json"
    has_banners = True
    inert_tools = INERT_TOOLS

    def __init__(self) -> None:
        super().__init__()
        self.thread = ""
        self._totals: dict[str, Tokens] = {}  # usage runs on over the resumes of a thread

    @staticmethod
    def recognizes(record: Record) -> bool:
        return record.get("type") in _EVENTS

    def read(self, record: Record) -> Iterator[Item]:
        event = msgspec.convert(record, _Event)
        match event.type:
            case "item.started" | "item.completed" if event.item:
                yield from self._item(event.item, done=event.type == "item.completed")
            case "thread.started":
                self.thread = event.thread_id
            case "turn.started":
                yield Began()
            case "turn.completed":
                yield Spent(event.usage.since(self._totals.get(self.thread, Tokens())))
                self._totals[self.thread] = event.usage
                yield Ended()
            case "turn.failed":
                yield Ended(error=failure(self.agent, event.error.message if event.error else "it did not say why."))
            case "item.updated" | "error":  # an error that ends the turn comes again as `turn.failed`
                pass
            case _:
                raise Unknown(event.type)

    def _item(self, item: _Item, *, done: bool) -> Iterator[Item]:
        if item.type == "agent_message":
            if done:
                yield Reply(item.text)
        elif item.type == "todo_list":  # it stays open for the whole turn, so it is no running call
            if done:
                yield Action("plan", "update_plan", "; ".join(step.text for step in item.items))
        elif item.type not in ("reasoning", "error"):
            action = _action(item)
            if done:
                self.calls.pop(item.id, None)
            yield action if done else self.start_call(item.id, action)


def _action(item: _Item) -> Action:
    ok = item.status not in ("failed", "declined")
    denied = unapproved(item.status, never_ran=item.type == "command_execution" and item.exit_code is None)
    match item.type:
        case "command_execution":
            output = item.aggregated_output
            denied = denied or ("" if ok else denial(output))
            return Action("shell", "exec_command", unwrap(item.command), output, ok, denied=denied)
        case "file_change":
            edits = tuple(Edit(change.path, None, "" if change.kind == "delete" else None) for change in item.changes)
            return Action("write", "apply_patch", ", ".join(edit.path for edit in edits), "", ok, edits, denied)
        case "web_search":
            return Action("read", "web_search", item.query)
        case "mcp_tool_call" | "collab_tool_call":
            arguments = msgspec.json.encode(item.arguments or {}).decode()
            return Action("other", item.tool, arguments, text_of((item.result or {}).get("content")), ok)
    raise Unknown(item.type)
