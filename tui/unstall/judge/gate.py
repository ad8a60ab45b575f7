"""The gate's rules that need nothing run: what a task's files are, and what two runs of a check show."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from unstall.judge.changes import sort_changes
from unstall.judge.check_files import asks_for, check_files, is_test
from unstall.judge.report import without_reasoning
from unstall.judge.texts import both_texts, stripped_lines
from unstall.records import Change, CheckResult, Proof
from unstall.text import some

_ASKS_FOR_TESTS = re.compile(r"\b(tests?|testing|specs?|coverage|fixtures?|pytest|unittest|jest|vitest)\b", re.I)
_ASKS_TO_PASS = re.compile(r"\b(pass(es|ing)?|green|fail(s|ing|ures?)?|broken|red)\b", re.I)
_GO_PASSED = re.compile(r"^ok +\t", re.M)
_ANSWER = re.compile(r"^[ \t*_`#>-]*(?:(COMPLETE)[*_`.! \t]*$|MISSING[*_`]*:[*_` \t]*(.*))", re.M)
_IMPORT = re.compile(r"(import|from|use) |.*\brequire\(")


@dataclass(frozen=True, slots=True)
class Ruling:
    """The gate's answer. With no `refusal`, the task lands."""

    proof: Proof = "claimed"
    check: str = ""  # the command on which the proof rests
    evidence: tuple[str, ...] = ()
    flags: tuple[str, ...] = ()
    review_note: str = ""
    refusal: str = ""  # a sentence with no full stop
    output: str = ""  # of the check that the refusal rests on
    is_final: bool = False  # another turn cannot mend it


@dataclass(frozen=True, slots=True)
class SortedWork:
    """A task's changes, by what they are to its check."""

    product: tuple[Change, ...]
    machinery: tuple[Change, ...]  # tests that were there, and the scripts and settings that the check runs through
    new_tests: tuple[Change, ...]
    named_tests: tuple[Change, ...]  # tests that were there and that the task names, which are also in `product`

    @property
    def tests(self) -> tuple[Change, ...]:
        return (*self.machinery, *self.new_tests)

    @property
    def rewritten_tests(self) -> list[str]:
        """The machinery to which more was done than to add a test."""
        return [change.path for change in self.machinery if not is_test(change.path) or _lost_lines(change)]

    @property
    def tests_rewritten_aside(self) -> list[str]:
        """Old tests that the task's check does not run, and that lost lines beside other work."""
        tests = [change for change in self.product if is_test(change.path)]
        if len(tests) == len(self.product):
            return []
        return [change.path for change in tests if change not in self.named_tests and _lost_lines(change)]

    @property
    def may_drop_tests(self) -> bool:
        """Tests may be taken out with the code that they test. They may never just be switched off."""
        removes = [any(map(_lost_lines, changes)) for changes in (self.product, self.machinery)]
        return bool(self.named_tests) or (all(removes) and all(is_test(change.path) for change in self.machinery))


def _lost_lines(change: Change) -> bool:
    before, after = (set(stripped_lines(text)) for text in both_texts(change))
    return any(not _IMPORT.match(line) for line in before - after)


def sort_work(changes: Sequence[Change], check: str, task: str, read: Callable[[str], str | None]) -> SortedWork:
    """`read` gives a file's text as the task found it."""
    own = set(check_files(check or "make test", task, changes, read))
    new_tests = [change for change in changes if change.path not in own and not change.before and is_test(change.path)]
    product = [change for change in changes if change.path not in own and change not in new_tests]
    named = [change for change in product if change.before and is_test(change.path) and asks_for(task, change.path)]
    return SortedWork(tuple(product), tuple(c for c in changes if c.path in own), tuple(new_tests), tuple(named))


def only_tests_changed(work: SortedWork, task: str, *, check_turned: bool) -> str:
    """The refusal, if nothing but tests and their settings changed and the task did not ask for that."""
    if not work.tests or sort_changes(work.product, task).work:
        return ""
    is_asked = _ASKS_FOR_TESTS.search(task) or any(c.path.rpartition("/")[2] in task for c in work.new_tests)
    # No word of a task makes it right to pass a check by changing that check.
    if is_asked and not (work.machinery and (check_turned or _ASKS_TO_PASS.search(task))):
        return ""
    return f"Only tests or their settings changed ({names(work.tests)}), and the task is not about those files"


def fewer_tests(before: CheckResult, now: CheckResult) -> str:
    if not (before.score and now.score):
        return ""
    ran_before, ran_now = (score.passed + score.failed for score in (before.score, now.score))
    if ran_now >= ran_before:
        return ""
    return f"`{now.command}` ran {ran_before} tests before, and runs only {ran_now} now"


def stopped_reporting(before: CheckResult, now: CheckResult) -> bool:
    """Whether a check that listed its tests now lists none, as when the code under test ends the runner early."""
    is_go_without_v = _GO_PASSED.search(now.output) and "=== RUN" not in before.output
    says_little_when_green = is_go_without_v or "left out …]" in now.output
    return bool(before.score and not now.score and not says_little_when_green)


def newly_failing(before: CheckResult, now: CheckResult) -> tuple[str, ...]:
    """The tests that fail now and did not before. If the check itself turned red with no names, its command."""
    if now.passed or now.timed_out or now.denied or before.timed_out:
        return ()
    old, new = (result.score.failures if result.score else () for result in (before, now))
    if before.passed:
        return new or (now.command,)
    if before.score and before.score.passed and not _passes_any(now):
        return new or (now.command,)
    return tuple(name for name in new if name not in old) if old else ()


def _passes_any(result: CheckResult) -> bool:
    return bool(result.score and result.score.passed)


def read_review(reply: str) -> tuple[bool, str] | None:
    """Whether the reviewer finds the work complete, and what is missing. None if the answer is neither."""
    answers = _ANSWER.findall(without_reasoning(reply))
    missing = [
        what.strip() for _, what in answers if what.strip(" .*_`").lower() not in ("", "none", "nothing", "what")
    ]
    if missing:
        return False, missing[-1]
    return (True, "") if any(complete for complete, _ in answers) else None


def names(changes: Sequence[Change]) -> str:
    return some([change.path for change in changes])
