"""What the judge is given, what it remembers of a task, and what it answers."""

from collections.abc import Callable
from dataclasses import dataclass, field

from unstall.judge.busywork import Edits
from unstall.judge.report import Report
from unstall.judge.seen import Seen
from unstall.records import STALLS, Action, Change, CheckResult, Verdict


@dataclass(frozen=True, slots=True)
class Checked:
    """A check when the task began, and now."""

    passed_at_start: bool | None  # None: the check was set during this turn
    now: CheckResult
    fails_as_at_start: bool = False  # in the same words; never for a check that prints nothing


@dataclass(frozen=True, slots=True)
class Evidence:
    turn: int
    task: str  # with its details
    reply: str = ""
    actions: tuple[Action, ...] = ()
    changes: tuple[Change, ...] = ()
    is_control: Callable[[str], bool] = lambda path: False
    control_text: str = ""  # what the control files hold: showing it is never something new
    ticked: bool = False  # it ticked its own box, which is a claim
    offered: bool = False  # it edits by its reply, so an edit is all that it has to offer
    unwatched: str = ""  # a folder outside the workspace that it wrote to
    check: Checked | None = None  # None: there is none, or it was not run
    check_command: str = ""  # the task's, whether or not it was run
    calls_hidden: bool = False  # the agent does not report its calls
    forced: bool = False  # a call was required
    error: str = ""
    has_work: bool | None = None  # whether a change of the agent's own stands on disk; None: go by the history
    refusal: str = ""  # why the gate would not let the task land, as a sentence with no full stop
    asked_if_finished: bool = False  # the last turn did work and gave no report, so this prompt asked
    check_outputs: frozenset[str] = frozenset()  # the files that a check has been seen to write


@dataclass(frozen=True, slots=True)
class TaskHistory:
    """The task's past. A new task starts with an empty one."""

    meter: int = 0
    state: int = 0  # a fingerprint of the work files; 0 is how the task found them
    states: tuple[int, ...] = (0,)
    reverts: int = 0
    shown: Seen = Seen()
    exploring: int = 0  # turns in a row
    reading: int = 0  # turns of reading alone since the last progress or experiment
    rejected: int = 0  # claims in a row
    blockers: int = 0  # since the last progress
    asked: bool = False  # a question or a blocker stands unanswered
    edits: Edits = field(default_factory=Edits)
    check_ins: int = 0  # turns in a row that edited a control file and otherwise only read
    only_excused: bool = False  # all that it has changed is what the task may not have asked for, such as comments
    check_fails: bool = False  # the last time that it ran
    may_be_finished: bool = False  # it was asked whether it is, and has only looked at things since
    ran_as_asked: bool = False  # the task only asks to run something, and that passed
    reports: tuple[str, ...] = ()  # those that a file which it read asks for
    papers: tuple[str, ...] = ()  # the plans, reports and logs that the task created
    replies: tuple[tuple[int, str], ...] = ()  # the last few, by turn

    @property
    def unmoved(self) -> int:
        """Turns of edits in a row that left the check as it was or, with no failing check, reworked the same lines."""
        return self.edits.unmoved


@dataclass(frozen=True, slots=True)
class Judgement:
    verdict: Verdict
    reason: str
    history: TaskHistory  # for the next turn on this task
    report: Report
    blocker: str = ""  # the blocker or question, whatever the verdict
    confirm: bool = False  # a claim that only a person can confirm
    shown: tuple[Action, ...] = ()  # the actions that showed something new

    @property
    def stalled(self) -> bool:
        return self.verdict in STALLS
