"""The two jobs, and the scripted model that does them."""

import re
from collections.abc import Callable
from dataclasses import dataclass

from benchmarks.scripted.project import LAST_LINE, NEW_FUNCTION, NOUNS, RIGHT_LINE, WRONG_LINE, project_files
from unstall.demo.script import Answer, Call, Request

_PYTEST_SUMMARY = re.compile(r"\d+ (passed|failed)|\bpasses\b")


@dataclass(frozen=True, slots=True)
class Step:
    """One response. The model leaves it out if the request already holds what it would find."""

    answer: Answer
    is_needless: Callable[[Request], bool] = lambda request: False


@dataclass(frozen=True, slots=True)
class ScriptedTask:
    text: str
    check: str
    steps: list[Step]


@dataclass(frozen=True, slots=True)
class Job:
    title: str
    files: dict[str, str]
    tasks: list[ScriptedTask]

    @property
    def task_file(self) -> str:
        return "".join(f"- [ ] {task.text}\n  - CHECK: {task.check}\n" for task in self.tasks)

    def answer(self, request: Request) -> Answer:
        """The next step of the last task that the request names. A prompt may also name the tasks before it."""
        prompts = "\n".join([request.prompt, *(message.text for message in request.earlier if message.role == "user")])
        steps = next((task.steps for task in reversed(self.tasks) if task.text in prompts), [])
        while steps and steps[0].is_needless(request):
            steps.pop(0)
        return steps.pop(0).answer if steps else Answer("DONE")


def debugging() -> Job:
    """Thirty turns: for each of ten bugs, one to read, one to experiment, and one to fix it."""
    files, check = project_files(with_bugs=True), "python -m pytest"
    steps = [_list_files()]
    for noun in NOUNS:
        module, tests = f"shop/{noun}s.py", f"tests/test_{noun}s.py"
        experiment = f"from shop.{noun}s import *; print(total([parse('{noun}, 2024-03-02, 3, cancelled')]))"
        steps += [
            _read(tests, files),
            _read(module, files),
            _reply(f"The total in {module} is too high. I suspect the cancelled {noun}s."),
            _call("shell", command=f'python -c "{experiment}"'),
            _reply(f"A cancelled {noun} is counted, so the fault is in total and not in parse."),
            _call("edit_file", path=module, old=WRONG_LINE, new=RIGHT_LINE),
            _run_check(check),
            _reply("All tests pass.\nDONE" if noun == NOUNS[-1] else f"Fixed {module}. Other modules still fail."),
        ]
    return Job("A debugging task of 30 turns", files, [ScriptedTask("Find out why the totals are wrong", check, steps)])


def backlog() -> Job:
    """Nine tasks of one turn: each adds a function to the module that it names."""
    files = project_files(with_bugs=False, unfinished=NOUNS[:9])
    tasks = []
    for noun in NOUNS[:9]:
        module, tests = f"shop/{noun}s.py", f"tests/test_{noun}s.py"
        check = f"python -m pytest {tests}"
        steps = [
            _list_files(),
            _read(module, files),
            _read(tests, files),
            _call("edit_file", path=module, old=LAST_LINE, new=LAST_LINE + NEW_FUNCTION),
            _run_check(check),
            _reply(f"Added largest() to {module}.\nDONE"),
        ]
        tasks.append(ScriptedTask(f"Add largest() to {module}", check, steps))
    return Job("A backlog of nine tasks", files, tasks)


def _reply(text: str) -> Step:
    return Step(Answer(text))


def _call(name: str, **arguments: str) -> Step:
    return Step(Answer(calls=(Call(name, arguments),)))


def _list_files() -> Step:
    """Needless once the model has been told what is in shop/, beyond the one module that a task names."""
    return Step(_call("list_files", path=".").answer, lambda request: f"{NOUNS[-1]}s.py" in _everything(request))


def _read(path: str, files: dict[str, str]) -> Step:
    return Step(_call("read_file", path=path).answer, lambda request: files[path].strip() in _everything(request))


def _run_check(check: str) -> Step:
    """Needless if the edit's result came with the check's."""

    def was_run(request: Request) -> bool:
        return bool(request.results and _PYTEST_SUMMARY.search(request.results[-1]))

    return Step(_call("shell", command=check).answer, was_run)


def _everything(request: Request) -> str:
    return "\n".join([request.instructions, request.prompt, *(m.text for m in request.earlier + request.since)])
