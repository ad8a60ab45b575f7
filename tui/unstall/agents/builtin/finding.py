"""Listing and searching. The search is for plain text: a pattern could take for ever, and the shell has grep."""

import os
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from unstall.agents.builtin.disk import Disk, Refused
from unstall.agents.builtin.editing import read_text

_SECONDS = 10
_LONGEST_LINE = 200
_UNFINISHED = "[There may be more: name a narrower path.]"

Allowed = Callable[[str], bool] | None


def list_files(disk: Disk, top: Path, work_only: Allowed, limit: int) -> str:
    paths = _walk(disk, top, work_only)
    return _page((disk.layout.name(path) + ("/" if is_folder else "") for path, is_folder in paths), limit // 4)


def search(disk: Disk, top: Path, text: str, work_only: Allowed, limit: int) -> str:
    if not text:
        raise Refused("`text` is empty.")
    files = (path for path, is_folder in _walk(disk, top, work_only) if not is_folder)
    return _page((hit for path in files for hit in _hits(disk, path, text.casefold())), limit // 2)


def _hits(disk: Disk, path: Path, wanted: str) -> Iterator[str]:
    with suppress(Refused, OSError):
        text = read_text(disk, path)
        for number, line in enumerate(text.split("\n") if wanted in text.casefold() else (), 1):
            if wanted in line.casefold():
                yield f"{disk.layout.name(path)}:{number}: {line.strip()[:_LONGEST_LINE]}"


def _walk(disk: Disk, top: Path, work_only: Allowed) -> Iterator[tuple[Path, bool]]:
    """Each path and whether it is a folder, shallow ones first, so that a list that is cut still shows the outline."""
    if top.is_file():
        yield top, False
        return
    deadline = time.monotonic() + _SECONDS
    folders = deque([top])
    while folders:
        folder = folders.popleft()
        try:
            with os.scandir(folder) as found:
                entries = sorted((entry.name, entry.is_dir(follow_symlinks=False)) for entry in found)
        except OSError:
            if folder == top:
                raise
            continue
        for name, is_folder in entries:
            if time.monotonic() > deadline:
                raise TimeoutError
            path = folder / name
            if not _is_hidden(disk, path, is_folder, work_only):
                yield path, is_folder
                if is_folder:
                    folders.append(path)


def _is_hidden(disk: Disk, path: Path, is_folder: bool, work_only: Allowed) -> bool:
    name = disk.layout.name(path)
    if disk.layout.is_ignored(path.name) or disk.layout.user_ignores(name + "/" * is_folder) or disk.is_private(path):
        return True
    return work_only is not None and not is_folder and not work_only(name)


def _page(lines: Iterable[str], limit: int) -> str:
    page: list[str] = []
    with suppress(TimeoutError):
        for line in lines:
            if (limit := limit - len(line) - 1) < 0:
                break
            page.append(line)
        else:
            return "\n".join(page)
    return "\n".join([*page, _UNFINISHED])
