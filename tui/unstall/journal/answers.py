"""Carries out the person's answer to a parked task, which may allow the hosts that the task asked for."""

from collections.abc import Callable

from unstall.errors import UnstallError
from unstall.host import Host
from unstall.host_question import asked_hosts, says_yes
from unstall.journal.folder import StateFolder, replace_file
from unstall.tasks import TaskList, answer_task

EditTaskFile = Callable[[Callable[[str], str]], object]


def take_answer(tasks: TaskList, edit: EditTaskFile, folder: StateFolder, task_text: str, answer: str) -> str:
    """Returns what became of the hosts, if the task asked for any. Others that waited for those hosts go on too."""
    asked = {task.text: asked_hosts(task.note) for task in tasks.waiting}
    if not (hosts := asked.get(task_text)):
        edit(lambda source: answer_task(source, task_text, answer))
        return ""
    listed = ", ".join(hosts)
    if not says_yes(answer):
        edit(lambda source: answer_task(source, task_text, f"{listed} stays closed. {answer}"))
        return f"Not allowed: {listed}. Only a plain yes allows a host."
    allow_hosts(folder, hosts)

    def reopen_all(source: str) -> str:
        for text in (text for text, needed in asked.items() if needed and set(needed) <= set(hosts)):
            source = answer_task(source, text, f"Commands can now reach {listed}. {answer}")
        return source

    edit(reopen_all)
    return f"Allowed: {listed}"


def allow_hosts(folder: StateFolder, names: list[str]) -> None:
    try:
        hosts = [Host.parse(name) for name in names]
    except ValueError as error:
        raise UnstallError(f"The question has been changed: {error}. Answer no, and it is asked afresh.") from error
    folder.create()
    lines = folder.allowed_hosts.read_bytes().split() if folder.allowed_hosts.exists() else []
    lines += [str(host).encode() for host in hosts]
    replace_file(folder.allowed_hosts, b"".join(line + b"\n" for line in dict.fromkeys(lines)))
