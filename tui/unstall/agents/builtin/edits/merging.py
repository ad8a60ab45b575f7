"""Merges a block of code into a file. Each definition replaces the one of its name or is added, and the rest stays."""

import os
import re
import textwrap
from collections import Counter
from dataclasses import dataclass

from rapidfuzz import fuzz

from unstall.agents.builtin.edits import BadEdit
from unstall.agents.builtin.edits.fragments import USE_A_DIFF, merge_fragment
from unstall.agents.builtin.edits.imports import with_import
from unstall.agents.builtin.edits.lines import indent_of, join, leaves_code_out, moved, split
from unstall.agents.builtin.edits.outline import Part, outline, outline_of_block, string_lines, walk
from unstall.agents.builtin.edits.syntax import language_of, new_syntax_error, syntax_error

_ALL_IN_CLASSES = ("java", "csharp")
_ALIKE = 75  # percent, from which a loose statement is a new wording of one in the file
_TAKES_SELF = re.compile(r"\(\s*(&\s*)?(mut )?(self|cls)\b")
_EXPORT = re.compile(r"\s*(export (default )?|pub(\(\w+\))? )?")
_DOCUMENTS = ("/**", "///", "#[", "@")
_DECORATES = ("@", "[", "#[", "template")

Scope = tuple[int, ...]  # the way down to a class, by each one's place among the parts that hold it


@dataclass(frozen=True, slots=True)
class Merged:
    text: str
    left_out: tuple[str, ...] = ()  # the first line of each statement that seemed to be only an example


def defined_in(name: str, code: str) -> set[str]:
    """The names of the functions and classes in some code for the named file, at any depth."""
    if not (language := language_of(name)):
        return set()
    return {part.name.split()[0] for part, _ in walk(outline_of_block(code, language)[0]) if part.is_definition}


def merge_block(name: str, text: str, block: str) -> Merged:
    if not text.strip():
        merged = Merged(join(split(block)))
    elif defined_in(name, block):
        _require_whole(name, block)
        merged = _Merge(name, text, block).run()
    else:
        merged = Merged(merge_fragment(text, block))
    if error := new_syntax_error(name, text, merged.text):
        raise BadEdit(f"That would break the syntax ({error}).")
    if lost := _names(name, text) - _names(name, merged.text):
        raise BadEdit(f"That would drop {', '.join(lost)}. {USE_A_DIFF}")
    return merged


def _require_whole(name: str, block: str) -> None:
    """In Python, a line that is wrongly indented would fall out of its function, and pass for an example."""
    opening = "if True:\n" if indent_of(block.lstrip("\n")) else ""
    if language_of(name) == "python" and (error := syntax_error(name, opening + block)):
        raise BadEdit(f"The block has a syntax error ({error}).")


def _names(name: str, text: str) -> Counter[str]:
    """The definitions that no block may take away. What is inside a function belongs to that function."""
    parts = walk(outline(text, language)) if (language := language_of(name)) else ()
    return Counter(
        part.name for part, above in parts if part.is_definition and all(each.kind == "class" for each in above)
    )


def _source(lines: list[str], part: Part) -> str:
    return " ".join(" ".join(lines[part.start : part.end]).split())


def _heading(lines: list[str], part: Part) -> str:
    return "".join(lines[part.name_line].split()).rstrip("{:")


