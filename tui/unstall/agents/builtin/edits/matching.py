"""Replaces a piece of text. Wrong indentation and trailing spaces are forgiven while the match is still unique."""

from rapidfuzz import fuzz, process

from unstall.agents.builtin.edits import BadEdit
from unstall.agents.builtin.edits.lines import indent_of, join, moved, split
from unstall.text import clip, count

_NEAR = 55  # percent of likeness, below which the nearest lines would only mislead
_LONGEST_HINT = 1500  # characters


def replace_once(text: str, old: str, new: str) -> str:
    if not old and text:
        raise BadEdit("`old` is empty. Give the text to replace.")
    start = text.find(old)
    if start >= 0 and old and text.find(old, start + 1) >= 0:
        raise _ambiguous(max(text.count(old), 2))
    if start >= 0 and not _lacks_indentation(text, start, old, new):
        return text[:start] + new + text[start + len(old) :]
    lines, old_lines = split(text), split(old.strip("\n"))
    starts = find_lines(lines, old_lines)
    if len(starts) > 1:
        raise _ambiguous(len(starts))
    if not starts:
        raise missed(lines, old_lines)
    return join(replace_lines(lines, starts[0], old_lines, split(new.strip("\n"))), like=text)


def _lacks_indentation(text: str, start: int, old: str, new: str) -> bool:
    """Whether `old` is one whole line less some of its indentation, so that the further lines of `new` lack it too."""
    missing = text[text.rfind("\n", 0, start) + 1 : start]
    line = text[start:].partition("\n")[0]
    if not missing.isspace() or not old.strip() or old.rstrip() != line.rstrip():
        return False
    first, *further = [each for each in split(new) if each.strip()] or [""]
    if not further:
        return False
    # The second line tells which was meant: it is either where the file needs it, or where `old` would.
    depth, needed = len(indent_of(further[0])), len(missing + indent_of(line))
    return depth <= needed if first.rstrip().endswith((":", "{")) else depth == len(indent_of(old))


def find_lines(lines: list[str], wanted: list[str]) -> list[int]:
    """Where `wanted` starts, by the strictest comparison that finds it at all."""
    for simplify in (str, str.rstrip, str.strip):
        have, want = list(map(simplify, lines)), list(map(simplify, wanted))
        starts = [at for at, line in enumerate(have) if [line] == want[:1] and have[at : at + len(want)] == want]
        if starts:
            return starts
    return []


def replace_lines(lines: list[str], start: int, old: list[str], new: list[str]) -> list[str]:
    """Puts `new` where `old` was found, with its indentation corrected as that of `old` had to be."""
    found = lines[start : start + len(old)]
    pairs = [(indent_of(given), indent_of(real)) for given, real in zip(old, found, strict=True) if given.strip()]
    first_new = next((indent_of(line) for line in new if line.strip()), "")
    # A model that got `old` wrong may still have indented `new` as the file is.
    is_new_right = any(given != real == first_new for given, real in pairs[:1])
    if any(given != real for given, real in pairs) and not is_new_right:
        new = _reindented(new, pairs)
    return [*lines[:start], *new, *lines[start + len(old) :]]


def _reindented(new: list[str], pairs: list[tuple[str, str]]) -> list[str]:
    """`pairs` holds each indentation that the model gave, with the one that the file has there."""
    real_of = dict(pairs[1:])
    first_given, first_real = pairs[0]
    # Models often strip the first line alone, and then it says nothing of the others.
    real_of.setdefault(first_given, first_real)
    result = [moved(line, first_given, first_real) for line in new[:1] if indent_of(line) == first_given]
    for line in new[len(result) :]:
        if known := [given for given in real_of if line.startswith(given)]:
            given = max(known, key=len)
            result.append(moved(line, given, real_of[given]))
        else:
            outdent = len(first_given) - len(indent_of(line))
            result.append(moved(line, indent_of(line), first_real[: max(len(first_real) - outdent, 0)]))
    return result


def missed(lines: list[str], wanted: list[str]) -> BadEdit:
    """The error for text that is not there, with the lines that come nearest to it."""
    stripped = [line.strip() for line in lines]
    offset, longest = max(enumerate(line.strip() for line in wanted), key=lambda pair: len(pair[1]), default=(0, ""))
    likely = process.extract(longest[:200], stripped, scorer=fuzz.ratio, limit=20, score_cutoff=_NEAR)
    if not likely:
        return BadEdit("The text to replace is not in the file. Read it again.")
    whole = "\n".join(line.strip() for line in wanted)[:_LONGEST_HINT]
    starts = [max(index - offset, 0) for _, _, index in likely]
    start = max(starts, key=lambda at: fuzz.ratio(whole, "\n".join(stripped[at : at + len(wanted)])[:_LONGEST_HINT]))
    nearest = clip("\n".join(lines[start : start + len(wanted)]), _LONGEST_HINT)
    return BadEdit(f"The text to replace is not in the file. The nearest is at line {start + 1}:\n{nearest}")


def _ambiguous(times: int) -> BadEdit:
    return BadEdit(f"The text to replace is in the file {count(times, 'time')}. Include more of the text around it.")
