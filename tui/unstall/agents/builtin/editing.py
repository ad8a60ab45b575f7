"""Reads and changes text files. The model sees them with their secrets masked, and edits that same text."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from unstall.agents.builtin.disk import Disk, Refused
from unstall.agents.builtin.edits import BadEdit
from unstall.agents.builtin.edits.lines import split
from unstall.agents.builtin.edits.matching import replace_once
from unstall.agents.builtin.edits.merging import merge_block
from unstall.agents.builtin.edits.patches import added_text, apply_hunks, read_patch
from unstall.agents.builtin.edits.syntax import new_syntax_error
from unstall.agents.builtin.seen import SeenFiles
from unstall.agents.builtin.text_file import TextFile
from unstall.masking import Masker
from unstall.records import Edit
from unstall.text import clip

# What stands for the rest of a file that was too long to show.
_GAP = re.compile(r"^\[(… \d+ characters left out …|More follows: read it with line=\d+\.)\]$", re.MULTILINE)


@dataclass(frozen=True, slots=True)
class Edited:
    edits: tuple[Edit, ...]
    told: str


@dataclass(frozen=True, slots=True)
class _OpenFile:
    path: Path
    data: bytes | None  # None: there is no such file
    file: TextFile
    text: str  # masked


class Editor:
    def __init__(self, disk: Disk, masker: Masker) -> None:
        self._disk = disk
        self._masker = masker
        self.seen = SeenFiles(disk)

    def text_of(self, path: Path) -> str:
        """Empty if there is no such file."""
        return self._open(path, must_exist=False).text

    def note_named(self, path: Path, prompt: str) -> None:
        """A prompt that only names a file does not bring the model up to date with it."""
        opened = self._open(path, must_exist=False)
        if path not in self.seen.paths or (opened.text.strip() and opened.text.strip() in prompt):
            self.seen.note(path, opened.data)

    def read(self, path: Path, first: int, limit: int) -> str:
        opened = self._open(path)
        self.seen.note(path, opened.data)
        return page(opened.text, first, limit)

    def write(self, path: Path, content: str) -> Edited:
        opened = self._open(path, must_exist=False)
        self._require_seen(opened)
        return self._save(opened, content, "Wrote")

    def replace(self, path: Path, old: str, new: str) -> Edited:
        opened = self._open(path)
        text = replace_once(opened.text, old.replace("\r\n", "\n"), new.replace("\r\n", "\n"))
        return Edited((Edit(self._disk.layout.name(path), old, new),), self._save(opened, text, "Edited").told)

    def merge(self, path: Path, block: str) -> Edited:
        opened = self._open(path, must_exist=False)
        self._require_seen(opened)
        merged = merge_block(path.name, opened.text, block)
        saved = self._save(opened, merged.text, "Wrote")
        left_out = f"\nLeft out as examples: {clip('; '.join(merged.left_out), 200)}" if merged.left_out else ""
        return Edited(saved.edits, saved.told + left_out)

    def apply_diff(self, path: Path, diff: str) -> Edited:
        opened = self._open(path, must_exist=False)
        return self._save(opened, apply_hunks(opened.text, split(diff)), "Edited")

    def apply_patch(self, patch: str, resolve: Callable[[str], Path]) -> Edited:
        """Nothing is written unless all of the patch fits."""
        texts: dict[Path, str | None] = {}  # None: to be deleted
        sources: dict[Path, _OpenFile] = {}  # for a moved file, the one that it was
        for part in read_patch(patch):
            path = resolve(part.path)
            opened = sources[path] = sources.get(path) or self._open(path, must_exist=part.verb != "Add")
            if (part.verb == "Delete" or part.moved_to) and self._disk.is_link(part.path):
                raise Refused(f"{part.path} is a link. Use the shell for it.")
            try:
                if part.verb == "Update":
                    texts[path] = apply_hunks(texts.get(path, opened.text) or "", part.lines)
                else:
                    self._require_seen(opened)
                    texts[path] = added_text(part.lines) if part.verb == "Add" else None
            except BadEdit as error:
                raise BadEdit(f"{part.path}: {error}") from error
            if part.moved_to and (target := resolve(part.moved_to)) != path:
                self._require_seen(self._open(target, must_exist=False))
                sources[target], texts[target], texts[path] = opened, texts[path], None
        kept = {path: text for path, text in texts.items() if text is not None}
        for path, text in kept.items():
            self._encoded(sources[path], text)
        results = [self._save(sources[path], text, "Edited", path) for path, text in kept.items()]
        results += [self._delete(path) for path in texts if path not in kept and sources[path].data is not None]
        return Edited(tuple(edit for each in results for edit in each.edits), "\n".join(each.told for each in results))

    def _open(self, path: Path, *, must_exist: bool = True) -> _OpenFile:
        data = self._disk.read(path) if must_exist else self._disk.read_if_there(path)
        file = TextFile(data or b"")
        if file.is_binary:
            raise Refused(f"{self._disk.shown(path)} is binary. Use the shell for it.")
        return _OpenFile(path, data, file, self._masker.mask_for_model(file.text))

    def _require_seen(self, opened: _OpenFile) -> None:
        if self.seen.is_stale(opened.path, opened.data):
            raise Refused(f"Someone changed {self._disk.shown(opened.path)} since you saw it. Read it again first.")

    def _encoded(self, opened: _OpenFile, text: str) -> bytes:
        if len(_GAP.findall(text)) > len(_GAP.findall(opened.text)):
            raise BadEdit("That holds a note of text that you were not shown. Change only the part that you have seen.")
        return opened.file.encode(self._masker.restore(text, opened.file.text))

    def _save(self, opened: _OpenFile, text: str, verb: str, new_path: Path | None = None) -> Edited:
        path, data = new_path or opened.path, self._encoded(opened, text)
        if path != opened.path:
            self._disk.write(path, data, moved_from=opened.path)
        elif data != opened.data:
            self._disk.write(path, data)
        # An edit to one part shows the model nothing of what someone else did to another.
        if not self.seen.is_stale(opened.path, opened.data):
            self.seen.note(path, data)
        told = f"{verb} {self._disk.shown(path)}."
        if error := new_syntax_error(path.name, opened.text, text):
            told += f"\nIt now has a syntax error: {error}"
        return Edited((Edit(self._disk.layout.name(path), None, text),), told)

    def _delete(self, path: Path) -> Edited:
        self._disk.delete(path)
        self.seen.note(path, None)
        return Edited((Edit(self._disk.layout.name(path), None, ""),), f"Deleted {self._disk.shown(path)}.")


def page(text: str, first: int, limit: int) -> str:
    """The lines from number `first` that fit in `limit` characters."""
    first = max(first, 1)
    pieces = text.split("\n", first - 1)
    if len(pieces) < first:
        raise Refused(f"The file ends before line {first}.")
    text = pieces[-1]
    if len(text) <= limit:
        return text
    # A line that is too long for one page loses its middle.
    lines = text[: text.rfind("\n", 0, limit) + 1] or clip(text.partition("\n")[0], limit) + "\n"
    shown = max(text.count("\n", 0, limit), 1)
    return lines + (f"[More follows: read it with line={first + shown}.]" if "\n" in text.rstrip("\n") else "")
