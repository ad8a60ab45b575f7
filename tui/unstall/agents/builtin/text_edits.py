"""Turns a reply in plain text into calls: decides which file each block is for, and which blocks are no edits."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass

from unstall.agents.builtin.edits.merging import defined_in
from unstall.agents.builtin.edits.syntax import language_named, language_of
from unstall.agents.builtin.replies import Block, blocks
from unstall.workspace.layout import mentions

_TEST_FILE = re.compile(r"(^|[/_.-])(tests?|specs?|check)([/_.-])|Tests?\.")
_DIFF_HEADER = re.compile(r"^(?:\+\+\+ (?:b/)?|\*\*\* Update File: )(\S+)", re.MULTILINE)
_OUTPUT_LABELS = ("output", "log", "console")
_KIN = {"tsx": "javascript", "typescript": "javascript", "c": "cpp"}


@dataclass(frozen=True, slots=True)
class TextEdit:
    path: str  # as the model would give it
    code: str
    is_diff: bool = False

    def changes(self, text: str) -> bool:
        """False for a block that only repeats lines of the file, in their order."""
        lines = iter(line.strip() for line in text.split("\n"))
        return self.is_diff or not all(line.strip() in lines for line in self.code.split("\n") if line.strip())


def text_edits(reply: str, files: Mapping[str, str], prompt: str) -> list[TextEdit]:
    """`files` holds the text of each file that the prompt names or the model read: empty if it is not made yet."""
    found = [_with_diff_path(block) for block in blocks(reply)]
    tests = {name: text for name, text in files.items() if _TEST_FILE.search(name)}
    sources = {name: text for name, text in files.items() if name not in tests}
    labelled = {block: _meant(block, files) for block in found if block.path and _suits(block, block.path)}
    bare = [block for block in found if not block.path]
    paths = labelled | _owners(bare, sources)
    # Models follow their code with tests and examples. So these guesses are made only for a reply with no other edit.
    paths = paths or _newcomer(bare, sources, prompt) or _owners(bare, tests) or _newcomer(bare, tests, prompt)
    return [TextEdit(paths[block], block.code, _is_diff(block)) for block in dict.fromkeys(found) if block in paths]


def only_source(files: Mapping[str, str]) -> str:
    """The text of the one file of code that is not a test, to which a block needs no path. Empty if there is none."""
    sources = [name for name in files if not _TEST_FILE.search(name)]
    return files[sources[0]] if len(sources) == 1 and defined_in(sources[0], files[sources[0]]) else ""


def has_stray_code(reply: str) -> bool:
    """Whether a reply in which no edit was found seems to hold one."""
    return any(defined_in(f"any.{each.language}", each.code) or _is_diff(each) for each in blocks(reply))


def _is_diff(block: Block) -> bool:
    return block.language in ("diff", "patch") and not block.path.endswith((".diff", ".patch"))


def _with_diff_path(block: Block) -> Block:
    if _is_diff(block) and len(paths := _DIFF_HEADER.findall(block.code)) == 1:
        hunks = re.sub(r"\A((diff|index|---|\+\+\+|\*\*\*) .*\n)+|\*\*\* End Patch\s*\Z", "", block.code)
        return Block(hunks, block.language, block.path or paths[0], block.lead_in)
    return block


def _meant(block: Block, files: Mapping[str, str]) -> str:
    """Models shorten a path to its last part, or make up folders for it."""
    path = os.path.normpath(block.path)
    namesakes = [name for name in files if os.path.basename(name) == os.path.basename(path)]
    owners = [name for name in namesakes if _belongs(block, name, files[name])]
    return owners[0] if len(owners) == 1 and not files.get(path) else path


def _suits(block: Block, name: str) -> bool:
    """A command or its output is no content for the file that is named above it."""
    own, files = language_named(block.language), language_of(name)
    if block.language in _OUTPUT_LABELS:
        return False
    return not (own and files) or _KIN.get(own, own) == _KIN.get(files, files)


def _owners(bare: list[Block], files: Mapping[str, str]) -> dict[Block, str]:
    """For each block, the one file that already defines what it defines."""
    owners = {}
    for block in bare:
        names = [name for name, text in files.items() if _suits(block, name) and _belongs(block, name, text)]
        names = [name for name in names if name in mentions(block.lead_in)] or names
        if len(names) == 1:
            owners[block] = names[0]
    return owners


def _belongs(block: Block, name: str, text: str) -> bool:
    if _is_diff(block):
        removed = [line[1:].strip() for line in block.code.split("\n") if line.startswith("-") and line[1:].strip()]
        return bool(removed) and all(line in text for line in removed)
    # An example of use often has a `main` of its own.
    names = defined_in(name, block.code) & defined_in(name, text)
    return bool(names - {"main", "Main"} or (names and defined_in(name, text) <= {"main", "Main"}))


def _newcomer(bare: list[Block], files: Mapping[str, str], prompt: str) -> dict[Block, str]:
    """The first block that is a file which the prompt asks for, or defines a name which the prompt asks for."""
    asked_for = set(re.findall(r"\w+", prompt))
    for block in (block for block in bare if not _is_diff(block)):
        suited = [name for name in files if _has_language_of(block, name)]
        names = [name for name in suited if name in mentions(block.lead_in)] or suited
        names = [name for name in names if not files[name].strip()] or names
        if len(names) == 1 and (not files[names[0]].strip() or defined_in(names[0], block.code) & asked_for):
            return {block: names[0]}
    return {}


def _has_language_of(block: Block, name: str) -> bool:
    if not block.language:
        return bool(defined_in(name, block.code))
    if language_named(block.language):
        return bool(language_of(name)) and _suits(block, name)
    return os.path.splitext(name)[1] == f".{block.language}"
