"""The small frozen values that pass between the packages."""

from dataclasses import dataclass
from typing import Literal, get_args

Verdict = Literal[
    "error",
    "done",
    "false_done",
    "progress",
    "blocked",
    "waiting",
    "churn",
    "exploring",
    "bookkeeping",
    "repeat",
    "talk",
]
STALLS: frozenset[Verdict] = frozenset({"false_done", "churn", "bookkeeping", "repeat", "talk"})

Rung = Literal["heartbeat", "redirect", "force", "shrink", "park"]
LADDER: tuple[Rung, ...] = get_args(Rung)
FULL = len(LADDER) - 1  # the meter at which a task is parked
UNMOVED_WORTH_SAYING = 3  # turns of edits that leave the check where it was

Proof = Literal["verified", "tested", "claimed"]  # how well a landed task is known to be done, the best first

Role = Literal["work", "control"]
ActionKind = Literal["read", "write", "shell", "plan", "other"]


@dataclass(frozen=True, slots=True)
class Edit:
    """What a tool call did to one file, as far as its arguments tell."""

    path: str  # absolute, or relative to the workspace
    old: str | None = None  # the text replaced; None if the whole file was written
    new: str | None = None  # the text put there; None if the call does not show it


@dataclass(frozen=True, slots=True)
class Action:
    """One tool call. `read` covers listing, searching and fetching; `plan` is an agent's own to-do tool."""

    kind: ActionKind
    tool: str
    target: str  # the command, the path or the query
    output: str = ""
    ok: bool = True
    edits: tuple[Edit, ...] = ()
    denied: str = ""  # why a sandbox or a permission rule refused it
    started: float = 0  # seconds since the epoch; 0 if the agent does not say
    ended: float = 0


@dataclass(frozen=True, slots=True)
class Usage:
    """Tokens and money. Cached tokens are part of `input`, and reasoning tokens part of `output`."""

    input: int = 0
    cached: int = 0
    output: int = 0
    cost: float | None = None  # USD; None if unknown
    cache_written: int = 0  # the part of `input` that was put in the cache, which can cost more

    @property
    def uncached(self) -> int:
        return self.input - self.cached + self.output

    @property
    def is_cost_unknown(self) -> bool:
        return self.cost is None and bool(self.input or self.output)

    def __add__(self, other: "Usage") -> "Usage":
        is_priced = self.cost is not None or other.cost is not None
        return Usage(
            self.input + other.input,
            self.cached + other.cached,
            self.output + other.output,
            (self.cost or 0.0) + (other.cost or 0.0) if is_priced else None,
            self.cache_written + other.cache_written,
        )


@dataclass(frozen=True, slots=True)
class Version:
    """A file at one moment."""

    digest: str  # differs whenever the content does
    text: str | None = None  # None if it is binary, too large, or was not stored in time
    mode: int = 0


@dataclass(frozen=True, slots=True)
class Change:
    """One file before and after a turn. None on a side means that it did not exist."""

    path: str  # relative to the workspace
    role: Role
    before: Version | None
    after: Version | None


@dataclass(frozen=True, slots=True)
class Score:
    """A check's tests, as far as its output tells. A runner may count tests that it does not name."""

    passed: int = 0
    failed: int = 0  # errors too
    skipped: int = 0  # deselected and expected failures too
    failures: tuple[str, ...] = ()  # names


@dataclass(frozen=True, slots=True)
class CheckResult:
    command: str
    passed: bool
    output: str = ""
    denied: str = ""  # why the sandbox stopped it, which says nothing about the work
    timed_out: bool = False
    score: Score | None = None  # None: the output is of no known runner


