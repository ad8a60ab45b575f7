"""Finds out whether a model handles tool calls well, and remembers that for each model and server."""

import hashlib
import logging
from collections.abc import Callable
from enum import IntEnum
from pathlib import Path

from unstall.journal.folder import replace_file, state_home

log = logging.getLogger(__name__)

_GIVEN_UP = -2  # the trust at which a model gets its edits as text
_MOST_TRUST = 20
_SMALL_MODEL = 4e9  # parameters


class Sign(IntEnum):
    """What a response adds to the trust in a model's calls. One that has called well can afford to slip."""

    CALLED = 2  # once a turn
    CALLED_WHEN_FORCED = 1
    SLIPPED = -1  # a malformed or doubled call, none where one was required, or code that it wrote out before its call
    WROTE_CODE_INSTEAD = -2


class Habits:
    """`setting` is the user's `edits`, which outranks all that is found out."""

    def __init__(self, server: str, setting: str, parameters_of: Callable[[str], float | None]) -> None:
        self._server = server
        self._setting = setting
        self._parameters_of = parameters_of
        self._trust: dict[str, int] = {}
        self._loaded: set[str] = set()

    def edits_as_text(self, model: str) -> bool:
        if self._setting != "auto":
            return self._setting == "text"
        if model not in self._loaded:
            self._load(model)
        return self.is_small(model) or self._trust.get(model, 0) <= _GIVEN_UP

    def is_small(self, model: str) -> bool:
        """A small model gets only small tasks done, and describing the tools would cost more than such a task."""
        parameters = self._parameters_of(model)
        return parameters is not None and parameters < _SMALL_MODEL

    def observe(self, model: str, sign: Sign) -> None:
        if self._setting == "auto":
            self._load(model)
            before = self._trust.get(model, 0)
            if (trust := min(max(before + sign, _GIVEN_UP), _MOST_TRUST)) != before:
                self._remember(model, trust)

    def settle(self, model: str, *, edits_as_text: bool) -> None:
        """Puts the result of a trial in place of all that was known."""
        self._remember(model, _GIVEN_UP if edits_as_text else Sign.CALLED)

    def reload(self) -> None:
        """Takes in what another worker or `doctor` has found out."""
        self._loaded.clear()

    def _load(self, model: str) -> None:
        self._loaded.add(model)
        try:
            self._trust[model] = int(self._file(model).read_text(errors="replace").partition("\n")[0])
        except FileNotFoundError:
            pass
        except (OSError, ValueError) as error:
            log.warning("What was known of %s cannot be read, and is found out again: %s", model, error)

    def _remember(self, model: str, trust: int) -> None:
        self._trust[model] = trust
        path = self._file(model)
        try:
            state_home().mkdir(mode=0o700, parents=True, exist_ok=True)
            path.parent.mkdir(exist_ok=True)
            replace_file(path, f"{trust:d}\n{model} at {self._server}\n".encode(errors="replace"))
        except OSError as error:
            log.warning("What is known of %s cannot be saved: %s", model, error)

    def _file(self, model: str) -> Path:
        digest = hashlib.sha256(f"{self._server}\n{model}".encode(errors="replace")).hexdigest()
        return state_home() / "tool-calls" / digest[:16]
