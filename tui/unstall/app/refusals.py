"""Why a key cannot act just now."""

from unstall.app.keys import GROUPS
from unstall.app.view import View
from unstall.records import TaskRecord

STEERING = frozenset(action.name for group in ("Steer", "Answer") for action in GROUPS[group])
_WHILE_WATCHING = {"force", "pause", "resume", "stop", "wrong", "edit"}
_WITHOUT_WORKER = {"resume", "edit", "plan", "answer", "allow", "deny", "keep", "rollback"}


def refusal(name: str, view: View) -> str:
    """One sentence, or "" if the action can go ahead."""
    if name == "detach" and view.temporary:
        return "This workspace is temporary, so there is nothing to come back to."
    if name not in STEERING:
        return ""
    if view.read_only:
        return "This monitor is read-only."
    if view.status.watching and name not in _WHILE_WATCHING:
        return "This agent runs by itself, and is only watched."
    if view.status.state == "starting" and not view.alive and name != "edit":
        return "The worker is still starting."
    if not view.alive and name not in _WITHOUT_WORKER:
        return "No worker is running."
    return _nothing_to_act_on(name, view)


def review_refusal(name: str, record: TaskRecord | None, view: View) -> str:
    """The same for an action of the review, on that task."""
    if view.read_only:
        return "This monitor is read-only."
    if record is None:
        return "Select a task in the review first."
    if record.outcome == "parked":
        if name == "undo_task":
            return "" if record.shelved or record.holding else "None of its work is shelved or held."
        return "This task is not finished. Answer it, and it goes on."
    if record.outcome not in ("landed", "handed_over"):
        return "This task is not finished."
    return "You have accepted this task already." if name == "accept" and record.accepted else ""


def _nothing_to_act_on(name: str, view: View) -> str:
    status = view.status
    match name:
        case "resume" if view.alive and status.state != "paused":
            return "The worker is not paused."
        case "force" | "beat" if status.state == "limit":
            return "A limit is reached. Raise it in the settings, and work goes on within a minute."
        case "force" | "beat" if status.half_done:
            return "Half-done work is held: keep it or roll it back first."
        case "force" | "beat" | "skip" if not view.task and not status.watching:
            return "No task is ready."
        case "beat" if view.running:
            return "A turn is already running."
        case "interrupt" if not view.running:
            return "No turn is running."
        case "edit" if view.tasks is None and not view.task_problem:
            return "There is no task file."
        case "plan" if view.task or view.running:
            return "There is still a task to do. `unstall plan GOAL` adds more."
        case "wrong" if not view.last_ended:
            return "No turn has a verdict yet."
        case "answer" if not view.waiting:
            return "No task waits for you."
        case "allow" | "deny" if not status.permission and not view.asking_for_hosts:
            return "The agent is not asking for anything."
        case "keep" | "rollback" if not status.half_done:
            return "No half-done work is held."
        case "undo" if not status.can_undo:
            return "No lines were put back."
    return ""
