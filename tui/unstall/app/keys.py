"""The registry of everything that a key can do. The key bar, the help, the palette and the manual all read it."""

from collections.abc import Mapping
from typing import NamedTuple

from textual.content import Content
from textual.events import Key
from textual.keys import Keys

from unstall.app.styled_text import ACCENT, MUTED, styled
from unstall.errors import UnstallError
from unstall.settings import config_file


class KeyAction(NamedTuple):
    name: str  # as the `keys` setting knows it
    keys: str
    label: str  # for the key bar
    help: str


GROUPS = {
    "Steer": (
        KeyAction("pause", "p", "pause", "Pause at once, or resume"),
        KeyAction("resume", "r", "resume", "Resume, or start a stopped worker"),
        KeyAction("force", "f", "force", "Force work on the task, in a fresh context"),
        KeyAction("beat", "b", "turn now", "Start the next turn now"),
        KeyAction("interrupt", "i", "interrupt", "Interrupt the running turn"),
        KeyAction("skip", "s", "skip", "Skip the task"),
        KeyAction("say", "m", "message", "Message the agent"),
        KeyAction("edit", "e", "edit tasks", "Edit the task file in $EDITOR"),
        KeyAction("plan", "P", "plan", "Have the agent draft tasks from a goal"),
        KeyAction("wrong", "w", "wrong", "Mark the selected verdict as wrong"),
        KeyAction("stop", "x", "stop", "Stop the worker, and stay here"),
    ),
    "Answer": (
        KeyAction("answer", "a", "answer", "Answer a task that waits for you"),
        KeyAction("allow", "y", "allow", "Allow what the agent asks to do"),
        KeyAction("deny", "n", "deny", "Deny what the agent asks to do"),
        KeyAction("keep", "c", "carry on", "Keep half-done work, and carry on"),
        KeyAction("rollback", "R", "roll back", "Roll half-done work back"),
        KeyAction("undo", "u", "undo", "Undo the lines put back in the task file"),
    ),
    "Review": (
        KeyAction("accept", "y", "accept", "In the review: accept the task, and go on"),
        KeyAction("send_back", "b", "send back", "In the review: send it back with a comment"),
        KeyAction("undo_task", "u", "undo", "In the review: take its work out"),
    ),
    "Look": (
        KeyAction("review", "v", "review", "Review the tasks that have ended"),
        KeyAction("open", "enter", "details", "Open the selected turn or task"),
        KeyAction("tasks", "t", "tasks", "List the tasks, with turns and cost"),
        KeyAction("filter", "/", "filter", "Filter the history"),
        KeyAction("next_stall", "]", "next stall", "Go to the next stall"),
        KeyAction("previous_stall", "[", "previous stall", "Go to the previous stall"),
        KeyAction("theme", "T", "theme", "Switch to the next theme"),
        KeyAction("palette", ": ctrl+p", "commands", "Find an action by name"),
        KeyAction("help", "? f1", "help", "Show every key"),
    ),
    "Move": (
        KeyAction("up", "up k", "up", "Up a line"),
        KeyAction("down", "down j", "down", "Down a line"),
        KeyAction("page_up", "pageup ctrl+u", "page up", "Up a page"),
        KeyAction("page_down", "pagedown ctrl+d space", "page down", "Down a page"),
        KeyAction("top", "home g", "top", "To the top"),
        KeyAction("bottom", "end G", "follow", "To the bottom, which follows new turns"),
        KeyAction("previous_turn", "left h", "older", "In a turn or task: the one before"),
        KeyAction("next_turn", "right l", "newer", "In a turn or task: the one after"),
        KeyAction("section", "tab", "section", "In a turn or task: the next section or file"),
        KeyAction("back", "escape", "back", "Back out, or clear the filter"),
    ),
    "Leave": (
        KeyAction("detach", "d", "detach", "Leave, and let the worker go on"),
        KeyAction("quit", "q ctrl+c", "quit", "Leave, and stop a worker started here"),
        KeyAction("suspend", "ctrl+z", "suspend", "Suspend to the shell; `fg` comes back"),
    ),
}
ACTIONS = {action.name: action for group in GROUPS.values() for action in group}
REVIEWING = tuple(action.name for action in GROUPS["Review"])
_KEY_NAMES = {key.value for key in Keys}
_SHOWN_AS = {"escape": "esc", "pageup": "pgup", "pagedown": "pgdn"}


class Keymap:
    """The registry's keys, with the `keys` setting on top. A key that the user takes is freed from its default.

    The review's keys act only on the review screen, where they come before any other action on the same key.
    """

    def __init__(self, remapped: Mapping[str, str]) -> None:
        self._general: dict[str, str] = {}  # from the key to the action's name
        self._review: dict[str, str] = {}
        for name, keys in remapped.items():
            if name not in ACTIONS:
                raise _bad(f"there is no action `{name}`. The actions are: {', '.join(ACTIONS)}")
            for key in keys.split():
                if len(key) > 1 and key not in _KEY_NAMES:
                    raise _bad(f"`{key}` is not a key. Write one character, or a name such as ctrl+f, f5 or space")
                if (owner := self._table(name).setdefault(key, name)) != name:
                    raise _bad(f"`{key}` is given to both `{owner}` and `{name}`. Change one of them")
        taken = set(self._general)
        for name, action in ACTIONS.items():
            for key in () if name in remapped else action.keys.split():
                if key not in taken:
                    self._table(name).setdefault(key, name)

    def _table(self, name: str) -> dict[str, str]:
        return self._review if name in REVIEWING else self._general

    def action(self, event: Key, *, in_review: bool = False) -> str | None:
        typed = event.character if event.is_printable and not event.key.startswith("alt+") else None
        names = self._general | self._review if in_review else self._general
        return names.get(typed or "") or names.get(event.key)

    def keys(self, name: str) -> list[str]:
        return [_SHOWN_AS.get(key, key) for key, owner in self._table(name).items() if owner == name]

    def key(self, name: str) -> str:
        """The key to name in a sentence. An action with none is still in the palette."""
        return next(iter(self.keys(name)), f":{name}")

    def hint(self, name: str, label: str = "") -> Content:
        return hint(self.key(name), label or ACTIONS[name].label)


def hint(key: str, label: str) -> Content:
    return styled(key, f"{ACCENT} bold") + styled(f" {label}", MUTED)


def _bad(problem: str) -> UnstallError:
    return UnstallError(f"{config_file()}, [keys]: {problem}.")