@dataclass(frozen=True, slots=True)
class Turn:
    """A row of the history."""

    number: int
    started: float
    task: str
    rung: Rung
    verdict: Verdict | None = None  # None while it runs
    ended: float = 0
    meter: int = 0
    reason: str = ""
    verified: bool = False
    parked: bool = False
    changed: tuple[str, ...] = ()
    added: int = 0  # lines, in work files
    removed: int = 0
    usage: Usage = Usage()
    warnings: tuple[str, ...] = ()
    wrong: bool = False  # a person marked the verdict as wrong
    task_id: int = 0  # 0 if no worker kept a record of the task
    attempt: int = 1
    proof: Proof | None = None  # set if the task landed with this turn
    handed_over: bool = False  # the gate would not let the task land, and its work stays for the person to look at
    refused: bool = False  # the work was offered as finished, and the gate sent it back

    @property
    def stalled(self) -> bool:
        return self.verdict in STALLS

    @property
    def outcome(self) -> str:
        """What became of the task with this turn: its proof, "handed over" or "parked". "" while it goes on."""
        if self.handed_over:
            return "handed over"
        if self.parked:
            return "parked"
        return self.proof or ("verified" if self.verified else "")

    @property
    def is_unpaid_error(self) -> bool:
        """Such a turn does not count against the day's limit."""
        return self.verdict == "error" and not (self.usage.input or self.usage.output)

    def event(self) -> dict[str, object]:
        """The turn as `--json` prints it."""
        return {
            "event": "turn",
            "turn": self.number,
            "task": self.task,
            "rung": self.rung,
            "verdict": self.verdict,
            "stalled": self.stalled,
            "meter": self.meter,
            "reason": self.reason,
            "changed": self.changed,
            "verified": self.verified,
            "proof": self.proof,
            "parked": self.parked,
            "handed_over": self.handed_over,
            "refused": self.refused,
            "attempt": self.attempt,
            "started": self.started,
            "ended": self.ended,
            "input_tokens": self.usage.input,
            "cached_tokens": self.usage.cached,
            "output_tokens": self.usage.output,
            "cost": self.usage.cost,
            "warnings": self.warnings,
            "marked_wrong": self.wrong,
        }


@dataclass(frozen=True, slots=True)
class Detail:
    """The bulky part of a turn, which is pruned with age."""

    prompt: str = ""
    actions: tuple[Action, ...] = ()
    reply: str = ""
    diff: str = ""  # unified
    checks: tuple[CheckResult, ...] = ()


# closed: the person ticked or removed it. undone: the person took it out, and it has not run again yet.
TaskOutcome = Literal["open", "landed", "parked", "handed_over", "undone", "closed"]


@dataclass(frozen=True, slots=True)
class ChangedFile:
    path: str
    added: int = 0  # lines
    removed: int = 0


@dataclass(frozen=True, slots=True)
class Commit:
    repository: str  # its folder, named as a file is
    id: str


@dataclass(frozen=True, slots=True)
class TaskRecord:
    """A task that has had a turn, under an id that outlives its wording."""

    id: int
    text: str
    outcome: TaskOutcome = "open"
    base: int = 0  # the snapshot from which its work counts
    started: float = 0
    ended: float = 0  # when it last landed, or was parked or handed over
    first_turn: int = 0
    last_turn: int = 0
    attempts: int = 1

    proof: Proof | None = None
    check: str = ""  # the command that passed when it landed
    evidence: tuple[str, ...] = ()  # what the proof rests on, as sentences
    flags: tuple[str, ...] = ()  # what deserves a look all the same
    summary: str = ""  # the agent's last reply
    review_note: str = ""
    accepted: bool = False  # by the person

    why: str = ""  # it was parked or handed over
    shelved: bool = False  # its work is kept, and is not in the tree
    holding: bool = False  # its half-done work is in the tree, so no other task starts
    waits_for: tuple[int, ...] = ()  # shelved tasks that it needs

    files: tuple[ChangedFile, ...] = ()  # the first 200
    file_count: int = 0
    added: int = 0  # lines
    removed: int = 0
    commits: tuple[Commit, ...] = ()  # not yet reverted, oldest first

    @property
    def label(self) -> str:
        """What became of it, as it is shown: a landed task goes by its proof."""
        if self.outcome == "landed":
            return self.proof or "claimed"
        return "shelved" if self.outcome == "parked" and self.shelved else self.outcome.replace("_", " ")

    @property
    def is_waiting(self) -> bool:
        return self.outcome in ("parked", "handed_over")

    @property
    def needs_person(self) -> bool:
        """Whether a person may yet want to look at its work, or have it undone."""
        return self.outcome != "closed" and not self.accepted
