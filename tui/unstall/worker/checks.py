"""Runs checks, and asks git about commits. Both go through the shell, since the workspace controls what they run."""

import re
from collections.abc import Iterable
from dataclasses import replace

from unstall.judge import Checked, Evidence
from unstall.judge.changes import is_paperwork
from unstall.judge.report import read_report
from unstall.records import CheckResult
from unstall.worker.interrupts import Fatal
from unstall.worker.parts import Parts
from unstall.worker.state import TaskState

_OUTPUT_KEPT = 4_000
_MOST_REPOSITORIES = 20
_GIT_SECONDS = 30
_COMMIT = re.compile(r"[0-9a-f]{40,64}")


async def _run(parts: Parts, command: str) -> CheckResult:
    parts.board.enter("checking", f"Running `{command}`.")
    result = await parts.shell.run(command, parts.layout.code_folder, parts.settings.command_seconds)
    output = result.output + ("\nThe check ran out of time (`command_seconds`)." if result.timed_out else "")
    passed = result.exit_code == 0 and not result.timed_out
    return CheckResult(command, passed, parts.recorder.clean(output, _OUTPUT_KEPT), "" if passed else result.denied)


async def _run_project_check(parts: Parts) -> CheckResult:
    result = await _run(parts, parts.settings.check)
    if result.denied:
        raise Fatal(f"The sandbox stopped the project's check `{result.command}`: {result.denied}")
    return result


async def run_first(parts: Parts, check: str, state: TaskState) -> str:
    """Runs each check that has not yet run on this task. Returns why the sandbox stopped the task's, if it did."""
    project = parts.settings.check
    if project and project != check and project not in state.passed_at_start:
        state.passed_at_start[project] = (await _run_project_check(parts)).passed
    if check and check not in state.passed_at_start:
        result = await _run(parts, check)
        if result.denied:
            return f"The sandbox stopped the check `{check}`: {result.denied}"
        state.passed_at_start[check], state.last_check = result.passed, result
    return ""


async def run_after(parts: Parts, evidence: Evidence, state: TaskState) -> Evidence:
    """The evidence with the results of whichever checks could change the verdict."""
    claim = evidence.ticked or read_report(evidence.reply).claim
    changed = any(change.role == "work" for change in evidence.changes)
    commands = any(action.kind in ("shell", "other") for action in evidence.actions)
    if not (claim or changed or state.unchecked or (state.memory.state and commands)):
        return evidence
    check = project = None
    if command := evidence.check_command:
        state.last_check = await _run(parts, command)
        check = Checked(state.passed_at_start.get(command), state.last_check)
    could_finish = check.now.passed and (claim or not check.passed_at_start) if check else claim
    if could_finish and parts.settings.check != command and state.passed_at_start.get(parts.settings.check):
        project = Checked(True, await _run_project_check(parts))
        state.last_check = check.now if check and project.now.passed else project.now
    committed = await _committed(parts, state, evidence.task) if claim and not (changed or state.memory.state) else ()
    return replace(evidence, check=check, project_check=project, committed=committed, unchecked=state.unchecked)


async def heads(parts: Parts) -> dict[str, str]:
    """The commit that each repository is on: empty before its first."""
    layout = parts.layout
    tops = (layout.name(f) for f in layout.folders if any((above / ".git").exists() for above in (f, *f.parents)))
    # A name that is not text cannot be saved.
    names = list(filter(str.isprintable, dict.fromkeys((*tops, *parts.tree.repositories))))[:_MOST_REPOSITORIES]
    return {name: "".join(_COMMIT.findall(await _git(parts, name, "rev-parse -q --verify HEAD"))[:1]) for name in names}


async def _committed(parts: Parts, state: TaskState, task: str) -> tuple[str, ...]:
    paths: list[str] = []
    for name, head in (await heads(parts)).items():
        start = (state.heads or {}).get(name, "")
        if head and head != start:
            span = f"{start}..{head}" if start else head
            listed = await _git(parts, name, f"log --relative --name-only --no-renames --format= -n 50 -z {span}")
            paths += [parts.layout.name(f"{name}/{path.strip()}") for path in listed.split("\0") if path.strip()]
    return tuple(_work_files(parts, paths, task))


def _work_files(parts: Parts, paths: Iterable[str], task: str) -> Iterable[str]:
    layout = parts.layout
    return (p for p in paths if layout.role(p, task) == "work" and not (is_paperwork(p, task) or layout.is_ignored(p)))


async def _git(parts: Parts, folder: str, arguments: str) -> str:
    result = await parts.shell.run(f"git {arguments} 2>/dev/null", parts.layout.root / folder, _GIT_SECONDS)
    return result.output if result.exit_code == 0 else ""
