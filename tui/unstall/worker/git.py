"""Asks git, always through the shell: a workspace controls what git runs, so git belongs in the sandbox."""

import logging
import os
import shlex
import tempfile
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from unstall.errors import UnstallError
from unstall.records import Version
from unstall.sandbox import Shell
from unstall.workspace.signatures import signature
from unstall.workspace.snapshots import Snapshots
from unstall.workspace.store import IN_GIT

log = logging.getLogger(__name__)

_SECONDS = 120
_MOST_REPOSITORIES = 20
_MOST_COMMITS = 100
_MOST_PATHS_NAMED = 25  # to git, so that it need not list a whole tree. That many fit in a command at any length.
_REMEMBERED_BYTES = 1_000_000
_UNDER_WAY = {
    "rebase-merge": "rebase",
    "rebase-apply": "rebase",
    "MERGE_HEAD": "merge",
    "CHERRY_PICK_HEAD": "cherry-pick",
    "REVERT_HEAD": "revert",
}


class GitError(UnstallError):
    pass


@dataclass(frozen=True, slots=True)
class Head:
    commit: str = ""  # empty before the first
    branch: str = ""
    under_way: str = ""  # such as "rebase"


@dataclass(frozen=True, slots=True)
class LogEntry:
    commit: str
    second: int  # when it was made
    names: list[str]  # of the files that it changed


@dataclass(frozen=True, slots=True)
class _Asked:
    head: Head
    folder: str  # git's own
    stamp: list[int]
    # By commit and name. These go with the answer, since a checkout or a new setting changes git's folder too.
    contents: dict[tuple[str, str], bytes] = field(default_factory=dict)


