"""A file as the model sees it, with plain line ends, and the way back to the file's own encoding, mark and ends."""

import re

from rapidfuzz.distance import Indel

from unstall.agents.builtin.edits import BadEdit
from unstall.workspace.files import encoding_of

_UNDECODED = re.compile("[\udc80-\udcff]")
_LINE = re.compile(r"[^\n]*\n|[^\n]+")


class TextFile:
    def __init__(self, data: bytes) -> None:
        self._codec, self._mark = encoding_of(data)
        body = data[len(self._mark) :]
        if body.decode(self._codec, "replace").encode(self._codec, "replace") != body:
            self._codec = "utf-8"  # bytes that are no UTF-8 then pass through untouched
        self._original = body.decode(self._codec, "surrogateescape")
        self.text = self._original.replace("\r\n", "\n")

    @property
    def is_binary(self) -> bool:
        return "\0" in self.text

    def encode(self, text: str) -> bytes:
        """The bytes of the file, with `text` in place of its own."""
        # The model is sent a question mark for each byte that could not be decoded, and may write that back.
        has_lost_bytes = len(_UNDECODED.findall(text)) < len(_UNDECODED.findall(self.text))
        if has_lost_bytes and ("\ufffd" in text or text.count("?") > self.text.count("?")):
            raise BadEdit("The file has bytes that cannot be shown, and this would lose them. Edit other lines only.")
        if self._mark and not self.text.startswith("\ufeff"):
            text = text.removeprefix("\ufeff")
        text = self._with_line_ends(text)
        try:
            return self._mark + text.encode(self._codec, "surrogateescape")
        except UnicodeEncodeError as error:
            character = ascii(error.object[error.start])
            raise BadEdit(f"The file is in {self._codec}, which has no {character}. Do without it.") from error

    def _with_line_ends(self, text: str) -> str:
        """New lines get the file's usual end, and each line that stays keeps its own."""
        windows_ends, ends = self._original.count("\r\n"), self._original.count("\n")
        if not windows_ends:
            return text
        new = _LINE.findall(text)
        lines = [re.sub("\r?\n", "\r\n", line) for line in new] if 2 * windows_ends > ends else new.copy()
        original = _LINE.findall(self._original)
        for run in Indel.editops(_LINE.findall(self.text), new).as_matching_blocks():
            lines[run.b : run.b + run.size] = original[run.a : run.a + run.size]
        return "".join(lines)
