"""What the model remembers, and how that is kept within its window."""

import json
from dataclasses import dataclass, field
from typing import Any

from unstall.text import clip

Json = dict[str, Any]

NOT_RUN = "Not run: the turn ended first."
_REMOVED = "[Removed to save room.]"
_SHORTEST_CLIP = 1500  # characters


@dataclass(slots=True)
class Call:
    id: str
    name: str
    arguments: str
    result: str = NOT_RUN  # never missing, so the conversation is valid wherever a turn is cut


@dataclass(slots=True)
class Step:
    """One response, with the results of its calls."""

    model: str
    items: list[Json]  # as the API replays them
    calls: list[Call]
    feedback: str = ""  # follows as a user's message: the results, for a model that has no tools
    _items_size: int = field(init=False)

    def __post_init__(self) -> None:
        self._items_size = len(json.dumps(self.items))

    @property
    def size(self) -> int:
        return self._items_size + len(self.feedback) + sum(len(call.result) + 60 for call in self.calls)


@dataclass(slots=True)
class Exchange:
    """One turn: its prompt, and the responses to it."""

    prompt: str
    steps: list[Step] = field(default_factory=list)

    @property
    def size(self) -> int:
        return len(self.prompt) + sum(step.size for step in self.steps)


class Conversation:
    """Sizes are in characters."""

    def __init__(self) -> None:
        self.turns: list[Exchange] = []

    @property
    def size(self) -> int:
        return sum(turn.size for turn in self.turns)

    @property
    def has_answers(self) -> bool:
        return any(turn.steps for turn in self.turns)

    def begin(self, prompt: str) -> Exchange:
        if self.turns and not self.turns[-1].steps:
            self.turns.pop()  # so that prompts do not pile up during an outage
        self.turns.append(Exchange(prompt))
        return self.turns[-1]

    def fit(self, room: int) -> None:
        """Cuts it to half of `room` once it outgrows that: each cut costs the server's prompt cache, so they are rare.

        Old turns go first, then this turn's old results, then its old steps. The prompt and the last step stay.
        """
        size = self.size
        if size <= room:
            return
        while len(self.turns) > 1 and size > room // 2:
            size -= self.turns.pop(0).size
        turn = self.turns[-1]
        if size <= room:
            return
        for call in (call for step in turn.steps[:-1] for call in step.calls):
            if size > room // 2 and len(call.result) > len(_REMOVED):
                size -= len(call.result) - len(_REMOVED)
                call.result = _REMOVED
        while len(turn.steps) > 1 and size > room // 2:
            size -= turn.steps.pop(0).size
        for call in (call for step in turn.steps for call in step.calls):
            call.result = self._squeezed(call.result, room)
        turn.prompt = self._squeezed(turn.prompt, room)

    def _squeezed(self, text: str, room: int) -> str:
        excess = self.size - room
        if excess <= 0:
            return text
        # The margin is for the line that `clip` adds.
        return min(text, clip(text, max(len(text) - excess - 50, _SHORTEST_CLIP)), key=len)
