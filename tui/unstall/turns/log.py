"""What an agent did and said in one turn."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from unstall.agents.base import Event, Notice, Reply, Spent, Started
from unstall.judge import Evidence
from unstall.prices import priced
from unstall.records import Action, Change, Edit, Usage
from unstall.text import clip

CALLS_KEPT = 400  # of a longer turn, the first half and the last half
_TEXT_KEPT = 50_000
_OUTPUT_KEPT = 20_000


class TurnLog:
    def __init__(self, began: float, mask: Callable[[str], str], name: Callable[[str], str]) -> None:
        """`mask` hides secrets. `name` gives a path as the turn's changes name it."""
        self.actions: list[Action] = []
        self.running: list[Action] = []
        self.calls = 0
        self.reply = ""
        self.has_last_word = False  # no call came after the reply
        self.usage = Usage()
        self.notices: list[str] = []
        self.calls_hidden = False
        self._last_event_at = began
        self._mask = mask
        self._name = name

    def take(self, event: Event, now: float) -> Action | None:
        """Returns the call that began or ended with this event, with its times set and its files named."""
        match event:
            case Started(action):
                self.has_last_word = False
                if action.edits or not action.started:
                    action = replace(action, edits=self._named_edits(action), started=action.started or now)
                self.running.append(action)
                return action
            case Action():
                return self._finish(event, now)
            case Reply(text):
                self.reply, self.has_last_word = clip(self._mask(text), _TEXT_KEPT), True
            case Spent(usage, model):
                self.usage += priced(usage, model)
            case Notice(text, calls_hidden):
                if text and text not in self.notices:
                    self.notices.append(text)
                self.calls_hidden |= calls_hidden
        return None

    def _named_edits(self, action: Action) -> tuple[Edit, ...]:
        if not action.edits:
            return ()
        return tuple(replace(edit, path=self._name(edit.path)) for edit in action.edits if "\0" not in edit.path)

    def _finish(self, action: Action, now: float) -> Action:
        begun = self._take_from_running(action) if self.running else None
        action = Action(
            action.kind,
            action.tool,
            target=clip(self._mask(action.target), _TEXT_KEPT),
            output=clip(self._mask(action.output), _OUTPUT_KEPT),
            ok=action.ok,
            edits=self._named_edits(action),
            denied=self._mask(action.denied),
            started=action.started or (begun.started if begun else self._last_event_at),
            ended=action.ended or now,
        )
        self._last_event_at, self.has_last_word = action.ended, False
        self.calls += 1
        self.actions.append(action)
        if len(self.actions) > CALLS_KEPT:
            del self.actions[CALLS_KEPT // 2]
        return action

    def _take_from_running(self, action: Action) -> Action | None:
        # An agent may word a call differently once it has ended.
        begun = next((each for each in self.running if each.target == action.target), None)
        begun = begun or next((each for each in self.running if each.tool == action.tool), None)
        if begun:
            self.running.remove(begun)
        return begun

    def evidence(
        self, turn: int, task: str, changes: Sequence[Change], is_control: Callable[[str], bool], error: str = ""
    ) -> Evidence:
        return Evidence(
            turn,
            task,
            self.reply,
            tuple(self.actions),
            tuple(changes),
            is_control=is_control,
            calls_hidden=self.calls_hidden,
            error=self._mask(error),
        )
