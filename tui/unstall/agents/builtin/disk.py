"""The file tools' only way to the disk. They run in the worker, outside the sandbox, so this is their fence."""

import os
import stat
import tempfile
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from unstall.journal.folder import state_home
from unstall.settings import config_folder
from unstall.workspace.layout import Layout

LARGEST_FILE = 20_000_000  # bytes
# Their hooks and settings name programs that the person's next `git` would run unconfined.
_REPOSITORY_FOLDERS = {".git", ".hg", ".jj", ".svn"}


class Refused(Exception):
    """Tells the model why its call did nothing."""

    def __init__(self, message: str, denied: str = "") -> None:
        super().__init__(message)
        self.denied = denied


class Disk:
    def __init__(self, layout: Layout, decides_what_git_runs: Callable[[Path], bool] = lambda _: False) -> None:
        self.layout = layout
        self._decides_what_git_runs = decides_what_git_runs
        # These matter when the workspace is, or holds, the home folder.
        self._private = tuple(folder.resolve() for folder in (config_folder(), state_home()))

    def resolve(self, given: str, work_only: Callable[[str], bool] | None, *, writing: bool = False) -> Path:
        """The real path, with every link followed, if a tool may use it."""
        name = self.name(given, writing=writing)
        path = Path(os.path.realpath(self.layout.root / name))
        if not self.layout.contains(path):
            raise Refused(
                f"{given} is outside the workspace. Give a relative path, such as {path.name or '.'}",
                _denial(path.parent) if writing else "",
            )
        if self.is_private(path):
            raise Refused(f"{given} is private to the person.")
        if writing and any(part.lower() in _REPOSITORY_FOLDERS for part in Path(self.layout.name(path)).parts):
            raise Refused(f"{given} belongs to version control, and only its own commands may change it.")
        if writing and self._decides_what_git_runs(path):
            why = f"{given} decides what git runs outside the sandbox. A person can add its folder to `writable`."
            raise Refused(why, why)
        if work_only and not (work_only(name) and work_only(self.layout.name(path))):
            raise Refused(f"{given} is closed in this turn. Work on the task's own files.")
        return path

    def name(self, given: str, *, writing: bool) -> str:
        """A path starts in the code folder, unless it only makes sense from the workspace, as MEMORY.md does."""
        layout = self.layout
        in_project, in_workspace = layout.code_folder / os.path.expanduser(given), layout.name(given)
        other = layout.root / in_workspace
        if os.path.lexists(in_project) or ("/" in given and in_project.parent.is_dir()):
            return layout.name(in_project)
        is_projects = any(Path(os.path.normpath(other)).is_relative_to(folder) for folder in layout.projects)
        is_control = layout.role(in_workspace) == "control" and ("/" in given or other.exists())
        is_meant = is_projects or is_control or (not writing and other.exists())
        return in_workspace if is_meant else layout.name(in_project)

    def shown(self, path: Path) -> str:
        """The path as the model is told it."""
        return os.path.relpath(path, self.layout.code_folder)

    def is_private(self, path: Path) -> bool:
        return any(path.is_relative_to(folder) for folder in self._private)

    def read(self, path: Path) -> bytes:
        with self._folder_of(path) as folder:
            # Without O_NONBLOCK, opening a named pipe waits for ever.
            file = os.open(path.name, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=folder)
        try:
            facts = os.fstat(file)
            if not stat.S_ISREG(facts.st_mode):
                what = "a folder" if stat.S_ISDIR(facts.st_mode) else "not a plain file"
                raise Refused(f"{self.shown(path)} is {what}.")
            if facts.st_size > LARGEST_FILE:
                raise Refused(f"{self.shown(path)} is over {LARGEST_FILE // 10**6} MB. Use the shell for it.")
            return os.read(file, facts.st_size)
        finally:
            os.close(file)

    def read_if_there(self, path: Path) -> bytes | None:
        try:
            return self.read(path)
        except FileNotFoundError:
            return None

    def is_link(self, given: str) -> bool:
        return (self.layout.root / self.name(given, writing=True)).is_symlink()

    def delete(self, path: Path) -> None:
        with self._folder_of(path) as folder:
            os.unlink(path.name, dir_fd=folder)

    def write(self, path: Path, data: bytes, *, moved_from: Path | None = None) -> None:
        """Replaces the file whole or not at all, and keeps its mode."""
        partial = f".{uuid.uuid4().hex}.unstall-tmp"
        with self._folder_of(path, create=True) as folder:
            try:
                with open(os.open(partial, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o666, dir_fd=folder), "wb") as file:
                    with suppress(FileNotFoundError):
                        facts = moved_from.lstat() if moved_from else os.lstat(path.name, dir_fd=folder)
                        os.fchmod(file.fileno(), facts.st_mode & 0o777)
                    file.write(data)
                    file.flush()
                    os.fsync(file.fileno())
                os.replace(partial, path.name, src_dir_fd=folder, dst_dir_fd=folder)
            finally:
                with suppress(FileNotFoundError):
                    os.unlink(partial, dir_fd=folder)

    @contextmanager
    def _folder_of(self, path: Path, *, create: bool = False) -> Iterator[int]:
        """Opens a resolved path's folder without following links, as a background command may have just planted one."""
        top = min((top for top in self.layout.folders if path.is_relative_to(top)), key=lambda top: len(top.parts))
        if path == top:
            raise Refused(f"{self.shown(path)} is a folder.")
        folder = os.open(top, os.O_RDONLY | os.O_DIRECTORY)
        try:
            for part in path.relative_to(top).parts[:-1]:
                if create:
                    with suppress(FileExistsError):
                        os.mkdir(part, dir_fd=folder)
                outer, folder = folder, os.open(part, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW, dir_fd=folder)
                os.close(outer)
            yield folder
        finally:
            os.close(folder)


def _denial(folder: Path) -> str:
    """What the person is told, if the folder could be a project. Models also invent paths, and try scratch files."""
    scratch = {Path(name).resolve() for name in ("/", "/tmp", tempfile.gettempdir())}
    if folder in scratch or not folder.is_dir():
        return ""
    return f"{folder} is outside the workspace. If the work belongs there, add it with --project."
