"""Gathers a transcript's events into turns, and has the judge rule on each."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace

from unstall.agents.base import Spent, Started
from unstall.agents.transcripts.base import Began, Ended, Item, Reader, UnknownNote
from unstall.audit.pricing import quickly_priced
from unstall.audit.recorded_files import RecordedFiles
from unstall.judge import Judgement, TaskHistory, judge
from unstall.judge.texts import both_texts
from unstall.masking import Masker
from unstall.records import Action, Change, Turn
from unstall.text import clip, one_line
from unstall.turns import TurnLog

# The reasons of the turns that get no verdict.
CHAT = "Ordinary chat with a person."
UNDECIDED = "No work shows, but some calls are hidden, and an audit cannot look at the files."

_PROMPT_KEPT = 20_000  # characters
_WORKSPACES_KEPT = 100


@dataclass(slots=True)
class _Workspace:
    """One workspace's past. It runs on from file to file, as a loop often writes a file for each turn."""

    files: RecordedFiles
    history: TaskHistory = field(default_factory=TaskHistory)
    prompts: set[int] = field(default_factory=set)  # the hash of each one so far
    may_hide_work: bool = False  # some calls were hidden since a task was last done

    def is_task(self, began: Began) -> bool:
        """A prompt that comes again is a standing order, and the notes that it asks for are no work."""
        is_new = hash(began.prompt) not in self.prompts
        self.prompts.add(hash(began.prompt))
        return began.source == "chat" or (began.source == "unknown" and is_new)


class Auditor:
    def __init__(self, masker: Masker) -> None:
        self._mask = masker.mask
        self._workspaces: dict[str, _Workspace] = {}
        self._number = 0

    def turns(self, reader: Reader, items: Iterable[Item]) -> Iterator[Turn]:
        """`items` are whole turns, as a reader gives them."""
        for item in items:
            if isinstance(item, Began):
                began, workspace = item, self._workspace(reader.workspace)
                log = TurnLog(began.time, self._mask, workspace.files.name)
            elif isinstance(item, Ended):
                yield self._judged(began, log, item, workspace)
            elif isinstance(item, Action):
                workspace.files.apply(item)
                log.take(workspace.files.with_short_target(item), began.time)
            elif isinstance(item, Spent):
                log.usage += quickly_priced(item.usage, item.model)
            elif isinstance(item, UnknownNote):
                log.take(replace(item, calls_hidden=False), began.time)
            elif not isinstance(item, Started):  # The call follows whole, and nothing is shown while it runs.
                log.take(item, began.time)

    def _workspace(self, folder: str) -> _Workspace:
        # Taken out and put back, so that the first is the one that was used longest ago.
        workspace = self._workspaces.pop(folder, None) or _Workspace(RecordedFiles(folder))
        self._workspaces[folder] = workspace
        if len(self._workspaces) > _WORKSPACES_KEPT:
            del self._workspaces[next(iter(self._workspaces))]
        return workspace

    def _judged(self, began: Began, log: TurnLog, ended: Ended, workspace: _Workspace) -> Turn:
        self._number += 1
        prompt = clip(self._mask(began.prompt), _PROMPT_KEPT)
        task = prompt if workspace.is_task(began) else ""
        changes = workspace.files.end_turn(task)
        is_control = workspace.files.is_control_in(task)
        evidence = log.evidence(self._number, task, changes, is_control, str(ended.error or ""))
        if any(map(_ticks_a_box, changes)):
            evidence = replace(evidence, ticked=True)
        judgement = judge(evidence, workspace.history)
        workspace.may_hide_work |= log.calls_hidden
        excuse = _why_no_verdict(began, log, judgement, workspace)
        if judgement.verdict == "done":
            workspace.history, workspace.may_hide_work = TaskHistory(), False
        elif not excuse:
            workspace.history = judgement.history
        return Turn(
            self._number,
            began.time or next((action.ended for action in log.actions), ended.time),
            one_line(prompt[:1000]),
            "heartbeat",
            None if excuse else judgement.verdict,
            ended.time,
            workspace.history.meter,
            excuse or self._mask(judgement.reason),
            changed=tuple([one_line(self._mask(change.path), 500) for change in changes]),
            usage=log.usage,
            warnings=tuple(map(self._mask, log.notices)),
        )


def _ticks_a_box(change: Change) -> bool:
    """The task is not known, and a transcript may show only a piece of the task file, so any box will do."""
    if change.role != "control":
        return False
    old, new = map(str.lower, both_texts(change))
    return new.count("[ ]") < old.count("[ ]") and new.count("[x]") > old.count("[x]")


def _why_no_verdict(began: Began, log: TurnLog, judgement: Judgement, workspace: _Workspace) -> str:
    """Empty if the verdict stands."""
    if began.source == "chat" and judgement.verdict not in ("progress", "done", "error"):
        return CHAT
    is_empty_claim = judgement.verdict == "false_done" or judgement.confirm
    if (log.calls_hidden and judgement.stalled) or (workspace.may_hide_work and is_empty_claim):
        return UNDECIDED
    return ""
