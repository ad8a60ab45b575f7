"""What the model remembers, and how that is kept within its window."""

import json
from dataclasses import dataclass, field
from typing import Any

from rapidfuzz.distance import Indel

from unstall.text import clip, count

Json = dict[str, Any]

NOT_RUN = "Not run: the turn ended first."
_REMOVED = "[Removed to save room.]"
_REPEATED = "[The same as when you last made this call.]"
_SHORT_OUTPUT = 300  # characters: less is not worth masking
_MOST_OUTPUT = 100_000  # characters of output that stay in sight, however large the window
_RECENT_STEPS = 3
_SHORTEST_CLIP = 1500  # characters


@dataclass(slots=True)
class Call:
    id: str
    name: str
    arguments: str
    result: str = NOT_RUN  # never missing, so the conversation is valid wherever a turn is cut
    in_full: str = ""  # the result, if `result` points back to an earlier one for all or part of it
    news: str = ""  # the end of the result that the worker added: how the check stands

    def add_news(self, text: str) -> None:
        self.news = f"\n{text}"
        self.result += self.news
        if self.in_full:
            self.in_full += self.news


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

    @property
    def maskable_size(self) -> int:
        outputs = (self.feedback, *(call.result for call in self.calls))
        return sum(len(output) for output in outputs if len(output) > _SHORT_OUTPUT)

    def mask(self, keeps_news_of: Call | None) -> None:
        self.feedback = _masked(self.feedback)
        for call in self.calls:
            news = call.news if call is keeps_news_of else ""
            call.result = _masked(call.result.removesuffix(news)) + news


def _without_repeated_lines(output: str, earlier: str) -> str:
    """Of a long run of lines that is the same in both, only the first and the last stay."""
    lines = output.split("\n")
    for run in reversed(Indel.editops(earlier.split("\n"), lines).as_matching_blocks()):
        middle = slice(run.b + 1, run.b + run.size - 1)
        if run.size > 2 and len("\n".join(lines[middle])) > _SHORT_OUTPUT:
            lines[middle] = [f"[{count(run.size - 2, 'line')} as when you last ran this]"]
    return "\n".join(lines)


def _masked(output: str) -> str:
    return _REMOVED if len(output) > _SHORT_OUTPUT else output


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
        # Some chat templates refuse two user's messages in a row.
        if self.turns and (last := self.turns[-1].steps[-1]).feedback:
            prompt, last.feedback = f"{last.feedback}\n\n{prompt}", ""
        self.turns.append(Exchange(prompt))
        return self.turns[-1]

    @property
    def _steps(self) -> list[Step]:
        return [step for turn in self.turns for step in turn.steps]

    def shorten_if_repeated(self, call: Call) -> None:
        """Output that is still in sight is not sent a second time."""
        calls = [each for step in self._steps for each in step.calls if each is not call and each.result != NOT_RUN]
        last = next((each for each in calls[::-1] if (each.name, each.arguments) == (call.name, call.arguments)), None)
        if not last or len(call.result) <= _SHORT_OUTPUT:
            return
        earlier = last.in_full or last.result
        if call.result == earlier:
            call.in_full, call.result = call.result, _REPEATED
        elif call.name == "shell":  # a file that is read again is wanted whole, to be edited
            call.in_full, call.result = call.result, _without_repeated_lines(call.result, earlier)

    def _spell_out_repeats(self) -> None:
        """Comes before any cut, which could take away what they point back to."""
        for call in (call for step in self._steps for call in step.calls if call.in_full):
            call.result, call.in_full = call.in_full, ""

    def mask_old_output(self, window: int) -> None:
        """Masks the output of all but the last steps, once it fills about a third of `window`, which is in tokens.

        It is done in large steps, since each one costs the server's cache of all that follows the first mask.
        """
        limit = min(window, _MOST_OUTPUT)
        old = self._steps[:-_RECENT_STEPS]
        if sum(step.maskable_size for step in old) <= limit:
            return
        self._spell_out_repeats()
        # The worker sends a failure once, and from then on only says that it is unchanged.
        failures = [call for step in self._steps for call in step.calls if "\n" in call.news.strip()]
        for step in old:
            step.mask(keeps_news_of=failures[-1] if failures else None)

    def fit(self, room: int) -> None:
        """Cuts it to half of `room` once it outgrows that: each cut costs the server's prompt cache, so they are rare.

        Old turns go first, then this turn's old results, then its old steps. The prompt and the last step stay.
        """
        if self.size <= room:
            return
        self._spell_out_repeats()
        size = self.size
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
        for step in turn.steps:
            step.feedback = self._squeezed(step.feedback, room)
        turn.prompt = self._squeezed(turn.prompt, room)

    def _squeezed(self, text: str, room: int) -> str:
        excess = self.size - room
        if excess <= 0:
            return text
        # The margin is for the line that `clip` adds.
        return min(text, clip(text, max(len(text) - excess - 50, _SHORTEST_CLIP)), key=len)
