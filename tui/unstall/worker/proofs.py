"""Finds out whether a check passes because of the work, by running it on copies with part of the work taken out."""

from unstall.judge.gate import Ruling, SortedWork, fewer_tests, names, stopped_reporting
from unstall.records import CheckResult
from unstall.worker.checks import Checks


async def prove_own_check(checks: Checks, first: CheckResult, now: CheckResult, work: SortedWork) -> Ruling:
    """For the person's check, which failed at `first` and passes `now`."""
    command = now.command
    if not work.named_tests and (fewer := fewer_tests(first, now)):
        return Ruling(refusal=fewer, output=now.output)
    turned = f"`{command}` failed before the task, and passes now."
    if stopped_reporting(first, now):
        flag = f"`{command}` reported its tests before, and now ends without saying that any ran."
        return Ruling("claimed", command, (turned,), (flag,))
    if not work.tests:
        return Ruling("verified", command, (turned,))
    on_old_tests = await checks.run_without(command, work.tests)
    if on_old_tests and on_old_tests.passed:
        return Ruling("verified", command, (turned, f"It also passes without the changes to {names(work.tests)}."))
    if not work.machinery:
        unproven = Ruling("claimed", command, (f"`{command}` passes, on tests that the agent wrote.",))
        return await prove_agents_tests(checks, now, work) or unproven
    if await _passes_by_tests_alone(checks, command, work):
        return Ruling(
            refusal=f"`{command}` passes only because {names(work.machinery)} changed, not because of the work"
        )
    flag = f"It changed {names(work.machinery)}, which the check runs through, and the check needs that to pass."
    return Ruling("claimed", command, (turned,), (flag,))


async def _passes_by_tests_alone(checks: Checks, command: str, work: SortedWork) -> bool:
    tests_alone = await checks.run_without(command, work.product)
    if not (tests_alone and tests_alone.passed):
        return False
    # A copy that passes with nothing changed must be running the real files, and so shows nothing.
    nothing = await checks.run_without(command, (*work.product, *work.tests))
    return bool(nothing and not nothing.passed)


async def prove_agents_tests(checks: Checks, now: CheckResult, work: SortedWork) -> Ruling | None:
    """`tested`, if the check passes `now` on tests that the agent wrote, and those fail without its work."""
    command, tests = now.command, (*work.tests, *work.named_tests)
    product = [change for change in work.product if change not in tests]
    if not (now.passed and tests and product):
        return None
    without_work = await checks.run_without(command, product)
    if not without_work or without_work.passed:
        return None
    whole = await checks.run_without(command, ())
    if not (whole and whole.passed):  # It fails in any copy.
        return None
    without_tests = await checks.run_without(command, tests)
    if not without_tests or (without_tests.passed and not fewer_tests(whole, without_tests)):
        return None  # The command does not run those tests.
    return Ruling(
        "tested", command, (f"Its tests in {names(tests)} fail without its work, and pass with it (`{command}`).",)
    )
