"""Copies and removes files of any kind, following no link. A second process runs this too, so it needs no library."""

import logging
import os
import shutil
import stat

log = logging.getLogger(__name__)


def copy_all(source: str, target: str, to_copy: list[str], to_link: list[str]) -> set[str]:
    """Returns the names that could not be read. "." names `source` itself."""
    draft, failed = f"{target}.{os.getpid()}", set()
    for names, may_link in (to_copy, False), (to_link, True):
        for name in names:
            try:
                copy_file(path_in(source, name), path_in(target, name), draft, may_link=may_link)
            except (FileNotFoundError, PermissionError, shutil.SpecialFileError) as error:
                log.debug("Cannot copy %s from %s: %s", name, source, error)
                failed.add(name)
    return failed


def copy_file(source: str, target: str, draft: str, *, may_link: bool) -> None:
    """The copy is made at `draft`, so that a crash leaves no part of a file to pass for the whole."""
    if not os.path.isdir(folder := os.path.dirname(target)):
        os.makedirs(folder, exist_ok=True)
    if may_link:
        try:
            os.link(source, target, follow_symlinks=False)
            return
        except OSError as error:
            log.debug("Cannot link %s, so it is copied: %s", source, error)
    remove(draft)
    if stat.S_ISREG(mode := os.lstat(source).st_mode) or stat.S_ISLNK(mode):
        shutil.copy(source, draft, follow_symlinks=False)
    else:  # a socket or a pipe, which has no content
        os.mknod(draft, mode)
        os.chmod(draft, stat.S_IMODE(mode))
    if draft != target:
        remove(target)
        os.rename(draft, target)


def path_in(top: str, name: str) -> str:
    """As text, since making a Path costs more than looking at the file does."""
    return top if name == "." else f"{top}/{name}"


def remove(path: str | os.PathLike[str]) -> None:
    if not os.path.lexists(path):
        return
    if stat.S_ISDIR(os.lstat(path).st_mode):
        shutil.rmtree(path)
    else:
        os.unlink(path)
