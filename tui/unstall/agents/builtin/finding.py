"""Listing and searching. Patterns run on RE2, whose time grows only with the length of the text."""

import logging
import os
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

import re2

from unstall.agents.builtin.disk import Disk, Refused
from unstall.agents.builtin.text_file import TextFile
from unstall.masking import Masker
from unstall.workspace.ignores import Ignores

log = logging.getLogger(__name__)

_SECONDS = 10
_LONGEST_LINE = 200
_UNFINISHED = "[There may be more: name a narrower path.]"

Allowed = Callable[[str], bool] | None


def list_files(disk: Disk, top: Path, work_only: Allowed, limit: int) -> str:
    paths = _walk(disk, top, work_only, time.monotonic() + _SECONDS)
    return _page((disk.shown(path) + ("/" if is_folder else "") for path, is_folder in paths), limit // 4)


def search(disk: Disk, masker: Masker, top: Path, text: str, work_only: Allowed, limit: int) -> str:
    """Finds `text` both as a pattern and as it stands, since `f(x)` is a valid pattern that does not match itself."""
    if not text:
        raise Refused("`text` is empty.")
    matches, wanted, deadline = _compiled(text), text.casefold(), time.monotonic() + _SECONDS

    def hits(path: Path) -> Iterator[str]:
        # Secrets are masked first, or a pattern could spell one out.
        whole = masker.mask_for_model(_text(disk, path))
        if wanted not in whole.casefold() and not (matches and matches(whole)):
            return
        for number, line in enumerate(whole.split("\n"), 1):
            if time.monotonic() > deadline:
                raise TimeoutError
            if wanted in line.casefold() or (matches and matches(line)):
                yield f"{disk.shown(path)}:{number}: {line.strip()[:_LONGEST_LINE]}"

    files = (path for path, is_folder in _walk(disk, top, work_only, deadline) if not is_folder)
    found = _page((hit for path in files for hit in hits(path)), limit // 2)
    return found or ("" if matches else "(nothing as plain text, and it is no valid RE2 pattern)")


def _compiled(text: str) -> Callable[[str], object] | None:
    options = re2.Options()
    options.case_sensitive, options.log_errors = False, False
    try:
        pattern = re2.compile(f"(?m){text}".encode(errors="replace"), options)
    except re2.error:
        return None
    return lambda text: pattern.search(text.encode(errors="replace"))


def _text(disk: Disk, path: Path) -> str:
    try:
        data = disk.read(path)
    except (Refused, OSError) as error:
        log.debug("A search leaves out %s: %s", path, error)
        return ""
    is_wide = data.startswith((b"\xff\xfe", b"\xfe\xff"))
    return "" if b"\0" in data and not is_wide else TextFile(data).text


def _walk(disk: Disk, top: Path, work_only: Allowed, deadline: float) -> Iterator[tuple[Path, bool]]:
    """Each path and whether it is a folder, shallow ones first, so that a list that is cut still shows the outline."""
    if top.is_file():
        yield top, False
        return
    ignores = _ignores_under(disk, top)
    folders = deque([top])
    while folders:
        folder = folders.popleft()
        for name, is_folder in _entries(folder, must_open=folder == top):
            if time.monotonic() > deadline:
                raise TimeoutError
            for path in _visible(disk, ignores, folder / name, is_folder=is_folder):
                if is_folder:
                    folders.append(path)
                if is_folder or not work_only or work_only(disk.layout.name(path)):
                    yield path, is_folder


def _ignores_under(disk: Disk, top: Path) -> Ignores | None:
    """None in a folder that is itself left out: whoever names it wants what it holds."""
    ignores, layout = Ignores(disk.layout), disk.layout
    for folder in (top, *top.parents):
        if folder in layout.folders or (folder / ".git").exists():
            break
        if (name := layout.name(folder)) not in ignores.subfolders(name):
            return None
    return ignores


def _entries(folder: Path, *, must_open: bool) -> list[tuple[str, bool]]:
    try:
        with os.scandir(folder) as found:
            return sorted((entry.name, entry.is_dir(follow_symlinks=False)) for entry in found)
    except OSError as error:
        if must_open:
            raise
        log.debug("A listing leaves out %s: %s", folder, error)
        return []


def _visible(disk: Disk, ignores: Ignores | None, path: Path, *, is_folder: bool) -> list[Path]:
    """The path, or nothing. In place of an ignored folder come the repositories that it holds."""
    name = disk.layout.name(path)
    if disk.is_private(path) or disk.layout.is_ignored(path.name):
        return []
    if ignores is None:
        return [path]
    if is_folder:
        return [path / os.path.relpath(inner, name) for inner in ignores.subfolders(name)]
    return [] if ignores.skips_file(name) else [path]


def _page(lines: Iterable[str], limit: int) -> str:
    page: list[str] = []
    try:
        for line in lines:
            if (limit := limit - len(line) - 1) < 0:
                return "\n".join([*page, _UNFINISHED])
            page.append(line)
    except TimeoutError:
        page.append(_UNFINISHED)
    return "\n".join(page)
