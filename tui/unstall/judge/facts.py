"""What follows from a turn's evidence and the task's past, worked out once for all the rules."""

from collections.abc import Iterable

from unstall.judge.asked_for import reports_asked_for, words_of_the_task
from unstall.judge.busywork import Edits, after_edits
from unstall.judge.changes import sort_changes
from unstall.judge.commands import Step, steps
from unstall.judge.evidence import Evidence, TaskHistory
from unstall.judge.novelty import Novelty, probe
from unstall.judge.paperwork import is_log
from unstall.judge.report import read_report
from unstall.judge.run_only import ran_as_asked
from unstall.judge.scores import failure_signature
from unstall.judge.texts import both_texts
from unstall.records import Action, Change, CheckResult


class Facts:
    def __init__(self, evidence: Evidence, history: TaskHistory) -> None:
        self.evidence = evidence
        self.history = history
        self.report = read_report(evidence.reply)
        self.claim = self.report.claim or evidence.ticked

        self.reports = reports_asked_for(evidence, history)
        self._steps = [step for action in evidence.actions if action.kind == "shell" for step in steps(action.target)]
        written = {edit.path for action in evidence.actions for edit in action.edits if action.kind == "write"}
        by_hand = written | _edited_by_sed(self._steps, evidence.changes)
        changes = [c for c in evidence.changes if c.path in by_hand or c.path not in evidence.check_outputs]
        asked_for = words_of_the_task(evidence, self.reports, check_turned=self.check_turned)
        self.files = sort_changes(changes, asked_for, by_hand, history.papers)
        self.state = history.state ^ self.files.shift
        self.edited = (*self.files.work, *self.files.excused)
        self.worked = bool(self.edited)
        self.returned = self.worked and self.state in history.states

        own_words = _own_words(self.files.paperwork, written)
        self.novelty = Novelty(history.shown, "\n".join((evidence.control_text, *own_words)), evidence.is_control)
        self.probes: list[Action] = []
        self.shown: list[Action] = []
        self._experiments: list[Action] = []  # those that showed something new
        for action in evidence.actions:
            self._weigh(action)
        self.experimented = bool(self._experiments)

        self.edits = self._edits_after_this_turn()
        passed = ran_as_asked(evidence.task, evidence.actions)
        self.ran_as_asked = history.ran_as_asked if passed is None else passed
        self.blocker = self._blocker()

    def _weigh(self, action: Action) -> None:
        how = probe(action, self.evidence.is_control)
        if how:
            self.probes.append(action)
        if self.novelty.take(action):
            self.shown.append(action)
            if how == "experiment" and action.output.strip():
                self._experiments.append(action)

    def _edits_after_this_turn(self) -> Edits:
        if not self.worked:
            return self.history.edits
        failure = failure_signature(self.failing_check.output) if self.failing_check else None
        return after_edits(self.history.edits, self.edited, self.evidence.task, failure, measured=self.experimented)

    @property
    def checks_in(self) -> bool:
        """Whether it edited a control file and otherwise only read. A tool that is not understood may be a read."""
        edits_control = any(change.role == "control" for change in self.files.paperwork)
        return edits_control and not (self.worked or any(action.kind == "shell" for action in self._experiments))

    @property
    def check_fails(self) -> bool:
        if self.evidence.check or self.evidence.refusal:
            return bool(self.failing_check or self.evidence.refusal)
        return self.history.check_fails

    @property
    def may_be_finished(self) -> bool:
        return self.evidence.asked_if_finished or self.history.may_be_finished

    @property
    def stopped_after_work(self) -> bool:
        """Whether, asked if it is finished, it did nothing more and answered in other words than a report.

        The validation loop also stops after work. It differs in that the check fails, or it keeps editing its notes.
        """
        if not (self.may_be_finished and self.evidence.reply.strip() and (self.has_work or self.has_excused_work)):
            return False
        is_busy = self.worked or self.shown or self.files.paperwork or self.files.cosmetic
        plans = any(action.kind == "plan" for action in self.evidence.actions)
        return not (is_busy or plans or self.check_fails or self.report.gives_status or self.report.goes_on)

    @property
    def has_excused_work(self) -> bool:
        """Whether all that it has changed is what the task may or may not have asked for, such as comments."""
        had_work = self.history.state != 0 and not self.history.only_excused
        return self.state != 0 and not (had_work or self.files.work)

    @property
    def has_work(self) -> bool:
        """Whether work on the task stands on disk, from this turn or an earlier one."""
        evidence = self.evidence
        if evidence.has_work is not None:
            return evidence.has_work
        return self.state != 0 and not self.has_excused_work

    @property
    def timed_out(self) -> bool:
        return bool(self.evidence.check and self.evidence.check.now.timed_out)

    @property
    def failing_check(self) -> CheckResult | None:
        """The check that stands in the way of finishing, if one does. One that ran out of time says nothing."""
        check = self.evidence.check
        return check.now if check and not (check.now.passed or check.now.timed_out) else None

    @property
    def is_rejected(self) -> bool:
        """Whether the turn offered the task as finished, and a check or the gate said no."""
        if self.evidence.refusal:
            # While its check stays green every turn reaches the gate, even one that only looks into the refusal.
            # The agent is told to ask if it cannot mend the refusal, so a question offers nothing either.
            is_idle = not (self.shown or self.report.needs_human or self.blocker)
            return not self.timed_out and (self.claim or self.worked or is_idle)
        return self.claim and bool(self.failing_check)

    @property
    def check_turned(self) -> bool:
        check = self.evidence.check
        return bool(check and check.passed_at_start is False and check.now.passed)

    @property
    def acted(self) -> bool:
        """Whether it did anything beyond words, no-ops and control files."""
        if self.evidence.calls_hidden and self.evidence.check:
            return True
        return bool(self.probes or self.files.cosmetic or self.work_writes or self._moved_things)

    @property
    def work_writes(self) -> list[Action]:
        """Calls that wrote a work file, whether or not it ended up different."""
        paperwork = {change.path for change in self.files.paperwork}
        return [
            action
            for action in self.evidence.actions
            if action.ok and any(not (self.evidence.is_control(e.path) or e.path in paperwork) for e in action.edits)
        ]

    @property
    def _moved_things(self) -> bool:
        return not self.files.paperwork and any(step.sort == "write" for step in self._steps)

    def _blocker(self) -> str:
        report = self.report
        # A denial that it went on to work around is no blocker.
        denied = "" if self.shown or self.worked else next((a.denied for a in self.evidence.actions if a.denied), "")
        return report.needs_human or report.blocked or ("" if self.claim else report.question) or denied


def _edited_by_sed(ran: Iterable[Step], changes: Iterable[Change]) -> set[str]:
    names = {word.rpartition("/")[2] for step in ran if step.program == "sed" for word in step.operands}
    return {change.path for change in changes if change.path.rpartition("/")[2] in names} if names else set()


def _own_words(paperwork: Iterable[Change], written: set[str]) -> list[str]:
    """What a program wrote into a log is a result. Other paperwork is the agent's own words."""
    own = [c for c in paperwork if c.role == "control" or c.path in written or not is_log(c.path)]
    return [text for change in own for text in both_texts(change)]
