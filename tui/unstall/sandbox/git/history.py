"""Keeps every commit that a command found in a repository."""

import re
from collections.abc import Iterable

from unstall.sandbox.git.mirror import Differences, Mirror
from unstall.sandbox.git.program import Git

KEPT = "refs/unstall/kept"

_LOOSE_OBJECT = re.compile(r"objects/([0-9a-f]{2})/([0-9a-f]{38,62})")
_PACK = re.compile(r"objects/pack/(?!tmp|\.tmp).*\.(pack|idx)")
_REFERENCE = re.compile(r"HEAD|packed-refs|(refs|reftable)/.*|logs/refs/stash")


def is_whole(git: Git, mirror: Mirror) -> bool:
    """Whether git can still open the repository, and list its branches."""
    return (mirror.source / "config").is_file() and git.run_in(mirror.source, "rev-parse", "--git-dir") is not None


def has_unpushed_commits(git: Git, mirror: Mirror) -> bool:
    _make_folders(mirror)
    return git.run_in(mirror.copy, "rev-list", "-1", "--branches", "--not", "--remotes") != ""


def put_back_removed(mirror: Mirror, differences: Differences) -> None:
    for name in sorted(differences):
        if differences[name] == "removed" or (name == "HEAD" and differences[name] == "changed"):
            mirror.put_back(name)
    for folder in ("refs", "objects"):  # git needs them even when they are empty
        (mirror.source / folder).mkdir(parents=True, exist_ok=True)


def put_back_objects(git: Git, mirror: Mirror, differences: Differences) -> bool:
    """Whether any had been destroyed. Packing them, as `git gc` does, destroys none."""
    objects = [name for name in differences if _LOOSE_OBJECT.fullmatch(name) or _PACK.fullmatch(name)]
    lost = [name for name in objects if differences[name] == "changed"]
    lost += [name for name, change in differences.items() if change != "added" and name.startswith("lfs/objects/")]
    if differences.get("index") == "removed":
        lost.append("index")
    for name in lost:
        mirror.put_back(name)
    if removed := [name for name in objects if differences[name] == "removed"]:
        ids = [found for name in removed for found in _object_ids(git, mirror, name)]
        listed = git.run_in(mirror.source, "cat-file", "--batch-check", lines=ids)
        if listed is None or " missing" in listed:
            lost += removed
            for name in removed:
                mirror.put_back(name)
    return bool(lost)


def keep_commits(git: Git, mirror: Mirror, differences: Differences, own_commits: set[str]) -> list[str]:
    """Says what was done for each branch, tag or stash whose commits nothing leads to any more.

    `own_commits` are those that commands made, which they may amend and drop. The new ones are added to it.
    """
    if not any(map(_REFERENCE.fullmatch, differences)):
        return []
    _make_folders(mirror)
    before, after = _tips(git, mirror, of_copy=True), _tips(git, mirror, of_copy=False)
    own_commits.update(_commits(git, mirror, after.values(), before.values()))
    done = []
    for name, tip in before.items():
        if after.get(name) == tip or name.startswith("refs/remotes/"):
            continue
        is_deleted = name.startswith("refs/") and name not in after
        holders = [held for holder, held in after.items() if not (is_deleted and holder.startswith("refs/remotes/"))]
        if own_commits.issuperset(_commits(git, mirror, [tip], holders)):
            continue
        is_replaced = name in after and name != "HEAD" and not git.run_in(mirror.source, "merge-base", tip, after[name])
        if (is_deleted or is_replaced) and _set(git, mirror, name, tip):
            after[name] = tip
            done.append(f"{name} was {'deleted' if is_deleted else 'replaced'}, and was put back")
        elif _set(git, mirror, kept := f"{KEPT}/{tip[:12]}", tip):
            after[kept] = tip
            done.append(f"commits were dropped from {name.split()[0]}, and are kept as {kept}")
    return done


def _make_folders(mirror: Mirror) -> None:
    for folder in ("refs", "objects"):
        (mirror.copy / folder).mkdir(parents=True, exist_ok=True)


def _object_ids(git: Git, mirror: Mirror, name: str) -> list[str]:
    if loose := _LOOSE_OBJECT.fullmatch(name):
        return [loose[1] + loose[2]]
    index = (mirror.copy / name).with_suffix(".idx")
    listed = git.run("show-index", given=index.read_bytes()) if index.is_file() else ""
    return [line.split()[1] for line in (listed or "").splitlines()]


def _tips(git: Git, mirror: Mirror, *, of_copy: bool) -> dict[str, str]:
    """The commit of each reference and stash. HEAD is last, so that its branch is dealt with first."""
    folder = mirror.copy if of_copy else mirror.source
    listed = git.run_in(folder, "for-each-ref", "--format=%(refname) %(objectname)") or ""
    tips = dict(line.split(" ") for line in listed.split("\n") if line)
    if tips.pop("refs/stash", ""):
        stashes = git.run_in(folder, "rev-list", "--walk-reflogs", "refs/stash") or ""
        tips |= {f"stash {commit}": commit for commit in stashes.split()}
    if head := git.run_in(folder, "rev-parse", "--verify", "--quiet", "HEAD"):
        tips["HEAD"] = head.strip()
    return tips


def _commits(git: Git, mirror: Mirror, tips: Iterable[str], but_not: Iterable[str]) -> list[str]:
    lines = [*tips, *(f"^{tip}" for tip in but_not)]
    return (git.run_in(mirror.source, "rev-list", "--ignore-missing", "--stdin", lines=lines) or "").split()


def _set(git: Git, mirror: Mirror, name: str, tip: str) -> bool:
    arguments = ("update-ref", "--no-deref", "-m", "unstall: put back", name, tip)
    return git.run_in(mirror.source, *arguments) is not None