class _Merge:
    """The file is outlined again after each change, so that line numbers are never stale."""

    def __init__(self, name: str, text: str, block: str) -> None:
        self._module = os.path.splitext(os.path.basename(name))[0]
        self._language = language_of(name)
        self._text = text
        self._lines = split(text)
        self._outlined: list[str] = []
        self._outline: tuple[Part, ...] = ()
        self._block = split(block)
        self._parts, self._are_members = outline_of_block(block, self._language)
        self._string_lines = string_lines(block, self._language)
        self._left_out: list[str] = []

    def run(self) -> Merged:
        self._merge_parts(self._parts, ())
        return Merged(join(self._lines, like=self._text), tuple(self._left_out))

    def _members(self, scope: Scope) -> tuple[Part, ...]:
        if self._outlined != self._lines:
            self._outlined, self._outline = self._lines.copy(), outline(join(self._lines), self._language)
        parts = self._outline
        for index in scope:
            parts = parts[index].members
        return parts

    def _merge_parts(self, parts: tuple[Part, ...], scope: Scope) -> None:
        for part in parts:
            if part.kind == "import":
                self._add_import(part)
            elif part.kind == "preamble" or self._is_placeholder(part):
                continue
            elif found := self._find(part, parts, scope):
                self._replace(part, found)
            elif part.is_definition or scope or self._belongs(part):
                self._add(part, parts, scope or self._class_for(part))
            else:
                self._left_out.append(self._block[part.start].strip())

    def _is_placeholder(self, part: Part) -> bool:
        return _source(self._block, part) in ("...", "pass", "…")

    def _add_import(self, part: Part) -> None:
        statement = textwrap.dedent(join(self._block[part.start : part.end]))
        # An example of use imports the very file.
        if not re.search(rf"^from {re.escape(self._module)} |['\"]\./{re.escape(self._module)}['\".]", statement):
            self._lines = with_import(self._lines, self._members(()), statement)

    def _find(self, part: Part, siblings: tuple[Part, ...], scope: Scope) -> Scope | None:
        """Where the file has its own version of the part."""
        members = self._members(scope)
        if not part.name:
            return self._find_statement(part, siblings, members, scope)
        found = [((*scope, at), old) for at, old in enumerate(members) if self._is_same(old, part)]
        if not scope and part.is_definition and (not found or self._is_member(part)):
            found = self._find_inside(part, members, ()) or found
        heading = _heading(self._block, part)
        # An overload that the block also holds is spoken for.
        others = {_heading(self._block, each) for each in siblings if each.name == part.name} - {heading}
        found = [(where, old) for where, old in found if _heading(self._lines, old) not in others]
        found = [(where, old) for where, old in found if _heading(self._lines, old) == heading] or found
        if len(found) > 1:
            raise BadEdit(f"The file has more than one {part.name}. Send it inside its class, or as a ```diff block.")
        return found[0][0] if found else None

    def _is_same(self, old: Part, part: Part) -> bool:
        return old.name == part.name and old.is_definition == part.is_definition

    def _find_inside(self, part: Part, members: tuple[Part, ...], scope: Scope) -> list[tuple[Scope, Part]]:
        """A method or an inner function that was sent without what holds it."""
        found: list[tuple[Scope, Part]] = []
        for at, old in enumerate(members):
            if scope and self._is_same(old, part):
                is_alike = _heading(self._lines, old) == _heading(self._block, part)
                if is_alike or part.kind == "class" or self._is_member(part) or self._language == "ruby":
                    found.append(((*scope, at), old))
            found += self._find_inside(part, old.members, (*scope, at))
        return found

    def _is_member(self, part: Part) -> bool:
        line = self._block[part.name_line]
        if part.kind != "function" or re.search(r"\b(enum|interface|record|struct)\b", line):
            return False
        is_indented = bool(indent_of(line))
        return self._are_members or is_indented or self._language in _ALL_IN_CLASSES or bool(_TAKES_SELF.search(line))

    def _find_statement(
        self, part: Part, siblings: tuple[Part, ...], members: tuple[Part, ...], scope: Scope
    ) -> Scope | None:
        source = _source(self._block, part)
        others = {_source(self._block, each) for each in siblings} - {source}
        statements = {at: _source(self._lines, old) for at, old in enumerate(members) if old.kind == "statement"}
        likeness = {at: fuzz.ratio(source, old) for at, old in statements.items() if old not in others}
        best = max(likeness, key=likeness.__getitem__, default=None)
        if best is None or likeness[best] < (_ALIKE if self._repeats(siblings, members) else 100):
            return None
        return (*scope, best)

    def _repeats(self, parts: tuple[Part, ...], members: tuple[Part, ...]) -> bool:
        """Whether the block seems to be all of the file or class, so that its loose statements are the file's."""
        has_all_names = {old.name for old in members if old.name} <= {part.name for part in parts}
        statements = [sum(each.kind == "statement" for each in side) for side in (members, parts)]
        return has_all_names and 0 < statements[0] <= statements[1]

    def _belongs(self, part: Part) -> bool:
        """Whether a new value or statement is part of the work. Models often add examples of use after their code."""
        if self._are_members or self._repeats(self._parts, self._members(())):
            return True
        if not part.name:
            return False
        definitions = [each for each in self._parts if each.is_definition]
        if not any(each.start < part.start for each in definitions) or part.name.isupper() or "exports" in part.name:
            return True
        # A function's own variable of that name is no use of the value.
        uses = " ".join(_source(self._block, each) for each in definitions)
        is_example = any(each.kind == "statement" and each.start > part.start for each in self._parts)
        return part.name in re.findall(r"\w+", uses) and not is_example

    def _class_for(self, part: Part) -> Scope:
        """Where a new part goes that came without a class around it."""
        if not (self._is_member(part) or self._are_members):
            return ()
        for sibling in self._parts:
            if sibling.is_definition and len(found := self._find_inside(sibling, self._members(()), ())) == 1:
                return found[0][0][:-1]
        scope: Scope = ()
        while classes := [at for at, each in enumerate(self._members(scope)) if each.kind == "class"]:
            if len(classes) > 1:
                raise BadEdit(f"Send {part.name} inside the class that it belongs to.")
            scope = (*scope, classes[0])
        return scope

    def _replace(self, part: Part, where: Scope) -> None:
        members = self._members(where[:-1])
        old = members[where[-1]]
        if _source(self._lines, old) == _source(self._block, part) and not part.is_definition:
            return
        if any(each is not old and each.start < old.end and old.start < each.end for each in members):
            raise BadEdit(f"Line {old.start + 1} holds more than one thing. {USE_A_DIFF}")
        if old.kind == part.kind == "class" and old.members:
            self._merge_parts(part.members, where)
            self._replace_class_heading(part, self._members(where[:-1])[where[-1]])
            return
        if leaves_code_out(self._block[part.start : part.end], self._lines[old.start : old.end]):
            raise BadEdit(f"The block leaves out some of {part.name or 'a statement'}. Send it whole.")
        new = self._with_what_was_spared(part, old)
        lead = self._indented(part, range(part.lead, part.start), indent_of(self._lines[old.start]))
        has_new_lead = lead and lead[0].lstrip().startswith(_DOCUMENTS) and len(lead) >= old.start - old.lead
        if has_new_lead:
            self._lines[old.lead : old.end] = lead + new
        else:
            self._lines[old.start : old.end] = new

    def _replace_class_heading(self, part: Part, old: Part) -> None:
        """A bare heading only says where the methods go, so it never takes away a class's bases."""
        line, old_line = self._block[part.name_line], self._lines[old.name_line]
        is_longer = len(_heading(self._block, part)) > len(_heading(self._lines, old))
        is_alone = all(each.members and each.members[0].start > each.name_line for each in (part, old))
        if is_longer and is_alone and line.rstrip()[-1] == old_line.rstrip()[-1]:
            self._lines[old.name_line] = indent_of(old_line) + line.strip()

    def _with_what_was_spared(self, part: Part, old: Part) -> list[str]:
        """The part's lines, with the old docstring, decorators and `export` where the model did not repeat them."""
        lines = self._lines
        new = self._indented(part, range(part.start, part.end), indent_of(lines[old.start]))
        if old.docstring and not part.docstring and old.docstring.start > old.name_line:
            ends = (at for at in range(part.name_line - part.start, len(new) - 1) if re.search(r":\s*(#.*)?$", new[at]))
            if (heading_end := next(ends, None)) is not None:
                body = next((line for line in new[heading_end + 1 :] if line.strip()), "")
                docstring = lines[old.docstring.start : old.docstring.stop]
                kept = [moved(line, indent_of(docstring[0]), indent_of(body)) for line in docstring]
                new[heading_end + 1 : heading_end + 1] = kept
        old_export, export = _EXPORT.match(lines[old.start]), _EXPORT.match(new[0])
        if old_export and export and old_export[1] and not export[1] and part.name_line == part.start:
            new[0] = old_export[0] + new[0].lstrip()
        if part.name_line == part.start and lines[old.start].lstrip().startswith(_DECORATES):
            new[:0] = lines[old.start : old.name_line]
        return new

    def _add(self, part: Part, siblings: tuple[Part, ...], scope: Scope) -> None:
        members = self._members(scope)
        if scope and not members:
            raise BadEdit(f"Send the whole class that {part.name} belongs to.")
        if not members:
            self._lines += self._indented(part, range(part.lead, part.end), "")
            return
        neighbour, goes_after = self._neighbour(part, siblings, members)
        new = self._indented(part, range(part.lead, part.end), indent_of(self._lines[neighbour.start]))
        gap = []
        if part.is_definition or neighbour.is_definition:
            gap = ["", ""] if self._language == "python" and not scope else [""]
        at = neighbour.end if goes_after else neighbour.lead
        self._lines[at:at] = gap + new if goes_after else new + gap

    def _neighbour(self, part: Part, siblings: tuple[Part, ...], members: tuple[Part, ...]) -> tuple[Part, bool]:
        """The member that a new part goes beside, and whether it goes after it. The block's own order comes first."""

        def in_file(each: Part) -> Part | None:
            same_source = (old for old in members if _source(self._lines, old) == _source(self._block, each))
            same_name = (old for old in members if each.name and self._is_same(old, each))
            return next(same_source, None) or next(same_name, None)

        index = siblings.index(part)
        for each in reversed(siblings[:index]):
            if each.kind not in ("import", "preamble") and (old := in_file(each)):
                return old, True
        for each in siblings[index + 1 :]:
            if each.kind != "import" and (old := in_file(each)):
                return old, False
        # The statements that end a file, such as a call of `main`, may need the new part.
        earlier = [old for old in members if old.is_definition] or [old for old in members if old.kind != "statement"]
        return (earlier[-1], True) if earlier else (members[0], False)

    def _indented(self, part: Part, span: range, indent: str) -> list[str]:
        own = indent_of(self._block[part.start])
        return [self._block[at] if at in self._string_lines else moved(self._block[at], own, indent) for at in span]
