"""Which folders make up a workspace, and which of their files are work, control or neither."""

import logging
import os
import re
from collections.abc import Iterable, Sequence
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Final

from unstall.errors import UnstallError
from unstall.records import Role
from unstall.settings import Settings

if TYPE_CHECKING:
    from pathspec import GitIgnoreSpec

log = logging.getLogger(__name__)

HEARTBEAT = "HEARTBEAT.md"
PATTERN_BACKEND: Final = "simple"  # With RE2, which pathspec would prefer, a name that is not UTF-8 is an error.
_CONTROL_FILES = {
    f"{name}.md" for name in ("tasks", "heartbeat", "agents", "soul", "user", "identity", "tools", "boot", "memory")
}
# Only notes count in these folders: source code in a package called `memory` is work.
_CONTROL_FOLDERS = {"memory", "notes"}
_NOTE_SUFFIXES = {".md", ".markdown", ".org"}
_NOTE_OR_SOURCE_SUFFIXES = {"", ".txt", ".rst", ".log", ".json", ".jsonl"}
_CODE_SUFFIXES = (".py", ".js", ".jsx", ".ts", ".tsx", ".go", ".rs", ".c", ".cc", ".cpp", ".java", ".rb", ".cs", ".php")

VIRTUAL_ENVIRONMENTS = (".venv", "venv", "env")  # the usual names of a project's own, for Python
CACHES = frozenset(
    {
        *(".git", ".hg", ".svn", ".jj", ".openclaw", ".idea", ".DS_Store", ".cache"),
        *("__pycache__", ".venv", ".tox", ".nox", ".eggs", ".ipynb_checkpoints", ".coverage", "htmlcov"),
        *(".pytest_cache", ".mypy_cache", ".ruff_cache", ".hypothesis", ".import_linter_cache"),
        *("node_modules", ".next", ".nuxt", ".turbo", ".parcel-cache", ".nyc_output", ".eslintcache", ".gradle"),
    }
)
CACHE_SUFFIXES = (".pyc", ".pyo", ".egg-info", ".tsbuildinfo", ".swp", ".swx", "~", ".unstall-tmp")

_WORD = re.compile(r"[\w./~@+-]+")
_ASCII_WORD = re.compile(_WORD.pattern, re.ASCII)  # for a name that runs into Chinese or Japanese text
_QUOTED = re.compile(r"[`\"']([^`\"'\n]+)[`\"']")


@lru_cache(maxsize=64)
def mentions(text: str) -> tuple[str, ...]:
    """The words of a task or a command that could be paths, in order."""
    words = (*_WORD.findall(text), *_ASCII_WORD.findall(text), *_QUOTED.findall(text))
    return tuple(dict.fromkeys(word.rstrip(".").removeprefix("./") for word in words if word.strip("./")))


