"""Finds the words that differ between a removed line and the added one that replaces it."""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise

from textual.content import Span

from unstall.app.diff.parsing import DiffLine

_WORD = re.compile(r"\w+|.")
_LONGEST_LINE = 1_000  # characters
_LEAST_IN_COMMON = 0.4  # Lines that share less are different lines, and marking most of each would only be noise.


def changed_words(passage: Sequence[DiffLine]) -> Iterator[tuple[int, Span]]:
    """Each line's index with the span to mark in it. Lines pair up where as many were added as removed."""
    runs = [(kind, list(run)) for kind, run in groupby(range(len(passage)), lambda index: passage[index].kind)]
    for (kind, removed), (next_kind, added) in pairwise(runs):
        if (kind, next_kind) != ("-", "+") or len(removed) != len(added):
            continue
        for old_index, new_index in zip(removed, added, strict=True):
            old, new = passage[old_index].text, passage[new_index].text
            if max(len(old), len(new)) > _LONGEST_LINE:
                continue
            start = _shared(_WORD.findall(old), _WORD.findall(new))
            end = _shared(_WORD.findall(old[start:])[::-1], _WORD.findall(new[start:])[::-1])
            indent = len(old[:start]) - len(old[:start].lstrip())
            if start + end - indent >= _LEAST_IN_COMMON * (max(len(old), len(new)) - indent):
                yield old_index, Span(start, len(old) - end, "$removed-words")
                yield new_index, Span(start, len(new) - end, "$added-words")


def _shared(words: list[str], others: list[str]) -> int:
    """How many characters the two lists have in common at their start."""
    length = 0
    for word, other in zip(words, others, strict=False):
        if word != other:
            break
        length += len(word)
    return length
