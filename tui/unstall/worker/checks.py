"""Runs checks: on the files as they are, or on a copy of them in an earlier state."""

import logging
import os
import tempfile
import time
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from unstall.judge.ladder import score
from unstall.judge.scores import read_score, with_every_test_named
from unstall.records import Change, CheckResult
from unstall.sandbox import Shell
from unstall.worker.jobs import Jobs
from unstall.worker.live_settings import LiveSettings
from unstall.worker.progress import OpenTask
from unstall.worker.recorder import Recorder
from unstall.worker.status_publisher import StatusPublisher
from unstall.workspace.authorship import FILE_CLOCK_LAG
from unstall.workspace.copies import make_copy
from unstall.workspace.snapshots import Snapshots
from unstall.workspace.store import Credit

log = logging.getLogger(__name__)

QUICK_SECONDS = 5
_OUTPUT_KEPT = 16_000
_OUTPUTS_REMEMBERED = 200


class Checks:
    def __init__(
        self,
        shell: Shell,
        jobs: Jobs,
        snapshots: Snapshots,
        settings: LiveSettings,
        recorder: Recorder,
        status: StatusPublisher,
    ) -> None:
        self._shell = shell
        self._jobs = jobs
        self._snapshots = snapshots
        self._settings = settings
        self._recorder = recorder
        self._status = status
        self.lacked_a_host = False  # the last check that ran

    async def run(self, command: str, task: OpenTask, timeout: float | None = None) -> CheckResult:
        began = time.time()
        try:
            return await self._run(command, self._snapshots.layout.code_folder, {}, timeout)
        finally:
            if self._snapshots.is_due:
                self._note_what_it_wrote(task, began)

    def _note_what_it_wrote(self, task: OpenTask, began: float) -> None:
        """What a check writes is not the agent's work, unless it only touches up a file that is."""
        store, progress = self._snapshots.store, task.progress
        written = []

        def credit(name: str, at: float | None) -> Credit:
            if at and at < began - FILE_CLOCK_LAG:
                return self._jobs.credit(name, at)
            if at and any(revision.credit.task == task.id for revision in store.of_file(name, progress.start)):
                return Credit("check", task.id)
            written.append(name)
            return Credit("check")

        self._snapshots.take(credit)
        # A file that changes in one run alone may be a person's edit, or a formatter's first go at a source.
        names = [name for name in written if name.isprintable()][:_OUTPUTS_REMEMBERED]
        again = (name for name in names if name in progress.check_wrote)
        progress.check_outputs = tuple(dict.fromkeys((*progress.check_outputs, *again)))[:_OUTPUTS_REMEMBERED]
        progress.check_wrote = (*progress.check_wrote, *names)[-_OUTPUTS_REMEMBERED:]

    async def run_first(self, task: OpenTask) -> CheckResult:
        """The task's check before its work. A quick one that fails is run twice, in case it fails only by chance."""
        progress, command, began = task.progress, task.task.check, time.monotonic()
        result = await self.run(command, task)
        progress.is_check_quick = time.monotonic() - began < QUICK_SECONDS and not result.timed_out
        if progress.is_check_quick and not (result.passed or result.denied):
            result = await self.run(command, task)
        if not result.denied:
            progress.first_checks[command] = progress.last_check = result
            progress.standing = replace(progress.standing, best_score=score(result))
        return result

    async def run_without(self, command: str, changes: Iterable[Change]) -> CheckResult | None:
        """The check on a copy from which these changes are taken out. None if no copy can be made."""
        with tempfile.TemporaryDirectory(dir=self._shell.temporary, ignore_cleanup_errors=True) as place:
            try:
                copy = make_copy(self._snapshots, Path(place), {change.path: change.before for change in changes})
            except OSError as error:
                log.warning("No copy of the workspace could be made for `%s`: %s", command, error)
                return None
            if not copy:
                return None
            # A package that is installed for editing would otherwise be loaded from the real files.
            paths = (str(copy / "src"), str(copy), os.environ.get("PYTHONPATH", ""))
            result = await self._run(command, copy, {"PYTHONPATH": os.pathsep.join(filter(None, paths))}, None)
        return None if result.timed_out or result.denied else result

    async def _run(self, command: str, folder: Path, env: dict[str, str], timeout: float | None) -> CheckResult:
        self._status.enter("checking", f"Running `{command}`.")
        seconds = timeout or self._settings.now.command_seconds
        result = await self._shell.run(with_every_test_named(command), folder, seconds, env=env)
        self._recorder.learn_secrets()
        self.lacked_a_host = bool(result.refused)
        passed = result.exit_code == 0 and not result.timed_out
        whole = self._recorder.clean(result.output, len(result.output) + 1)
        output = self._recorder.clean(whole, _OUTPUT_KEPT)
        output += "\nThe check ran out of time (`command_seconds`)." if result.timed_out else ""
        return CheckResult(
            command, passed, output, "" if passed else result.denied, result.timed_out, read_score(whole)
        )
