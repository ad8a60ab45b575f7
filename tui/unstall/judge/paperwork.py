"""Tells by its name whether a file is a plan, a report, a log or a backup, and whether the task asks for it."""

import re
from collections.abc import Set
from functools import lru_cache

from unstall.judge import patterns

_PROJECT = re.compile(r"^(\.\./)+[^/]+/")


def split_name(path: str) -> tuple[str, str, str]:
    """The file's name, its stem, and its lower-case suffix."""
    name = path.rpartition("/")[2]
    stem, dot, suffix = name[1:].rpartition(".")
    return (name, name[0] + stem, dot + suffix.lower()) if dot else (name, name, "")


def is_paperwork(path: str, task: str) -> bool:
    """Whether the file is a plan, a report, a log or a backup that the task does not plainly ask for."""
    if not _paperwork_signs(path) or split_name(path)[0].lower() in task.lower():
        return False
    return is_unwanted_paper(path, task) or not patterns.ASKS_FOR_A_PAPER.match(task)


def is_report(path: str) -> bool:
    return bool(_paperwork_signs(path) & patterns.REPORT_WORDS)


def is_unwanted_paper(path: str, task: str) -> bool:
    signs, asked = _paperwork_signs(path), task.lower()
    if not signs or split_name(path)[0].lower() in asked or any(_asks_for(sign, asked) for sign in signs):
        return False
    return not (patterns.PROSE_STEMS.search(task) and re.search(r"(^|/)docs?/", path))


def is_log(path: str) -> bool:
    return bool(_paperwork_signs(path) & {"log", "logs"})


@lru_cache(maxsize=256)  # Several rules ask about each file.
def _paperwork_signs(path: str) -> Set[str]:
    """The words by which the file's name marks it as a plan, a report, a log or a backup."""
    name, stem, suffix = split_name(path)
    words = re.findall(r"[^\W\d_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", stem).lower())
    words = [word for word in words if word not in patterns.NAME_FILLERS] or [""]
    folders = _PROJECT.sub("", path).lower().split("/")[:-1]
    if patterns.BACKUP.search(name):
        return {"backup"}
    if not patterns.PRODUCT_FOLDERS.isdisjoint(folders):
        return set()
    if suffix in patterns.LOG_SUFFIXES and name != "a.out":
        return {"log"}
    if suffix in patterns.PAPERWORK_DATA_SUFFIXES and not folders:
        return {words[0]} & patterns.PAPERWORK_DATA_NAMES
    if not (suffix in patterns.PAPERWORK_SUFFIXES or (not suffix and stem.isupper())):
        return set()
    signs = set(folders) & patterns.PAPERWORK_FOLDERS
    # Deep in a tree, `order_status.txt` is more likely a part of the product than a report.
    if (folders in ([], ["docs"], ["doc"]) or stem.isupper() or (len(words), suffix) == (1, ".md")) and (
        patterns.PRODUCT_WORDS.isdisjoint(words)
    ):
        signs |= {words[0]} & patterns.PAPERWORK_FIRST_WORDS
        signs |= set() if folders else {words[0]} & patterns.PAPERWORK_TOP_FIRST_WORDS
        signs |= {words[-1], "".join(words)} & patterns.PAPERWORK_LAST_WORDS
    return signs


def _asks_for(word: str, task: str) -> bool:
    own = rf"(?<![a-z_]){re.escape(word.strip('.').removesuffix('s'))}s?(?![a-z_(])"
    return bool(re.search(own, task)) or any(stem in task for stem in patterns.TRANSLATIONS.get(word, ()))
