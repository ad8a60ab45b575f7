"""Hides the values of secrets in text, and puts them back where a model writes a mask into a file."""

import math
import os
import re
import threading
import time
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from unstall.file_search import MOST_FOLDERS, read_small_file
from unstall.masking.recognising import Secret, forms_of, is_secret_file, secrets_in_environment, secrets_in_file
from unstall.masking.secret_files import SecretFiles
from unstall.workspace.files import write_atomically
from unstall.workspace.layout import Layout

MASK = "[secret]"

_NAMED_MASK = re.compile(r"\[secret:[\w.#-]+\]")
_CUT = re.compile(r"\n\[… \d+ \w+ left out …\]\n")  # where a long text was shortened
_SHORTEST_PART = 6
_MOST_SECRETS = 20_000
_FRESH_SECONDS = 1
_REST_FACTOR = 100  # so that following a large workspace takes a hundredth of the time at most


class MaskedValueError(ValueError):
    """Tells a model why a mask cannot be written."""


class Masker:
    def __init__(self, *secrets: str) -> None:
        # Each text to hide, with its secret and its named mask. It is replaced and never changed, as threads read it.
        self._hidden: dict[str, tuple[Secret, str]] = {}
        self._uses_of_name: Counter[str] = Counter()
        self._learning = threading.RLock()
        self._layout: Layout | None = None
        self._files = SecretFiles((), 0)
        self._fresh_until = math.inf
        self._learn(form for secret in secrets for form in forms_of("setting", secret))

    @classmethod
    def from_environment(cls, *more: str) -> "Masker":
        """Hides the environment's secrets, and `more`, such as the `notify` URLs."""
        masker = cls(*more)
        masker._learn(secrets_in_environment())
        return masker

    @classmethod
    def for_workspace(cls, layout: Layout, *more: str, most_folders: int = MOST_FOLDERS) -> "Masker":
        """Hides the values in the workspace's secret files too, and follows those files as they change."""
        masker = cls.from_environment(*more)
        masker._layout, masker._files = layout, SecretFiles(layout.folders, most_folders)
        masker.refresh()
        return masker

    def refresh(self) -> None:
        """Reads the secret files that are new or have changed. A value that they no longer hold stays hidden.

        Masking does this now and then by itself. Call it after a command, which can write a secret and show it at once.
        """
        with self._learning:
            began, self._fresh_until = time.monotonic(), math.inf
            self._learn(self._files.changed_secrets())
            self._fresh_until = began + max(_FRESH_SECONDS, _REST_FACTOR * (time.monotonic() - began))

    def learn_file(self, name: str, text: str) -> None:
        """For an earlier version of a file, whose secrets may be in no file today."""
        path = Path(name)
        if is_secret_file(path.parent.name, path.name):
            self._learn(secrets_in_file(path.name, text))

    def mask(self, text: str) -> str:
        return self._replace(text, lambda _: MASK) if text else text

    def mask_for_model(self, text: str) -> str:
        """Each value gets a mask of its own, such as [secret:API_KEY], so that `restore` can tell them apart."""
        return self._replace(text, lambda named_mask: named_mask)

    def restore(self, text: str, before: str) -> str:
        """The text that a model wrote for a file, with the values back. `before` is what the file holds now.

        Only values that this file holds are put back, or a model could copy any secret to where it can be read.
        """
        restored = self._with_values(text, before)
        known = {named_mask for _, named_mask in self._hidden.values()}
        for named_mask in _NAMED_MASK.findall(restored):
            if named_mask in known and named_mask not in before:
                raise MaskedValueError(
                    f"{named_mask} stands for a secret that this file does not hold, so nothing was written. "
                    "Have the code load it from its file or the environment, or copy it with a shell command."
                )
        return restored

    @contextmanager
    def restoring(self, command: str) -> Iterator[None]:
        """Wraps a shell command. If it writes masks over a file's secrets, as a here-document can, they go back."""
        if not self._layout or "[secret" not in command:
            yield
            return
        layout = self._layout
        paths = {*self._files.paths, *(layout.root / name for name in layout.named_in(command))}
        texts = {path: os.fsdecode(read_small_file(path)) for path in paths}
        try:
            yield
        finally:
            for path, before in texts.items():
                written = read_small_file(path)
                restored = os.fsencode(self._with_values(os.fsdecode(written), before))
                if restored != written and layout.contains(path):
                    write_atomically(path, restored, replacing=written)

    def _learn(self, secrets: Iterable[Secret]) -> None:
        with self._learning:
            hidden = dict(self._hidden)
            for secret in secrets:
                if (text := secret.after + secret.value) not in hidden and not _is_mask(secret.value):
                    hidden[text] = secret, self._new_mask(secret.name)
            self._hidden = dict(list(hidden.items())[-_MOST_SECRETS:]) if len(hidden) > _MOST_SECRETS else hidden

    def _new_mask(self, name: str) -> str:
        name = re.sub(r"[^\w.-]", "_", name)
        self._uses_of_name[name] += 1
        uses = self._uses_of_name[name]
        return f"[secret:{name}]" if uses == 1 else f"[secret:{name}#{uses}]"

    def _replace(self, text: str, mask_for: Callable[[str], str]) -> str:
        if time.monotonic() > self._fresh_until:
            self.refresh()
        hidden = self._hidden
        present = [form for form in hidden if form in text]

        def masked(match: re.Match[str]) -> str:
            if match[0] not in hidden:  # a mask that is there already
                return match[0]
            secret, named_mask = hidden[match[0]]
            return secret.after + mask_for(named_mask)

        if present:
            present.sort(key=len, reverse=True)  # one may hold another
            text = re.sub("|".join([_NAMED_MASK.pattern, *map(re.escape, present)]), masked, text)
        return _without_cut_secrets(text, hidden) if "…" in text else text

    def _with_values(self, text: str, before: str) -> str:
        if "[secret" not in text:
            return text
        held = {named_mask: secret.value for form, (secret, named_mask) in self._hidden.items() if form in before}
        return _NAMED_MASK.sub(lambda match: held.get(match[0], match[0]), self._with_whole_lines(text, before))

    def _with_whole_lines(self, text: str, before: str) -> str:
        """A plain mask, as a check's output shows it, names no value. It can be placed if its line is unchanged."""
        if MASK not in text:
            return text
        originals: dict[str, list[str]] = {}
        for masked, line in zip(self.mask(before).splitlines(), before.splitlines(), strict=False):
            if MASK in masked:
                originals.setdefault(masked, []).append(line)

        def original(line: re.Match[str]) -> str:
            return originals[line[0]].pop(0) if originals.get(line[0]) else line[0]

        return re.sub(r"[^\r\n]+", original, text)


def _without_cut_secrets(text: str, secrets: Collection[str]) -> str:
    """Text may have been shortened before it was masked, right through a secret."""
    for cut in reversed(list(_CUT.finditer(text))):
        before, after = text[: cut.start()], text[cut.end() :]
        parts = [(secret, size) for secret in secrets for size in range(_SHORTEST_PART, min(len(secret), 200))]
        if size := max((size for secret, size in parts if before.endswith(secret[:size])), default=0):
            before = before[:-size] + MASK
        if size := max((size for secret, size in parts if after.startswith(secret[-size:])), default=0):
            after = MASK + after[size:]
        text = before + cut[0] + after
    return text


def _is_mask(value: str) -> bool:
    return MASK in value or bool(_NAMED_MASK.search(value))
