"""Nothing that passed before may be broken: the project's check, and the checks of the tasks that have landed."""

import time
from dataclasses import dataclass, field, replace

from unstall.journal.store import Journal
from unstall.judge.gate import Ruling, fewer_tests, newly_failing
from unstall.records import Change, CheckResult, Version
from unstall.worker.checks import Checks
from unstall.worker.interrupts import Fatal
from unstall.worker.live_settings import LiveSettings
from unstall.worker.progress import OpenTask
from unstall.workspace.project_check import find_check
from unstall.workspace.snapshots import Snapshots

EARLIER_SECONDS = 120  # for the checks of all earlier tasks together
MOST_EARLIER = 30
_NO_CHECK = "true"
_KEY = "baselines"


class ProjectCheckStopped(Fatal):
    """It ends the worker, unless all that the check lacks is a host that the person can allow."""


@dataclass(slots=True)
class _Baselines:
    results: dict[str, CheckResult] = field(default_factory=dict)  # by command, without their output
    snapshot: int = 0  # on which they were last known to hold
    earlier: list[str] = field(default_factory=list)  # the checks of landed tasks, the most recent first
    dropped: str = ""  # a check that was found, and could not be used


class Regressions:
    def __init__(self, checks: Checks, snapshots: Snapshots, journal: Journal, settings: LiveSettings) -> None:
        self._checks = checks
        self._snapshots = snapshots
        self._journal = journal
        self._settings = settings
        self._known = journal.load(_KEY, _Baselines) or _Baselines()
        self._latest: dict[str, CheckResult] = {}  # from the last time that a task was at the gate
        self._found = ""
        self._looked_for = 0  # the task

    @property
    def project_check(self) -> str:
        if named := self._settings.now.check:
            return "" if named == _NO_CHECK else named
        return "" if self._found == self._known.dropped else self._found

    async def prepare(self, task: OpenTask, *, has_work: bool) -> list[str]:
        """Runs the checks that have no baseline on the files as the task finds them. Returns warnings."""
        known, warnings = self._known, []
        if self._looked_for != task.id:
            self._found, self._looked_for = find_check(self._snapshots.layout.code_folder), task.id
        if not has_work:
            if self._others_have_edited(task):
                known.results = {}
            known.snapshot = self._snapshots.store.latest
        if (command := self.project_check) and command not in known.results:
            first = task.progress.first_checks.get(command)
            known.results[command] = _brief(result := first or await self._checks.run(command, task))
            warnings += self._drop_if_unusable(result)
        if not has_work:
            results = await self._run_earlier(task, [c for c in known.earlier if c not in known.results])
            known.results |= {command: _brief(result) for command, result in results.items()}
        self._journal.save(_KEY, known)
        return warnings

    def _others_have_edited(self, task: OpenTask) -> bool:
        """Whether a work file that is not this task's differs from when the baselines held."""
        store = self._snapshots.store
        first: dict[str, Version | None] = {}
        for revision in store.since(self._known.snapshot):
            if revision.credit.author != "check" and revision.credit.task != task.id:
                first.setdefault(revision.name, revision.before)
        changed = (name for name, before in first.items() if store.current(name) != before)
        ignores = self._snapshots.scanner.ignores
        return any(self._snapshots.layout.role(name) == "work" and not ignores.leaves_out(name) for name in changed)

    def _drop_if_unusable(self, result: CheckResult) -> list[str]:
        if result.command == self._settings.now.check:
            if result.denied:
                del self._known.results[result.command]
                raise ProjectCheckStopped(
                    f"The sandbox stopped the project's check `{result.command}`: {result.denied}"
                )
            return [f"The project's check `{result.command}` ran out of time (`command_seconds`)."] * result.timed_out
        if not (result.timed_out or result.denied):
            return []
        self._known.dropped = result.command
        why = f"was stopped by the sandbox ({result.denied})" if result.denied else "ran out of time"
        return [f"The project's usual check `{result.command}` {why}, and is no longer run. `--check` names another."]

    async def _run_earlier(self, task: OpenTask, commands: list[str]) -> dict[str, CheckResult]:
        results, deadline = {}, time.monotonic() + EARLIER_SECONDS
        for command in commands:
            if (left := deadline - time.monotonic()) > 0:
                results[command] = await self._checks.run(command, task, min(left, self._settings.now.command_seconds))
        return results

    async def refusal(self, task: OpenTask, work: list[Change], *, may_drop_tests: bool) -> Ruling | None:
        """What the work has broken, if anything."""
        known, own, project = self._known, task.progress.last_check, self.project_check
        self._latest = {own.command: own} if own else {}
        if project in known.results and project not in self._latest:
            self._latest[project] = await self._checks.run(project, task)
        passed = [c for c in known.earlier if c in known.results and known.results[c].passed and c not in self._latest]
        self._latest |= await self._run_earlier(task, passed)
        for command, now in list(self._latest.items()):
            if (before := known.results.get(command)) and (found := await self._compare(before, now, task, work)):
                return found
        before, after = known.results.get(project), self._latest.get(project)
        if before and after and not may_drop_tests and after.passed and (fewer := fewer_tests(before, after)):
            return Ruling(refusal=fewer, output=after.output)
        return None

    async def _compare(
        self, before: CheckResult, now: CheckResult, task: OpenTask, work: list[Change]
    ) -> Ruling | None:
        if not (broken := newly_failing(before, now)):
            return None
        self._latest[now.command] = again = await self._checks.run(now.command, task)  # A flaky test may pass now.
        broken = tuple(name for name in newly_failing(before, again) if name in broken)
        if broken and self._others_have_edited(task) and (alone := await self._checks.run_without(now.command, work)):
            broken = newly_failing(alone, again)
        if not broken:
            return None
        whose = "The project's check" if now.command == self.project_check else "An earlier task's check"
        what = "" if broken == (now.command,) else f": {', '.join(broken[:5])}"
        return Ruling(
            refusal=f"{whose} `{now.command}` passed before this task, and fails now{what}", output=again.output
        )

    def landed(self, check: str) -> None:
        """The results at the gate are the next task's baselines."""
        known = self._known
        if check:
            known.earlier = [check, *(command for command in known.earlier if command != check)][:MOST_EARLIER]
            self._latest.setdefault(check, CheckResult(check, passed=True))
        results = known.results | self._latest
        known.results = {c: _brief(r) for c, r in results.items() if c in (*known.earlier, self.project_check)}
        known.snapshot, self._latest = self._snapshots.store.latest, {}
        self._journal.save(_KEY, known)

    @property
    def checks_passed(self) -> list[str]:
        """At the gate, just now."""
        return [command for command, result in self._latest.items() if result.passed]


def _brief(result: CheckResult) -> CheckResult:
    return replace(result, output="")
