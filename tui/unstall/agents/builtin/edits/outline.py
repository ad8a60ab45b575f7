"""Divides source code into its parts: functions, classes and their members, imports, and loose statements."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from tree_sitter import Node

from unstall.agents.builtin.edits.syntax import first_error, parse

Kind = Literal["function", "class", "value", "import", "preamble", "statement"]

# The grammars name their nodes alike, so these serve for all of them.
_CLASS = re.compile(r"class(_def|_decl|_spec|$)|(^|_)module$|namespace_de|impl_item|mod_item|trait_|object_decl")
_FUNCTION = re.compile(r"function|method|constructor|(struct|enum|interface|record|type|type_alias)_(decl|item|spec)")
_VALUE = re.compile(r"^assignment|variable_assignment|declarator$|declaration$|_spec$|_item$|field_def|preproc_def")
_IMPORT = re.compile(r"import|include$|^use_decl|using_|namespace_use|extern_crate")
_REQUIRE = re.compile(r"require(_relative)?\b|(const|let|var) [^=]+= require\(")
_PREAMBLE = re.compile(r"package_|php_tag|hash_bang|shebang")
_LEAD = re.compile(r"comment|^attribute_item|^decorator$")
_WRAPPER = re.compile(
    r"decorated_definition|(export|expression|global)_statement|template_declaration"
    r"|(lexical|variable|var|const|type)_declaration"
)
_TRANSPARENT = re.compile(r"preproc_if|import_list")
_ACCESSOR = re.compile(r"@\w+\.(setter|deleter)\b|^\s*(?:\w+ )*?([gs]et) \w+\(")


@dataclass(frozen=True, slots=True)
class Part:
    """Lines are counted from 0, and a range leaves out its end."""

    kind: Kind
    name: str  # empty unless it is a function, a class or a value
    lead: int  # where the comments and attributes just above it start
    start: int
    name_line: int  # after its decorators
    end: int
    docstring: range
    members: tuple[Part, ...]  # of a function, those that it defines inside

    @property
    def is_definition(self) -> bool:
        return self.kind in ("function", "class")


def outline(text: str, language: str) -> tuple[Part, ...]:
    return _parts(parse(text, language))


def outline_of_block(block: str, language: str) -> tuple[tuple[Part, ...], bool]:
    """The parts of a piece of a file, and whether they can only stand inside a class."""
    opening = "<?php " if language == "php" and "<?" not in block else ""
    root = parse(opening + block, language)
    if first_error(root):
        in_class = parse(f"{opening}class Any {{ {block}\n}}", language)
        if not first_error(in_class):
            return _parts(in_class)[-1].members, True
    return tuple(part for part in _parts(root) if part.kind != "preamble"), False


def walk(parts: tuple[Part, ...], above: tuple[Part, ...] = ()) -> Iterator[tuple[Part, tuple[Part, ...]]]:
    """Each part at any depth, with those that hold it."""
    for part in parts:
        yield part, above
        yield from walk(part.members, (*above, part))


def string_lines(text: str, language: str) -> set[int]:
    """The lines that begin inside a string, where indentation is content. Docstrings are left out."""
    found: set[int] = set()
    nodes = [parse(text, language)]
    while nodes:
        node = nodes.pop()
        if node.start_point.row == node.end_point.row or _is_docstring(node):
            continue
        if re.search(r"(?<!concatenated_)string|heredoc_body|text_block", node.type):
            found.update(range(node.start_point.row + 1, _end(node)))
        nodes += node.named_children
    return found


def _parts(body: Node) -> tuple[Part, ...]:
    parts: list[Part] = []
    lead = range(0)
    for node in _children(body):
        start = node.start_point.row
        lead_start = lead.start if lead and lead.stop == start else start
        if not _LEAD.search(node.type):
            parts.append(_part(node, lead_start))
        elif not parts or parts[-1].end <= start:
            lead = range(lead_start, _end(node))
    return tuple(parts)


def _children(body: Node) -> Iterator[Node]:
    for node in body.named_children:
        if _TRANSPARENT.match(node.type):
            yield from _children(node)
        else:
            yield node


def _part(node: Node, lead: int) -> Part:
    inner = _unwrapped(node)
    name = _name_node(inner)
    kind = _kind(node, inner, is_named=name is not None)
    start = node.start_point.row
    if name is None or kind not in ("function", "class", "value"):
        return Part(kind, "", lead, start, start, _end(node), range(0), ())
    body = inner.child_by_field_name("body") or next(
        (each for each in inner.children if each.type == "class_body"), None
    )
    members = _parts(body) if body else ()
    docstring = next((range(part.start, part.end) for part in members[:1] if part.kind == "preamble"), range(0))
    if kind != "class":
        members = tuple(part for part in members if part.is_definition)
    name_line = name.start_point.row
    return Part(kind, _full_name(node, inner, name), lead, start, name_line, _end(node), docstring, members)


def _unwrapped(node: Node) -> Node:
    """The definition itself, without its decorators, `export` or `const`."""
    while _WRAPPER.fullmatch(node.type):
        inside = [each for each in node.named_children if not _LEAD.search(each.type)]
        inside = [each for each in inside if each.type != "template_parameter_list"]
        if len(inside) != 1:
            break
        node = inside[0]
    return node


def _name_node(node: Node) -> Node | None:
    if node.type == "impl_item":
        return node.child_by_field_name("type")
    if declarator := node.child_by_field_name("declarator"):
        return _name_node(declarator) or declarator
    for field in ("name", "left", "property"):
        if named := node.child_by_field_name(field):
            return named
    if node.type.endswith(("_declaration", "_declarator")):  # some grammars do not label the name
        for child in node.named_children:
            if child.type.endswith("identifier"):
                return child
            if child.type.endswith(("_declaration", "_declarator")):
                return _name_node(child)
    return None


def _kind(node: Node, inner: Node, *, is_named: bool) -> Kind:
    kind = inner.type
    if _PREAMBLE.match(kind) or _is_docstring(node):
        return "preamble"
    if _IMPORT.search(kind) or _REQUIRE.match(_text(node)):
        return "import"
    if not is_named or "invocation" in kind or "call" in kind:
        return "statement"
    if _CLASS.search(kind):
        return "class"
    value = inner.child_by_field_name("value")
    if _FUNCTION.search(kind) or (value and "function" in value.type):
        return "function"
    return "value" if _VALUE.search(kind) else "statement"


def _full_name(node: Node, inner: Node, name: Node) -> str:
    """The name, with whatever tells it from another thing of that name: a receiver, a trait, or being a setter."""
    words = [_text(name)]
    if receiver := _receiver(inner):
        words += re.findall(r"\w+", _text(receiver).partition("[")[0])[-1:]
    if inner.type == "impl_item":
        trait = inner.child_by_field_name("trait")
        words += ["impl", _text(trait) if trait else ""]
    if inner.type == "singleton_method":
        words.append("self")
    heading = (node.text or b"")[: name.end_byte - node.start_byte + 1].decode(errors="ignore")
    if accessor := _ACCESSOR.search(heading):
        words.append(accessor[1] or accessor[2])
    return " ".join(words)


def _receiver(node: Node) -> Node | None:
    """Go's grammar labels it. In Kotlin's it is what stands before the dot."""
    before_dot = next((child.prev_sibling for child in node.children if child.type == "."), None)
    return node.child_by_field_name("receiver") or before_dot


def _is_docstring(node: Node) -> bool:
    return node.type == "expression_statement" and [each.type for each in node.named_children] == ["string"]


def _end(node: Node) -> int:
    """Some nodes take in the line ends after them."""
    return node.start_point.row + _text(node).rstrip().count("\n") + 1


def _text(node: Node) -> str:
    return (node.text or b"").decode(errors="replace")
