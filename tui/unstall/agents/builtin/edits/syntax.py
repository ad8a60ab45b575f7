"""Knows the languages by their files' names, parses them, and finds syntax errors."""

import ast
import importlib
import json
import os
import tomllib
import warnings
from functools import cache

from tree_sitter import Language, Node, Parser

# Each grammar, with the file endings and the fence labels that stand for it.
_WORDS = {
    "python": "py pyi python python3",
    "javascript": "js jsx mjs cjs javascript",
    "typescript": "ts mts cts typescript",
    "tsx": "tsx",
    "go": "go golang",
    "rust": "rs rust",
    "java": "java",
    "kotlin": "kt kts kotlin",
    "swift": "swift",
    "csharp": "cs csharp c#",
    "c": "c",
    "cpp": "h cc cpp cxx hh hpp c++",
    "ruby": "rb ruby",
    "php": "php",
    "bash": "sh bash shell zsh console",
}
_LANGUAGES = {word: language for language, words in _WORDS.items() for word in words.split()}
# Any other grammar is in the package of its own name, and that package's `language` returns it.
_GRAMMARS = {
    "typescript": ("typescript", "language_typescript"),
    "tsx": ("typescript", "language_tsx"),
    "csharp": ("c_sharp", "language"),
    "php": ("php", "language_php"),
}
_LARGEST_CHECKED = 500_000  # characters: a check runs in the worker's own thread


def language_named(word: str) -> str:
    """Empty if there is no grammar for it."""
    return _LANGUAGES.get(word.lower(), "")


def language_of(name: str) -> str:
    return language_named(os.path.splitext(name)[1][1:])


@cache
def _grammar(language: str) -> Language:
    package, function = _GRAMMARS.get(language, (language, "language"))
    return Language(getattr(importlib.import_module(f"tree_sitter_{package}"), function)())


def parse(text: str, language: str) -> Node:
    """Never fails: what cannot be read becomes an error node."""
    return Parser(_grammar(language)).parse(text.encode(errors="replace")).root_node


def new_syntax_error(name: str, before: str, after: str) -> str:
    """An error only counts in a file that had none, since a parser may not know the file's dialect."""
    error = syntax_error(name, after)
    return error if error and not (before.strip() and syntax_error(name, before)) else ""


def syntax_error(name: str, text: str) -> str:
    """The first error and where it is. Empty if there is none, or the language is unknown."""
    if len(text) > _LARGEST_CHECKED:
        return ""
    language = language_of(name)
    try:
        if language == "python":
            with warnings.catch_warnings(action="ignore"):
                ast.parse(text.encode(errors="replace").decode())
        elif name.endswith(".json"):
            json.loads(text)
        elif name.endswith(".toml"):
            tomllib.loads(text)
        elif language and (node := first_error(parse(text, language))):
            return _at_line(text, node.start_point.row + 1, "cannot be parsed")
    except SyntaxError as error:
        return _at_line(text, error.lineno or 1, error.msg)
    except (ValueError, RecursionError, MemoryError) as error:
        return str(error)
    return ""


def first_error(root: Node) -> Node | None:
    """The parser marks what it cannot place, and supplies a token of no width for what is missing."""
    nodes = [root]
    while nodes:
        node = nodes.pop()
        if node.is_error or (node.is_missing and not node.is_named):
            return node
        nodes += [child for child in reversed(node.children) if child.has_error or child.is_error]
    return None


def _at_line(text: str, number: int, problem: str) -> str:
    line = "".join(text.split("\n")[number - 1 : number]).strip()
    return f"line {number}, {problem}: {line[:120]}"
