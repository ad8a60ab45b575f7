"""Commits some changes, or the undoing of some commits. Nothing is rewritten, no hook runs, and nothing is pushed."""

import os
import shlex
import stat
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from unstall.records import Change, Commit, Version
from unstall.worker.git import Git, GitError, null_separated
from unstall.workspace.patches import CONFLICT, merge_versions
from unstall.workspace.store import Store

_NO_HOOKS = "-c core.hooksPath=/dev/null"

Versions = dict[str, Version | None]  # by name; None for a file that is not there


@dataclass(frozen=True, slots=True)
class Draft:
    """A commit that is on no branch yet."""

    commit: Commit
    parent: str
    paths: list[str]  # those that it changes, and that the person has not staged


async def not_ignored(git: Git, repository: str, names: Sequence[str]) -> list[str]:
    paths = null_separated(git.path(repository, name) for name in names)
    listed = await git.ask(repository, "unset GIT_LITERAL_PATHSPECS; git check-ignore -z --stdin || true", paths)
    ignored = set(listed.split("\0"))
    return [name for name in names if git.path(repository, name) not in ignored]


async def versions_in(git: Git, store: Store, repository: str, commit: str, names: Collection[str]) -> Versions:
    """The files as the commit has them, with their contents put in the store."""
    modes = await git.modes(repository, commit, names)
    contents = await git.contents(repository, commit, names)
    if unread := modes.keys() - contents.keys():
        raise GitError(f"{min(unread)} is no plain file")
    return {name: Version(store.put(contents[name]), None, modes[name]) if name in modes else None for name in names}


def applied(store: Store, change: Change, committed: Version | None) -> Version | None:
    """The committed file with this change, and without anything else that was not yet committed."""
    merged = merge_versions(store, _as_git_sees(change.before), committed, _as_git_sees(change.after))
    if merged == CONFLICT or (merged and not store.has(merged.digest)):
        raise GitError(f"the change to {change.path} does not fit what is committed there, or is too large")
    return merged


def _as_git_sees(version: Version | None) -> Version | None:
    if not version:
        return None
    mode = 0o120000 if stat.S_ISLNK(version.mode) else 0o100755 if version.mode & stat.S_IXUSR else 0o100644
    return Version(version.digest, None, mode)


async def revert(git: Git, store: Store, commits: Sequence[Commit], message: str) -> None:
    """One new commit in each repository, which leaves the files on disk alone. Raises GitError on a conflict."""
    reverted: dict[str, Versions] = {}
    for made in reversed(commits):
        repository = made.repository
        head = (await git.head(repository)).commit
        if not await git.descends(repository, head, made.id):
            continue
        versions = reverted.setdefault(repository, {})
        parent = (await git.ask(repository, f"git rev-parse -q --verify {made.id}^ || true")).strip()
        # The task file is no task's work, though `git commit -a` takes it along.
        names = await git.differing_files(repository, parent, made.id) - {git.layout.task_name}
        before = await versions_in(git, store, repository, parent, names)
        after = await versions_in(git, store, repository, made.id, names)
        versions |= await versions_in(git, store, repository, head, names - versions.keys())
        for name in names:
            versions[name] = applied(store, Change(name, "work", after[name], before[name]), versions[name])
    for repository, versions in reverted.items():
        if drafted := await draft(git, store, repository, versions, message):
            await put_on_branch(git, drafted)


async def draft(
    git: Git, store: Store, repository: str, versions: Mapping[str, Version | None], message: str
) -> Draft | None:
    """Writes a commit of these versions, through an index of its own. None if they change nothing."""
    head = await git.head(repository)
    if head.under_way:
        raise GitError(f"a {head.under_way} is under way")
    staged = set((await git.ask(repository, "git diff --cached --name-only --no-renames -z")).split("\0"))
    with git.scratch() as scratch:
        place = shlex.quote(str(scratch))
        staging = []
        # Removals go first, since a file may stand where a folder comes.
        for number, (name, version) in enumerate(sorted(versions.items(), key=lambda item: item[1] is not None)):
            (scratch / str(number)).write_bytes((store.data(version) or b"") if version else b"")
            staging.append(_staging_command(git.path(repository, name), version, f"{place}/{number}"))
        (scratch / "stage").write_bytes(os.fsencode("\n".join(staging)))
        (scratch / "message").write_text(f"{message}\n", errors="replace")
        script = f"""
            export GIT_INDEX_FILE={place}/index
            git read-tree {head.commit or "--empty"}
            old=$(git write-tree)
            . {place}/stage
            tree=$(git write-tree)
            [ $tree != $old ] || exit 0
            commit=$(git commit-tree $tree {f"-p {head.commit}" if head.commit else ""} -F {place}/message)
            printf '%s\\0' $commit
            git diff-tree -r --name-only --no-renames -z $old $tree"""
        made, *paths = os.fsdecode(await git.run(repository, script)).split("\0")
    unstaged = [path for path in paths if path and path not in staged]
    return Draft(Commit(repository, made), head.commit, unstaged) if made else None


async def put_on_branch(git: Git, drafted: Draft) -> None:
    """The person's index goes first. Left behind by a crash, it would undo the work in their next commit."""
    repository, commit = drafted.commit.repository, drafted.commit.id
    await _reset(git, repository, drafted.paths, commit)
    try:
        await git.run(repository, f'git {_NO_HOOKS} update-ref -m unstall HEAD {commit} "{drafted.parent}"')
    except GitError:
        await _reset(git, repository, drafted.paths)
        raise


def _staging_command(path: str, version: Version | None, content: str) -> str:
    path = shlex.quote(path)
    if not version:
        return f"git update-index --force-remove -- {path}"
    return f'git update-index --add --cacheinfo {version.mode:o} "$(git hash-object -w --path={path} {content})" {path}'


async def unstage(git: Git, names: Sequence[str]) -> None:
    """Takes out of the index those of the files that are staged just as they are on disk."""
    for repository, inner in git.by_repository(names).items():
        script = "git diff --cached --name-only --no-renames -z; printf //; git diff --name-only -z"
        staged, _, edited = (set(part.split("\0")) for part in (await git.ask(repository, script)).partition("//"))
        paths = {git.path(repository, name) for name in inner}
        await _reset(git, repository, sorted((paths & staged) - edited))


async def _reset(git: Git, repository: str, paths: Sequence[str], commit: str = "") -> None:
    if paths:
        script = f"git {_NO_HOOKS} reset -q --pathspec-from-file=- --pathspec-file-nul {commit}"
        await git.ask(repository, script, null_separated(paths))
