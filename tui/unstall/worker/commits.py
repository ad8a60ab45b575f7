"""Commits one task's changes, or their undoing. Nothing is rewritten, no hook runs, and nothing is pushed."""

import os
import shlex
import stat
from collections.abc import Sequence

from unstall.records import Change, Commit, TaskRecord, Version
from unstall.text import one_line
from unstall.worker.git import Git, GitError, null_separated
from unstall.workspace.patches import CONFLICT, merge_versions
from unstall.workspace.store import Store


async def commit_task(git: Git, store: Store, record: TaskRecord, changes: Sequence[Change]) -> list[Commit]:
    """One commit in each repository. Raises GitError if a change cannot be parted from the person's own edits."""
    by_name = {change.path: change for change in changes}
    message = "\n".join((one_line(record.text, 200), "", *record.evidence, *record.flags, "", f"Proof: {record.proof}"))
    commits = []
    for repository, names in git.by_repository(by_name).items():
        paths = null_separated(git.path(repository, name) for name in names)
        ignored = await git.ask(repository, "unset GIT_LITERAL_PATHSPECS; git check-ignore -z --stdin || true", paths)
        names = [name for name in names if git.path(repository, name) not in ignored.split("\0")]
        head = (await git.head(repository)).commit
        committed = await git.contents(repository, head, names)
        versions = {name: _on_top_of(store, by_name[name], committed.get(name)) for name in names}
        with git.scratch() as scratch:
            steps = []
            for number, (name, version) in enumerate(versions.items()):
                (scratch / str(number)).write_bytes((store.data(version) or b"") if version else b"")
                steps.append(_stage(git.path(repository, name), version, shlex.quote(str(scratch / str(number)))))
            (scratch / "stage").write_bytes(os.fsencode("\n".join(steps)))
            if made := await _commit(git, repository, head, f". {shlex.quote(str(scratch))}/stage", message):
                commits.append(made)
    return commits


def _on_top_of(store: Store, change: Change, committed: bytes | None) -> Version | None:
    """The committed file with the task's change, and without anything else that was not yet committed."""
    mode = (change.before or change.after or Version("")).mode
    ours = None if committed is None else Version(store.put(committed), None, mode)
    merged = merge_versions(store, change.before, ours, change.after)
    if merged == CONFLICT or (merged and not store.has(merged.digest)):
        raise GitError(f"its change to {change.path} rests on edits that are not committed, or is too large")
    return merged


def _stage(path: str, version: Version | None, content: str) -> str:
    path = shlex.quote(path)
    if not version:
        return f"git update-index --force-remove -- {path}"
    mode = "120000" if stat.S_ISLNK(version.mode) else "100755" if version.mode & stat.S_IXUSR else "100644"
    return f'git update-index --add --cacheinfo {mode} "$(git hash-object -w --path={path} {content})" {path}'


async def revert_commits(git: Git, commits: Sequence[Commit], message: str) -> None:
    """One new commit in each repository, which leaves the files on disk alone. Raises GitError on a conflict."""
    for repository in dict.fromkeys(commit.repository for commit in commits):
        head = (await git.head(repository)).commit
        ids = [c.id for c in commits if c.repository == repository and await git.descends(repository, head, c.id)]
        apply = "git apply --cached --reverse --allow-empty --whitespace=nowarn"
        steps = [f"git diff-tree --root -p --binary {commit} | {apply}" for commit in reversed(ids)]
        await _commit(git, repository, head, "\n".join(steps), message)


async def _commit(git: Git, repository: str, head: str, stage: str, message: str) -> Commit | None:
    """Commits what `stage` does to an index of its own. The person's index follows, except where they have staged."""
    with git.scratch() as scratch:
        place = shlex.quote(str(scratch))
        (scratch / "message").write_text(f"{message}\n", errors="replace")
        staged = await git.ask(repository, "git diff --cached --name-only --no-renames -z")
        script = f"""
            export GIT_INDEX_FILE={place}/index
            git read-tree {head or "--empty"}
            old=$(git write-tree)
            {stage}
            tree=$(git write-tree)
            [ $tree != $old ] || exit 0
            commit=$(git commit-tree $tree {f"-p {head}" if head else ""} -F {place}/message)
            git -c core.hooksPath=/dev/null update-ref -m unstall HEAD $commit "{head}"
            printf '%s\\0' $commit
            git diff-tree -r --name-only --no-renames -z $old $tree"""
        commit, *paths = os.fsdecode(await git.run(repository, script)).split("\0")
    await _reset(git, repository, [path for path in paths if path and path not in staged.split("\0")])
    return Commit(repository, commit) if commit else None


async def unstage(git: Git, names: Sequence[str]) -> None:
    """Takes out of the index those of the files that are staged just as they are on disk."""
    for repository, inner in git.by_repository(names).items():
        listed = await git.ask(repository, "git diff --cached --name-only -z; printf //; git diff --name-only -z")
        staged, _, edited = (set(part.split("\0")) for part in listed.partition("//"))
        await _reset(
            git, repository, [path for name in inner if (path := git.path(repository, name)) in staged - edited]
        )


async def _reset(git: Git, repository: str, paths: Sequence[str]) -> None:
    if paths:
        await git.ask(repository, "git reset -q --pathspec-from-file=- --pathspec-file-nul", null_separated(paths))
