"""What the sandbox opens. Landlock can only grant, so whatever is not listed here is closed."""

import logging
import os
import pwd
import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import platformdirs

from unstall.errors import UnstallError
from unstall.journal.folder import state_home
from unstall.sandbox import places
from unstall.sandbox.git.folders import repository_around
from unstall.sandbox.git.program import Git
from unstall.sandbox.link import RUNNER
from unstall.settings import Settings, config_file, config_folder
from unstall.workspace.files import entries_of
from unstall.workspace.layout import Layout

log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class Policy:
    """Every path has its links resolved, and stands for all that is under it."""

    read: tuple[Path, ...]
    write: tuple[Path, ...]
    listed: tuple[Path, ...] = ()  # folders that hold a secret: their names show, and their other entries are in `read`
    read_only: tuple[Path, ...] = ()  # inside `write`, for a back end that can make exceptions
    opened: tuple[Path, ...] = ()  # what the person named in `writable`
    keys: tuple[Path, ...] = ()
    own: tuple[Path, ...] = ()  # unstall's config and state, which no setting opens
    open_network: bool = False

    def can_write(self, path: Path) -> bool:
        return is_under(path, self.write)

    def can_read(self, path: Path) -> bool:
        return is_under(path, self.read) or self.can_write(path)


def is_under(path: Path, folders: Iterable[Path]) -> bool:
    return any(path.parts[: len(folder.parts)] == folder.parts for folder in folders)


def make_policy(settings: Settings, layout: Layout, scratch: tuple[Path, ...]) -> Policy:
    """`scratch` are the commands' temporary folder and their cache.

    Raises UnstallError if a folder that commands must write holds something that they must not read.
    """
    own = _real([state_home(), config_folder(), config_file()])
    keys = _real([*_in_homes(places.KEYS), *_from_variables(places.KEY_VARIABLES)])
    keys += _real(map(Path, places.ROOTS_KEYS if os.geteuid() == 0 else ()))
    readable, writable = _named(settings.readable, layout), _named(settings.writable, layout)
    keys = tuple(key for key in keys if key not in (*readable, *writable))  # The user opened it by its name.
    for folder in (*layout.folders, *writable):
        _refuse_if_exposing(folder, own, keys)

    wanted = (*layout.folders, *writable, *scratch)
    repositories = _repositories(layout, Git(wanted), (*own, *keys))
    wanted += (*repositories.values(), *filter(os.path.exists, _real(map(Path, places.DEVICES))))
    # One inside another needs no grant, and a command could have put a link in its place.
    write = tuple(path for path in dict.fromkeys(wanted) if not is_under(path.parent, wanted))

    closed = [*own, *keys]
    read: list[Path] = []
    listed: list[Path] = []
    for path in sorted({*_real(map(Path, places.SYSTEM)), *_toolchains(write), *repositories, *readable}):
        if os.path.exists(path) and not is_under(path, own) and not is_under(path, read):
            _grant_around(path, closed, read, listed)
    return Policy(
        tuple(read), write, tuple(listed), opened=writable, keys=keys, own=own, open_network=settings.network is True
    )


def _repositories(layout: Layout, git: Git, closed: tuple[Path, ...]) -> dict[Path, Path]:
    """The work trees that commands read and the git folders that they write, so that they can commit."""
    found = dict(filter(None, (repository_around(git, folder) for folder in layout.folders)))

    def holds_keys(folder: Path) -> bool:
        return any(is_under(path, [folder]) and os.path.exists(path) for path in closed)

    return {tree: git_folder for tree, git_folder in found.items() if not (holds_keys(tree) or holds_keys(git_folder))}


def _named(names: Iterable[str], layout: Layout) -> tuple[Path, ...]:
    paths = [Path(os.path.abspath(layout.root / os.path.expanduser(name))) for name in names]
    for path in paths:
        if any(is_under(step, layout.folders) for step in _steps(path)) and not layout.contains(path):
            raise UnstallError(
                f"{path} is a link that the agent could point elsewhere. "
                f"In `readable` and `writable`, name {os.path.realpath(path)} instead."
            )
    return _real(paths)