class Layout:
    """Files are known by `name`: their path from the workspace, such as `text.py` or `../app/main.py`."""

    def __init__(self, root: Path, task_file: Path, settings: Settings) -> None:
        self.root = root
        self.task_file = task_file
        self.projects = tuple((root / Path(folder).expanduser()).resolve() for folder in settings.project)
        self.folders = tuple(dict.fromkeys((root, *self.projects)))
        self.task_name = self.name(task_file)
        self._control = _patterns(settings.control, "control")
        self._ignore = _patterns(settings.ignore, "ignore")

    @property
    def code_folder(self) -> Path:
        """Where checks run."""
        return self.projects[0] if self.projects else self.root

    def require_folders(self) -> None:
        for folder in self.folders:
            if not folder.is_dir():
                raise UnstallError(f"The folder {folder} does not exist. Bring it back, or name another.")

    def name(self, path: str | Path) -> str:
        return _relative(os.path.expanduser(path), self.root)

    def real_name(self, path: str) -> str:
        """The name of the file that a path from the workspace leads to."""
        real = os.path.realpath(self.root / os.path.expanduser(path))
        return self.task_name if real == os.path.realpath(self.task_file) else self.name(real)

    def contains(self, path: str | Path) -> bool:
        """Whether the path, with its links followed, is inside the workspace or a project folder."""
        return self._holds(os.path.realpath(self.root / path))

    def _holds(self, real: str) -> bool:
        return any(f"{real}/".startswith(os.path.join(folder, "")) for folder in self.folders)

    def role(self, path: str | Path, task: str = "") -> Role:
        """A file that the task names is work wherever it is, except the task file and HEARTBEAT.md."""
        name = self.name(path)
        if name in (self.task_name, HEARTBEAT):
            return "control"
        return "control" if self._is_control(name) and not is_named(name, task) else "work"

    def _is_control(self, name: str) -> bool:
        if name.lower() in _CONTROL_FILES or (self._control and self._control.match_file(self._inner(name))):
            return True
        top, suffix = name.partition("/")[0], os.path.splitext(name)[1].lower()
        if top not in _CONTROL_FOLDERS:
            return False
        return suffix in _NOTE_SUFFIXES or (suffix in _NOTE_OR_SOURCE_SUFFIXES and not self._holds_code(top))

    def _holds_code(self, folder: str) -> bool:
        path = self.root / folder
        try:
            return _has_code(path, path.stat().st_mtime_ns)
        except OSError as error:
            log.debug("Cannot look for code in %s: %s", path, error)
            return False

    def is_ignored(self, name: str, *, is_folder: bool = False) -> bool:
        """Whether it is a cache, or matches the user's `ignore` patterns."""
        if any(part in CACHES or part.endswith(CACHE_SUFFIXES) for part in name.split("/")):
            return True
        return self.user_ignores(name + "/" if is_folder else name)

    def user_ignores(self, name: str) -> bool:
        return self._ignore is not None and self._ignore.match_file(self._inner(name))

    def _inner(self, name: str) -> str:
        """The name as the user's patterns see it: from the top of the folder that holds it."""
        if name.startswith("../"):
            for project in self.projects:
                if name.startswith(prefix := self.name(project) + "/"):
                    return name.removeprefix(prefix)
        return name

    def names_for(self, words: Iterable[str]) -> list[str]:
        """The files and folders that the words could stand for, whether or not they exist. Caches are left out."""
        names = []
        for word in words:
            for folder in self.folders:
                path = os.path.join(folder, os.path.expanduser(word))
                if "\0" not in word and (os.path.lexists(path) or "/" in word or "." in word):
                    name = self.name(real := os.path.realpath(path))
                    if real not in map(str, self.folders) and self._holds(real) and not self.is_ignored(name):
                        names.append(name)
        return names

    def named_in(self, text: str) -> list[str]:
        """The existing files and folders that the text names."""
        paths = (os.path.join(folder, os.path.expanduser(word)) for word in mentions(text) for folder in self.folders)
        return list(dict.fromkeys(self.name(path) for path in paths if os.path.exists(path) and self.contains(path)))


@lru_cache(maxsize=256)  # A turn asks about the same few files dozens of times.
def _relative(path: str, root: Path) -> str:
    return os.path.relpath(os.path.join(root, path), root)


@lru_cache(maxsize=8)
def _has_code(folder: Path, _changed_at: int) -> bool:
    return any(entry.endswith(_CODE_SUFFIXES) for entry in os.listdir(folder))


def is_named(name: str, task: str) -> bool:
    """Whether the text names the file, or by a path a folder that holds it."""
    name, task = name.lower(), task.lower()
    return any(
        name == word or name.endswith(f"/{word}") or ("/" in word and name.startswith(word.rstrip("/") + "/"))
        for word in mentions(task)
    )


def _patterns(lines: Sequence[str], setting: str) -> "GitIgnoreSpec | None":
    if not lines:
        return None
    from pathspec import GitIgnoreSpec  # Loading it would delay the monitor's first frame, and most people set none.

    try:
        return GitIgnoreSpec.from_lines(lines, backend=PATTERN_BACKEND)
    except ValueError as error:
        raise UnstallError(f"The setting `{setting}` has a bad pattern: {error}.") from error
