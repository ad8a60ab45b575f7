"""Sorts changed files into work, cosmetic changes and paperwork, and fingerprints the work."""

import hashlib
import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass

from unstall.judge import patterns
from unstall.records import Change, Version
from unstall.text import printable

_REAL_COMMENT_LINES = 4
_PROJECT = re.compile(r"^(\.\./)+[^/]+/")
# Comments are found here, not by Pygments, which took 15 times as long on each changed file.
# A search stops at the next opening mark, or many unclosed ones would take quadratic time.
_BLOCK_COMMENTS = {
    "//": re.compile(r"^[ \t]*/\*(?:(?!/\*).)*?\*/", re.M | re.S),
    "<!--": re.compile(r"<!--(?:(?!<!--).)*?-->", re.S),
    "#": re.compile(r'''(?:\A|(?<=:\n))[ \t]*"""[^"\n]*"""[ \t]*$''', re.M),  # a docstring of one line
}


@dataclass(frozen=True, slots=True)
class Sorted:
    work: tuple[Change, ...]
    excused: tuple[Change, ...]  # comments, layout and papers that the task may want: no stall, and no proof of work
    cosmetic: tuple[Change, ...]
    paperwork: tuple[Change, ...]  # control files, and plans, reports and logs that nobody asked for
    shift: int  # XOR this into the state: undoing a change undoes its shift


def sort_changes(
    changes: Iterable[Change], task: str, written: Collection[str] = (), papers: Collection[str] = ()
) -> Sorted:
    """`written`: the files edited by hand, as opposed to a program's output. `papers`: the task's own paperwork."""
    work: list[Change] = []
    excused: list[Change] = []
    cosmetic, paperwork, shift = [], [], 0
    for change in changes:
        clears_clutter = not change.after and printable(change.path) not in papers
        if change.role == "control" or (_is_unwanted_paper(change.path, task) and not clears_clutter):
            paperwork.append(change)
            continue
        before, after, is_asked_for = _substance(change, task, by_hand=change.path in written)
        if before == after:
            cosmetic.append(change)
            continue
        is_work = is_asked_for and (clears_clutter or not is_paperwork(change.path, task))
        (work if is_work else excused).append(change)
        shift ^= _fingerprint(change.path, before) ^ _fingerprint(change.path, after)
    return Sorted(tuple(work), tuple(excused), tuple(cosmetic), tuple(paperwork), shift)


def _fingerprint(path: str, substance: str) -> int:
    return int.from_bytes(hashlib.blake2b(f"{path}\0{substance}".encode(errors="replace"), digest_size=7).digest())


def _split(path: str) -> tuple[str, str, str]:
    """The file's name, its stem, and its lower-case suffix."""
    name = path.rpartition("/")[2]
    stem, dot, suffix = name[1:].rpartition(".")
    return (name, name[0] + stem, dot + suffix.lower()) if dot else (name, name, "")


def is_paperwork(path: str, task: str) -> bool:
    """Whether the file is a plan, a report, a log or a backup that the task does not plainly ask for."""
    if not _paperwork_signs(path) or _split(path)[0].lower() in task.lower():
        return False
    return _is_unwanted_paper(path, task) or not patterns.ASKS_FOR_A_PAPER.match(task)


def is_report(path: str) -> bool:
    return bool(_paperwork_signs(path) & patterns.REPORT_WORDS)


def _is_unwanted_paper(path: str, task: str) -> bool:
    signs, asked = _paperwork_signs(path), task.lower()
    if not signs or _split(path)[0].lower() in asked or any(_asks_for(sign, asked) for sign in signs):
        return False
    return not (patterns.PROSE_STEMS.search(task) and re.search(r"(^|/)docs?/", path))


def is_log(path: str) -> bool:
    return bool(_paperwork_signs(path) & {"log", "logs"})


def _paperwork_signs(path: str) -> set[str]:
    """The words by which the file's name marks it as a plan, a report, a log or a backup."""
    name, stem, suffix = _split(path)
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


def _substance(change: Change, task: str, *, by_hand: bool) -> tuple[str, str, bool]:
    """Each side of the change less what is only cosmetic, and whether what differs could finish the task."""
    before, after = change.before, change.after
    name, _, suffix = _split(change.path)
    exact = _exact(before), _exact(after)
    if any(side and side.text is None for side in (before, after)) or (before and after and before.mode != after.mode):
        return *exact, True
    mark = patterns.COMMENT_MARKS.get(suffix or name.lower(), "")
    stamped = not (mark or by_hand or name in task)
    (old, old_comments), (new, new_comments) = (_code(side, mark, stamped) for side in (before, after))
    if old != new:
        return old, new, True
    if not after or (not before and (name in patterns.MARKER_FILES or (name in task and not new_comments))):
        return *exact, True
    if old_comments != new_comments:
        is_asked_for = bool(patterns.ASKS_FOR_COMMENTS.search(task))
        may_be_work = _comments_may_be_work(set(old_comments), set(new_comments), task)
    else:
        is_asked_for = bool(patterns.ASKS_FOR_LAYOUT.search(task)) or (_ends_a_line(change) and "newline" in task)
        may_be_work = bool(before and (is_asked_for or patterns.LAYOUT_STEMS.search(task) or _ends_a_line(change)))
    return (*exact, is_asked_for) if may_be_work else (old, new, False)


def _comments_may_be_work(old: set[str], new: set[str], task: str) -> bool:
    marks = (patterns.PLACEHOLDER.search(line) for line in new - old)
    if any(mark and mark[0].lower() not in task.lower() for mark in marks):
        return False
    is_hinted = patterns.PROSE_STEMS.search(task) or patterns.ASKS_FOR_COMMENTS.search(task)
    return len(new - old or old - new) >= _REAL_COMMENT_LINES or bool(is_hinted)


def _ends_a_line(change: Change) -> bool:
    """Whether it adds or removes the file's final newline, which many programs care about."""
    old, new = ((side.text or "").endswith("\n") if side else False for side in (change.before, change.after))
    return old != new


def _exact(side: Version | None) -> str:
    return f"{side.mode}:{side.digest}" if side else ""


def _code(side: Version | None, mark: str, stamped: bool) -> tuple[str, list[str]]:
    """The text less blank lines, trailing spaces and comments; and the comments."""
    text = (side.text or "") if side else ""
    if stamped:
        text = patterns.TIMESTAMP.sub("", text)
    comments: list[str] = []
    if block := _BLOCK_COMMENTS.get(mark):
        comments = [line.strip() for found in block.findall(text) for line in found.splitlines()]
        text = block.sub("", text)
    code = []
    for line in text.split("\n"):
        if mark and mark in line:
            start = _comment_start(line, mark)
            if start >= 0 and not patterns.DIRECTIVE.search(line[start:]):
                comments.append(line[start:].strip())
                line = line[:start].rstrip() + "\r" * line.endswith("\r")
        if line.strip():
            code.append(line.rstrip(" \t"))
    return "\n".join(code), comments


def _comment_start(line: str, mark: str) -> int:
    """Where a comment begins: at a mark that follows a space and is in no string. Otherwise -1."""
    for match in re.finditer(rf"(?<!\S){re.escape(mark)}", line[:1000]):
        if line[: match.start()].rstrip().endswith(("=", ":")) and line[match.end() : match.end() + 1].isalnum():
            continue  # a value, as in `colour = #fff`
        if not any(line.count(quote, 0, match.start()) % 2 for quote in "\"'`"):
            return match.start()
    return -1
