"""Gathers a transcript's events into turns, and has the judge rule on each."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace

from unstall.agents.base import Spent
from unstall.agents.transcripts.base import Began, Ended, Item, Reader
from unstall.audit.pricing import quickly_priced
from unstall.audit.recorded_files import RecordedFiles
from unstall.audit.shortening import TEXT_KEPT, Shortener
from unstall.judge import TaskHistory, judge
from unstall.masking import Masker
from unstall.records import Action, Edit, Turn
from unstall.text import clip, one_line
from unstall.turns import TurnLog, ticks_task

CHAT = "Ordinary chat with a person."

_WORKSPACES_KEPT = 4
_PROMPTS_KEPT = 1000


@dataclass(slots=True)
class _Past:
    """One workspace's history. It runs on from file to file, as a loop often writes a file for each turn."""

    files: RecordedFiles
    memory: TaskHistory = field(default_factory=TaskHistory)
    prompts: set[int] = field(default_factory=set)


class Auditor:
    def __init__(self, masker: Masker) -> None:
        self._mask = masker.mask
        self._pasts: dict[str, _Past] = {}
        self._number = 0
        self._shortener = Shortener()

    def turns(self, reader: Reader, items: Iterable[Item]) -> Iterator[Turn]:
        began, log = Began(), self._new_log(Began(), reader)
        for item in items:
            match item:
                case Began():
                    began, log = item, self._new_log(item, reader)
                case Ended():
                    yield self._judged(began, log, item, self._past(reader))
                case Action():
                    self._past(reader).files.apply(item)
                    log.take(self._trimmed(item, reader), began.time)
                case Spent():
                    log.usage += quickly_priced(item.usage, item.model)
                case _:
                    log.take(item, began.time)

    def _new_log(self, began: Began, reader: Reader) -> TurnLog:
        return TurnLog(began.time, self._mask, lambda path: self._past(reader).files.name(path))

    def _past(self, reader: Reader) -> _Past:
        if reader.workspace not in self._pasts:
            if len(self._pasts) == _WORKSPACES_KEPT:
                del self._pasts[next(iter(self._pasts))]
            self._pasts[reader.workspace] = _Past(RecordedFiles(reader.workspace))
        return self._pasts[reader.workspace]

    def _trimmed(self, action: Action, reader: Reader) -> Action:
        edits = tuple(Edit(edit.path) for edit in action.edits)
        target = self._shortener.command(self._mask(action.target))
        if reader.workspace and action.kind != "shell":
            target = target.removeprefix(f"{reader.workspace}/")
        output = self._shortener.output(action.output)
        return Action(action.kind, action.tool, target, output, action.ok, edits, action.denied, ended=action.ended)

    def _judged(self, began: Began, log: TurnLog, ended: Ended, past: _Past) -> Turn:
        self._number += 1
        prompt = clip(self._mask(began.prompt), TEXT_KEPT)
        task = prompt if _is_task(began, past.prompts) else ""
        changes = past.files.end_turn(task)

        def is_control(path: str) -> bool:
            return past.files.role(path[:1000], task) == "control"

        evidence = log.evidence(self._number, task, changes, is_control, str(ended.error or ""))
        evidence = replace(evidence, ticked=any(ticks_task(change, None) for change in changes))
        judgement = judge(evidence, past.memory)
        is_chat = began.source == "chat" and judgement.verdict not in ("progress", "done", "error")
        if not is_chat:
            past.memory = TaskHistory() if judgement.verdict == "done" else self._shortener.memory(judgement.memory)
        return Turn(
            self._number,
            began.time or next((action.ended for action in log.actions), ended.time),
            one_line(prompt[:1000]),
            "heartbeat",
            None if is_chat else judgement.verdict,
            ended.time,
            past.memory.meter,
            CHAT if is_chat else self._mask(judgement.reason),
            changed=tuple(one_line(self._mask(change.path), 500) for change in changes),
            usage=log.usage,
            warnings=tuple(log.notices),
        )


def _is_task(began: Began, earlier: set[int]) -> bool:
    """A prompt that comes again is a standing order, and the notes that it asks for are no work."""
    is_new = hash(began.prompt) not in earlier
    if len(earlier) < _PROMPTS_KEPT:
        earlier.add(hash(began.prompt))
    return began.source == "chat" or (began.source == "unknown" and is_new)