class Git:
    """A repository is known by the name of its top folder, and a file by its name in the layout."""

    def __init__(self, shell: Shell, snapshots: Snapshots) -> None:
        self._shell = shell
        self._snapshots = snapshots
        self.layout = snapshots.layout
        self._last_heads: dict[str, _Asked] = {}

    @property
    def repositories(self) -> list[str]:
        """Those that hold the watched folders, and those inside them."""
        layout = self.layout
        tops = (next((f for f in (top, *top.parents) if (f / ".git").exists()), None) for top in layout.folders)
        names = dict.fromkeys((*(layout.name(top) for top in tops if top), *self._snapshots.scanner.repositories))
        return list(filter(str.isprintable, names))[:_MOST_REPOSITORIES]  # A name that is not text cannot be saved.

    def path(self, repository: str, name: str) -> str:
        """The file's path in the repository."""
        return os.path.relpath(self.layout.root / name, self.layout.root / repository)

    def name(self, repository: str, path: str) -> str:
        return path if repository == "." else self.layout.name(f"{repository}/{path}")

    def by_repository(self, names: Iterable[str]) -> dict[str, list[str]]:
        """Each file under the innermost repository that holds it. Files in none are left out."""
        innermost_first = sorted(self.repositories, key=lambda top: -len(os.path.abspath(self.layout.root / top)))
        found: dict[str, list[str]] = {}
        for name in names:
            if top := next((top for top in innermost_first if not self.path(top, name).startswith("../")), None):
                found.setdefault(top, []).append(name)
        return found

    @contextmanager
    def scratch(self) -> Iterator[Path]:
        """A folder that both the worker and git can use."""
        with tempfile.TemporaryDirectory(dir=self._shell.temporary, ignore_cleanup_errors=True) as folder:
            yield Path(folder)

    async def run(self, repository: str, script: str, stdin: bytes = b"") -> bytes:
        """What the script prints, whole. Raises GitError if a command in it fails."""
        with self.scratch() as scratch:
            with (scratch / "in").open("xb") as file:
                file.write(stdin)
            place = shlex.quote(str(scratch))
            command = f"(set -e; export GIT_LITERAL_PATHSPECS=1\n{script}\n) < {place}/in > {place}/out"
            result = await self._shell.run(command, self.layout.root / repository, _SECONDS)
            if result.exit_code != 0:
                raise GitError(result.denied or result.output.strip() or "git failed")
            return _read(scratch / "out") or b""

    async def ask(self, repository: str, script: str, stdin: bytes = b"") -> str:
        """As `run`, for a question to which no answer will do, as in a folder whose .git is broken."""
        try:
            return os.fsdecode(await self.run(repository, script, stdin))
        except GitError as error:
            log.info("git gave no answer in %s: %s", repository, error)
            return ""

    async def heads(self) -> dict[str, Head]:
        return {repository: await self.head(repository) for repository in self.repositories}

    async def head(self, repository: str) -> Head:
        """git is asked again only if one of the files that hold the answer has changed."""
        if (last := self._last_heads.get(repository)) and _stamp(last.folder, last.head.branch) == last.stamp:
            return last.head
        script = "git rev-parse --absolute-git-dir HEAD --symbolic-full-name HEAD || true"
        folder, commit, branch, *_ = (await self.ask(repository, script) + "\n\n\n").split("\n")
        if not branch:
            return Head()
        under_way = next((what for mark, what in _UNDER_WAY.items() if Path(folder, mark).exists()), "")
        self._last_heads[repository] = _Asked(head := Head(commit, branch, under_way), folder, _stamp(folder, branch))
        return head

    async def descends(self, repository: str, newer: str, older: str) -> bool:
        script = f"git merge-base --is-ancestor {older} {newer} && echo yes || true"
        return bool(newer) and (older in ("", newer) or bool(await self.ask(repository, script)))

    async def last_commit_before(self, repository: str, moment: float) -> str:
        """Of HEAD and the commits that it descends from. Empty if there is none."""
        return (await self.ask(repository, f"git rev-list -1 --before=@{int(moment)} HEAD")).strip()

    async def log(self, repository: str, older: str, newer: str) -> list[LogEntry]:
        """The last commits that lead from one to the other, oldest first."""
        span = f"{older}..{newer}" if older else newer
        options = f"--reverse --first-parent --no-renames --name-only -z -n {_MOST_COMMITS} --format=//%H,%ct"
        entries = []
        for entry in (await self.ask(repository, f"git log {options} {span}")).split("//")[1:]:
            facts, *paths = entry.replace("\0\n", "\0").split("\0")
            commit, _, second = facts.partition(",")
            entries.append(LogEntry(commit, int(second), [self.name(repository, path) for path in paths if path]))
        return entries

    async def differing_files(self, repository: str, one: str, other: str) -> set[str]:
        """`one` is empty for the time before the first commit."""
        script = f"git diff-tree -r --name-only --no-commit-id --no-renames -z {one or '--root'} {other}"
        return {self.name(repository, path) for path in (await self.ask(repository, script)).split("\0") if path}

    async def unchanged_files(self) -> dict[str, Version]:
        """The files that hold just what git has, and so need not be read yet."""
        found = {}
        for repository in self.repositories:
            listed = await self.ask(repository, "git diff-files --name-only -z; printf '//'; git ls-files -svz")
            changed, _, entries = listed.partition("//")
            dirty = set(changed.split("\0"))
            for entry in entries.split("\0"):
                facts, _, path = entry.partition("\t")
                if facts.startswith(("H 100", "H 120")) and facts.endswith(" 0") and path not in dirty:
                    found[self.name(repository, path)] = Version(IN_GIT + facts[9:-2], None, int(facts[2:8], 8))
        return found

    async def pin(self) -> None:
        """Fetches what files held that have changed while only git had their content."""
        store = self._snapshots.store
        waiting = {revision.name: revision for revision in store.awaiting_git()}
        contents: dict[str, bytes] = {}
        for repository, names in self.by_repository(waiting).items() if waiting else ():
            versions = ((name, waiting[name].before) for name in names)
            lines = (
                f"{v.mode:o} {v.digest.removeprefix(IN_GIT)}\t{self.path(repository, n)}" for n, v in versions if v
            )
            contents |= await self._check_out(repository, lines, names)
        for name, revision in waiting.items():
            store.pin(revision, contents.get(name))

    async def contents(self, repository: str, commit: str, names: Collection[str]) -> dict[str, bytes]:
        """What the files hold in the commit, as a checkout would write them. Those that it lacks are left out."""
        await self.head(repository)
        known = self._last_heads[repository].contents if repository in self._last_heads else {}
        found = {name: known[commit, name] for name in names if (commit, name) in known}
        if entries := await self._entries(repository, commit, [name for name in names if name not in found]):
            found |= await self._check_out(repository, entries.values(), entries)
            known |= {(commit, name): data for name, data in found.items()}
        if sum(map(len, known.values())) > _REMEMBERED_BYTES:
            known.clear()
        return found

    async def modes(self, repository: str, commit: str, names: Collection[str]) -> dict[str, int]:
        entries = await self._entries(repository, commit, names)
        return {name: int(entry.partition(" ")[0], 8) for name, entry in entries.items()}

    async def _entries(self, repository: str, commit: str, names: Collection[str]) -> dict[str, str]:
        """The line that `git ls-tree` gives for each of the files."""
        by_path = {self.path(repository, name): name for name in names}
        paths = shlex.join(by_path) if len(by_path) <= _MOST_PATHS_NAMED else ""
        listed = await self.ask(repository, f"git ls-tree -rz {commit} -- {paths}") if commit and names else ""
        return {by_path[path]: entry for entry in listed.split("\0") if (path := entry.partition("\t")[2]) in by_path}

    async def _check_out(self, repository: str, lines: Iterable[str], names: Collection[str]) -> dict[str, bytes]:
        with self.scratch() as scratch:
            place = shlex.quote(str(scratch))
            script = f"export GIT_INDEX_FILE={place}/index; git update-index -z --index-info"
            script += f"; git checkout-index -a --prefix={place}/files/"
            await self.ask(repository, script, null_separated(lines))
            found = {name: _read(scratch / "files" / self.path(repository, name)) for name in names}
        return {name: data for name, data in found.items() if data is not None}


def _stamp(folder: str, branch: str) -> list[int]:
    paths = (os.path.join(folder, name) for name in (".", "HEAD", "logs/HEAD", "reftable/tables.list", branch))
    return [signature(os.stat(path)) for path in paths if os.path.exists(path)]


def null_separated(lines: Iterable[str]) -> bytes:
    return b"".join(os.fsencode(line) + b"\0" for line in lines)


def _read(path: Path) -> bytes | None:
    """A link is never followed: the worker has no sandbox, and a job of the agent's can write here."""
    if path.is_symlink():
        return os.fsencode(path.readlink())
    return path.read_bytes() if path.is_file() and path.resolve() == path else None