def _refuse_if_exposing(folder: Path, own: tuple[Path, ...], keys: tuple[Path, ...]) -> None:
    exposed = [path for path in own if is_under(path, [folder]) or is_under(folder, [path])]
    exposed += [path for path in keys if is_under(path, [folder]) and os.path.exists(path)]
    if exposed:
        raise UnstallError(
            f"The sandbox cannot let commands write in {folder} and still keep them out of {exposed[0]}. "
            "Use a folder that holds only the project, or run with `--sandbox off`."
        )


def _grant_around(path: Path, closed: list[Path], read: list[Path], listed: list[Path]) -> None:
    inside = [secret for secret in closed if is_under(secret, [path])]
    if not inside:
        read.append(path)
    elif path not in inside:
        listed.append(path)
        for entry in entries_of(path):
            if not entry.is_symlink():  # What a link leads to is judged in its own place.
                _grant_around(Path(entry.path), inside, read, listed)


def _toolchains(write: tuple[Path, ...]) -> set[Path]:
    """The programs that the user can run, and what they need beside them."""
    shared = _real([*homes(), *_in_homes(places.SHARED)])
    system = _real(map(Path, places.SYSTEM))

    def trusted(paths: Iterable[Path]) -> set[Path]:
        # The agent could point a link in a folder that it writes at anything.
        unchanged = (path for path in paths if not any(is_under(step, write) for step in _steps(path)))
        return {path for path in _real(unchanged) if not any(is_under(folder, [path]) for folder in shared)}

    folders = trusted(Path(entry) for entry in os.get_exec_path() if os.path.isabs(entry))
    own_folders = (folder for folder in folders if not is_under(folder, system))
    links = [Path(entry) for folder in own_folders for entry in entries_of(folder) if entry.is_symlink()]
    programs = {path for path in trusted(links) if os.path.isfile(path)}
    folders |= trusted(program.parent for program in programs if program.parent.name == "bin")
    installs = trusted(folder.parent for folder in folders if _is_install(folder))
    editable = [path for install in installs - set(system) for path in _editable_packages(install)]
    git = [path for pattern in places.GIT_SETTINGS for path in Path.home().glob(pattern)]
    git += [platformdirs.user_config_path("git")]
    caches = [*_in_homes(places.CACHES), *(platformdirs.user_cache_path() / name for name in places.NAMED_CACHES)]
    known = (*_in_homes(places.TOOLCHAINS), *_from_variables(places.TOOLCHAIN_VARIABLES), *git, *caches)
    ours = (Path(sys.prefix), Path(sys.base_prefix), Path(sys.base_prefix, "lib"), Path(sys.executable), RUNNER)
    return folders | programs | installs | trusted((*editable, *known, *ours))


def _steps(path: Path) -> Iterator[Path]:
    """Where the path's entry lies, and where each link that it leads through does."""
    for _ in range(40):
        yield from (path, Path(os.path.realpath(path.parent), path.name))
        if not os.path.islink(path):
            return
        path = path.parent / os.readlink(path)


def _is_install(folder: Path) -> bool:
    """Whether the folder's parent is a toolchain. Others, such as ~/.fly/bin, sit beside their credentials."""
    parts = ("lib", "libexec", "pkg", "versions", "installs")
    return folder.name in ("bin", "shims") and any(os.path.isdir(folder.parent / part) for part in parts)


def _editable_packages(install: Path) -> Iterator[Path]:
    """The folders that a Python installation imports from. Closed, they would only give "No module named"."""
    for listing in install.glob("lib/python*/site-packages/*.pth"):
        try:
            yield from (Path(line) for line in listing.read_text().splitlines() if line.startswith("/"))
        except (OSError, UnicodeError) as error:
            log.info("The folders that %s names stay closed to commands: %s", listing, error)


def homes() -> list[Path]:
    """$HOME, and the account's own if that differs."""
    try:
        return [Path.home(), Path(pwd.getpwuid(os.geteuid()).pw_dir)]
    except KeyError:  # as in a container
        return [Path.home()]


def _in_homes(names: Iterable[str]) -> list[Path]:
    return [home / name for home in homes() for name in names]


def _from_variables(names: Iterable[str]) -> list[Path]:
    values = (value for name in names for value in os.environ.get(name, "").split(os.pathsep))
    return [Path(value) for value in values if os.path.isabs(value)]


def _real(paths: Iterable[Path]) -> tuple[Path, ...]:
    return tuple(dict.fromkeys(Path(os.path.realpath(path)) for path in paths))
