"""Gathers a transcript's events into turns, and has the judge rule on each."""

from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from unstall.agents.base import Reply, Spent
from unstall.agents.transcripts.base import Began, Ended, Item, Reader
from unstall.audit.pricing import quickly_priced
from unstall.audit.recorded_files import RecordedFiles
from unstall.audit.shortening import TEXT_KEPT, Shortener
from unstall.judge import Evidence, TaskHistory, judge
from unstall.masking import Masker
from unstall.records import Action, Change, Edit, Turn, Usage
from unstall.text import clip, one_line

CHAT = "Ordinary chat with a person."

# Every call's edits count, but of a very long turn the judge is shown only the first and the last calls.
_CALLS_KEPT = 100
_WORKSPACES_KEPT = 4
_PROMPTS_KEPT = 1000


@dataclass(slots=True)
class _Past:
    """One workspace's history. It runs on from file to file, as a loop often writes a file for each turn."""

    files: RecordedFiles
    memory: TaskHistory = field(default_factory=TaskHistory)
    prompts: set[int] = field(default_factory=set)


@dataclass(slots=True)
class _Gathered:
    began: Began
    first: list[Action] = field(default_factory=list)
    last: deque[Action] = field(default_factory=lambda: deque(maxlen=_CALLS_KEPT))
    reply: str = ""
    usage: Usage = Usage()


class Auditor:
    def __init__(self, masker: Masker) -> None:
        self._mask = masker.mask
        self._pasts: dict[str, _Past] = {}
        self._number = 0
        self._shortener = Shortener()

    def turns(self, reader: Reader, items: Iterable[Item]) -> Iterator[Turn]:
        turn = _Gathered(Began())
        for item in items:
            match item:
                case Action():
                    self._past(reader).files.apply(item)
                    (turn.first if len(turn.first) < _CALLS_KEPT else turn.last).append(self._trimmed(item, reader))
                case Spent():
                    turn.usage += quickly_priced(item.usage, item.model)
                case Reply():
                    turn.reply = item.text
                case Began():
                    turn = _Gathered(item)
                case Ended():
                    yield self._judged(turn, item, self._past(reader))

    def _past(self, reader: Reader) -> _Past:
        if reader.workspace not in self._pasts:
            if len(self._pasts) == _WORKSPACES_KEPT:
                del self._pasts[next(iter(self._pasts))]
            self._pasts[reader.workspace] = _Past(RecordedFiles(reader.workspace))
        return self._pasts[reader.workspace]

    def _trimmed(self, action: Action, reader: Reader) -> Action:
        name = self._past(reader).files.name
        edits = tuple(Edit(name(edit.path)) for edit in action.edits)
        target = self._shortener.command(self._mask(action.target))
        if reader.workspace and action.kind != "shell":
            target = target.removeprefix(f"{reader.workspace}/")
        output = self._shortener.output(action.output)
        return Action(action.kind, action.tool, target, output, action.ok, edits, action.denied, ended=action.ended)

    def _judged(self, turn: _Gathered, ended: Ended, past: _Past) -> Turn:
        self._number += 1
        prompt = clip(self._mask(turn.began.prompt), TEXT_KEPT)
        task = prompt if _is_task(turn.began, past.prompts) else ""
        changes = past.files.end_turn(task)
        evidence = Evidence(
            self._number,
            task,
            clip(self._mask(turn.reply), TEXT_KEPT),
            (*turn.first, *turn.last),
            changes,
            is_control=lambda path: past.files.role(path[:1000], task) == "control",
            ticked=any(map(_ticks_a_box, changes)),
            error=str(ended.error or ""),
        )
        judgement = judge(evidence, past.memory)
        is_chat = turn.began.source == "chat" and judgement.verdict not in ("progress", "done", "error")
        if not is_chat:
            past.memory = TaskHistory() if judgement.verdict == "done" else self._shortener.memory(judgement.memory)
        return Turn(
            self._number,
            turn.began.time or next((action.ended for action in turn.first), ended.time),
            one_line(prompt[:1000]),
            "heartbeat",
            None if is_chat else judgement.verdict,
            ended.time,
            past.memory.meter,
            CHAT if is_chat else self._mask(judgement.reason),
            changed=tuple(one_line(self._mask(change.path), 500) for change in changes),
            usage=turn.usage,
        )


def _is_task(began: Began, earlier: set[int]) -> bool:
    """A prompt that comes again is a standing order, and the notes that it asks for are no work."""
    is_new = hash(began.prompt) not in earlier
    if len(earlier) < _PROMPTS_KEPT:
        earlier.add(hash(began.prompt))
    return began.source == "chat" or (began.source == "unknown" and is_new)


def _ticks_a_box(change: Change) -> bool:
    before, after = (side and side.text for side in (change.before, change.after))
    if change.role != "control" or not before or not after:
        return False
    return after.count("[ ]") < before.count("[ ]") and after.lower().count("[x]") > before.lower().count("[x]")
