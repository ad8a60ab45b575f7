"""The task file on disk."""

import os
import stat
from collections.abc import Callable
from functools import lru_cache
from pathlib import Path

from unstall.errors import UnstallError
from unstall.tasks.model import TaskList
from unstall.tasks.parsed_file import parse
from unstall.workspace.files import decode, draft_beside, encoding_of, read_up_to, write_atomically

LARGEST = 2_000_000  # bytes
_OTHER_NAMES = ("todo.md", "queue.md", "tasks/queue.md", "tasks/todo.md", "tasks/tasks.md")
_ATTEMPTS = 10
_decode = lru_cache(maxsize=1)(decode)  # A file is read many times between edits, and guessing its encoding is slow.

NOTHING_FOUND = """\
No task was found. Looked for a NEXT_AUTO key, `- [ ]` boxes, bullets under a heading such as "To do", and headings or
table rows with a status. Code fences and comments are skipped. This is enough:

    - [ ] Add slugify() to text.py
      - CHECK: python -m pytest

`unstall plan GOAL` drafts tasks for you, and `unstall import FILE` takes them from another tool."""


def find_task_file(root: Path, name: str = "") -> Path:
    """The file that is named, or TASKS.md, or the only file with another usual name. It need not exist."""
    if name:
        return Path(os.path.normpath(root / Path(name).expanduser()))
    paths = sorted([*root.glob("*.[mM][dD]"), *root.glob("[tT]asks/*.[mM][dD]")])
    names = {path: path.relative_to(root).as_posix().lower() for path in paths}
    found = [path for path in paths if names[path] == "tasks.md"][:1]
    found = found or [path for path in paths if names[path] in _OTHER_NAMES]
    if len(found) > 1:
        choices = " and ".join(str(path.relative_to(root)) for path in found)
        raise UnstallError(f"{root} has no TASKS.md, but has {choices}. Choose one with --tasks FILE.")
    return found[0] if found else root / "TASKS.md"


class TaskFile:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._last = TaskList()
        # A link that is here from the start is the person's. A later one could be the agent's way out of its sandbox.
        self._place = Path(os.path.realpath(path.parent), path.name)
        self._targets = (str(self._place), os.path.realpath(path))

    def text(self) -> str:
        return self.decoded(self.data())

    def read(self) -> TaskList:
        return self._parsed(self.text())

    def update(self, edit: Callable[[str], str]) -> TaskList:
        """Apply an edit to the text. If the file changes meanwhile, the edit is made again on the new text."""
        for _ in range(_ATTEMPTS):
            data = self.data()
            text = self.decoded(data)
            edited = edit(text)
            if len(edited.encode(errors="replace")) > LARGEST and len(edited) > len(text):
                raise UnstallError(f"{self.path} would grow to over {LARGEST // 10**6} MB, so it was not changed.")
            if edited == text or write_atomically(self.path, self._encoded(edited, text, data), replacing=data):
                return self._parsed(edited)
        raise UnstallError(f"{self.path} keeps changing, so it was not updated. Stop whatever else writes to it.")

    def extend(self, edit: Callable[[str], str]) -> TaskList:
        """As `update`, and a file that does not exist yet is made."""
        if not os.path.lexists(self.path):
            self.path.parent.mkdir(parents=True, exist_ok=True)
            self.path.write_text("# Tasks\n")
        return self.update(edit)

    def _parsed(self, text: str) -> TaskList:
        if text != self._last.source:
            self._last = parse(text)
        return self._last

    def restore(self, data: bytes) -> None:
        """Puts the file back in place of whatever is there, such as a planted link."""
        real = os.path.realpath(self.path)
        target = Path(real) if real in self._targets else self._place
        if Path(os.path.realpath(target.parent)) != target.parent:
            raise UnstallError(f"{target.parent} has become a link. Put the folder back.")
        draft = draft_beside(target)
        write_atomically(draft, data)
        draft.replace(target)

    def data(self) -> bytes:
        """Always from the disk: a time stamp cannot tell apart two edits in the same tick of the clock."""
        if (real := os.path.realpath(self.path)) not in self._targets:
            raise UnstallError(f"{self.path} has become a link to {real}. Remove it, or if it is yours, start again.")
        try:
            if not stat.S_ISREG(os.stat(real).st_mode):  # opening a pipe would wait for ever
                raise UnstallError(f"{self.path} is not a regular file. Name the task file with --tasks FILE.")
            with open(os.open(real, os.O_RDONLY | os.O_NOFOLLOW), "rb") as file:
                data = read_up_to(file, LARGEST + 1)
        except FileNotFoundError as error:
            raise UnstallError(
                f"There is no task file at {self.path}. Write one with `unstall init` or `unstall plan GOAL`, "
                "or name yours with --tasks."
            ) from error
        except OSError as error:
            raise UnstallError(f"Cannot read {self.path}: {error.strerror}. Mend the file or its rights.") from error
        if len(data) > LARGEST:
            raise UnstallError(f"{self.path} is over {LARGEST // 10**6} MB. Move finished tasks to another file.")
        return data

    def decoded(self, data: bytes) -> str:
        text = _decode(data)
        if "\0" in text:
            raise UnstallError(f"{self.path} is not a text file. Save it as Markdown in UTF-8.")
        return text

    def _encoded(self, edited: str, text: str, data: bytes) -> bytes:
        codec, mark = encoding_of(data)
        if mark + text.encode(codec, "replace") != data:
            raise UnstallError(f"{self.path} has bytes that are not valid {codec}. Save it as UTF-8.")
        return mark + edited.encode(codec, "xmlcharrefreplace")  # Markdown shows such a reference as the character
