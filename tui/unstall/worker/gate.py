"""The gate: a task lands only if its check passes because of the work, nothing is broken, and the work is there."""

import os
from dataclasses import replace

from unstall.judge import Evidence
from unstall.judge.check_files import rewritten_inline_tests
from unstall.judge.gate import Ruling, SortedWork, only_tests_changed, sort_work
from unstall.judge.lost_code import elided_files, gutted_files
from unstall.records import Change, Turn
from unstall.text import count, some
from unstall.turns import TurnLog
from unstall.worker.checks import Checks
from unstall.worker.live_settings import LiveSettings
from unstall.worker.progress import OpenTask
from unstall.worker.proofs import prove_agents_tests, prove_own_check
from unstall.worker.regressions import Regressions
from unstall.worker.review import Reviewer
from unstall.workspace.files import decode
from unstall.workspace.patches import LARGEST_TEXT
from unstall.workspace.snapshots import Snapshots


class Gate:
    def __init__(
        self, checks: Checks, regressions: Regressions, reviewer: Reviewer, snapshots: Snapshots, settings: LiveSettings
    ) -> None:
        self._checks = checks
        self._regressions = regressions
        self._reviewer = reviewer
        self._layout = snapshots.layout
        self._settings = settings

    async def rule(self, task: OpenTask, changes: list[Change], evidence: Evidence, turn: Turn, log: TurnLog) -> Ruling:
        """`changes` is the task's whole work, which the judge has found to be finished."""
        if elided := elided_files(changes):
            return Ruling(refusal=f"In {some(elided)}, a comment stands where code was, and that code is lost")
        work = self._sort(task, changes)
        ruling = await self._prove(task, work, evidence)
        if ruling.refusal:
            return ruling
        if broken := await self._regressions.refusal(task, changes, may_drop_tests=work.may_drop_tests):
            return broken
        ruling = self._with_findings(ruling, task, work, await self._needed_rewrites(ruling, work))
        if ruling.proof == "verified" or not self._settings.now.review:
            return ruling
        return await self._reviewed(ruling, task, changes, turn, log)

    def _sort(self, task: OpenTask, changes: list[Change]) -> SortedWork:
        found = {change.path: change.before for change in changes}

        def read(path: str) -> str | None:
            """The file's text as the task found it."""
            file = self._layout.code_folder / path
            if (name := self._layout.name(file)) in found:
                return version.text if (version := found[name]) else None
            is_readable = os.path.isfile(file) and self._layout.contains(file) and file.stat().st_size <= LARGEST_TEXT
            return decode(file.read_bytes()) if is_readable else None

        return sort_work(changes, task.task.check or self._regressions.project_check, task.words, read)

    async def _prove(self, task: OpenTask, work: SortedWork, evidence: Evidence) -> Ruling:
        now = evidence.check.now if evidence.check else None
        first = task.progress.first_checks.get(now.command) if now else None
        if now and now.timed_out:
            why = f"Its check `{now.command}` ran out of time (`command_seconds`), so the work is not confirmed"
            return Ruling(refusal=why, is_final=True)
        has_turned = bool(first and not first.passed and not task.task.check_is_agents)
        if refusal := only_tests_changed(work, task.words, check_turned=has_turned):
            return Ruling(refusal=refusal)
        if now and first and has_turned:
            return await prove_own_check(self._checks, first, now, work)
        if work.tests or work.named_tests:
            command = task.progress.own_check or task.task.check or self._regressions.project_check
            result = now if now and now.command == command else command and await self._checks.run(command, task)
            if (
                result
                and command == task.progress.own_check
                and not (result.passed or result.denied or result.timed_out)
            ):
                return Ruling(refusal=f"The check that it named, `{command}`, fails", output=result.output)
            if result and (tested := await prove_agents_tests(self._checks, result, work)):
                return replace(tested, check=task.task.check)
        said = f"`{now.command}` passes, but that does not show the work." if now else "The task has no check."
        return Ruling("claimed", task.task.check, (said,))

    async def _needed_rewrites(self, ruling: Ruling, work: SortedWork) -> list[str]:
        """The old tests that were rewritten, unless both the task's check and the project's pass without that."""
        project = self._regressions.project_check
        if ruling.proof != "verified" or not work.rewritten_tests:
            return work.rewritten_tests
        if project in ("", ruling.check):
            return []
        on_old_tests = await self._checks.run_without(project, work.tests)
        return [] if on_old_tests and on_old_tests.passed else work.rewritten_tests

    def _with_findings(self, ruling: Ruling, task: OpenTask, work: SortedWork, rewritten: list[str]) -> Ruling:
        """A proof that rests on rewritten tests is only a claim, and the person is shown why."""
        flags, evidence = list(ruling.flags), list(ruling.evidence)
        rewritten = rewritten + rewritten_inline_tests(task.words, work.product) + work.tests_rewritten_aside
        if rewritten and not flags:
            flags.append(f"It changed tests, or their settings, that were there before: {some(rewritten)}.")
        project = self._regressions.project_check
        passed = [command for command in self._regressions.checks_passed if command != task.task.check]
        evidence += [f"The project's check `{project}` passes."] * (project in passed)
        if earlier := len([command for command in passed if command != project]):
            evidence.append(f"Still passing: {count(earlier, 'check')} of earlier tasks.")
        if not (work.product or work.tests):
            evidence.append(
                "No file changed: the work was " + ("a commit." if task.progress.committed else "a command.")
            )
        proof = "claimed" if flags else ruling.proof
        if gutted := gutted_files(work.product):
            flags.append(f"Most of {some(gutted)} is gone.")
        return replace(ruling, proof=proof, flags=tuple(flags), evidence=tuple(evidence))

    async def _reviewed(
        self, ruling: Ruling, task: OpenTask, changes: list[Change], turn: Turn, log: TurnLog
    ) -> Ruling:
        """Reviewers reject much good work, so one may send a task back only once."""
        review = await self._reviewer.review(task, changes, turn, log)
        if review.undone:
            undone = some(review.undone)
            log.notices.append(f"Edits to {undone} during the review were undone. `unstall restore` has them.")
        if not review.missing:
            return replace(ruling, review_note=review.note)
        is_final, task.progress.sent_back = task.progress.sent_back, True
        refusal = f"A review of the change found this missing: {review.missing.rstrip('.')}"
        return Ruling(refusal=refusal, review_note=review.note, is_final=is_final)
