"""Every link in the docs leads somewhere, and every page can be found."""

import re
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest
from markdown_it import MarkdownIt

ROOT = Path(__file__).parents[1].resolve()
MANUAL = sorted((ROOT / "docs").glob("*.md"))
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *MANUAL]


def tokens_of(page):
    return MarkdownIt().enable("table").parse(page.read_text(encoding="utf-8"))


def links_in(page):
    """The links and images that stay inside the repository."""
    inline = (child for token in tokens_of(page) for child in token.children or ())
    targets = (child.attrs.get("href") or child.attrs.get("src") for child in inline)
    return [target for target in targets if target and not urlsplit(target).scheme]


def anchors_in(page):
    """Each heading's anchor, as GitHub makes it."""
    tokens = tokens_of(page)
    headings = (tokens[index + 1] for index, token in enumerate(tokens) if token.type == "heading_open")
    texts = ("".join(child.content for child in heading.children) for heading in headings)
    return {re.sub(r"[^\w\- ]", "", text.lower()).replace(" ", "-") for text in texts}


def leads_somewhere(page, link):
    path, _, anchor = unquote(link).partition("#")
    target = page.parent / path if path else page
    return target.exists() and (not anchor or anchor in anchors_in(target))


def broken_links(page):
    return [link for link in links_in(page) if not leads_somewhere(page, link)]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_and_anchor_exists(page):
    assert broken_links(page) == []


def test_broken_links_are_found(tmp_path):
    page = tmp_path / "page.md"
    page.write_text(
        "## 2. The `gate`, again\n\n"
        "[a](#2-the-gate-again) [b](page.md#gone) ![c](gone.svg) [d](https://example.com) `[e](code.md)`\n\n"
        "| Cell |\n|---|\n| [f](gone.md) |\n"
    )
    assert broken_links(page) == ["page.md#gone", "gone.svg", "gone.md"]


def test_the_readme_lists_every_page():
    assert {f"docs/{page.name}" for page in MANUAL} <= set(links_in(ROOT / "README.md"))


def test_every_page_that_the_source_names_exists():
    sources = [file for pattern in ("*.py", "*.toml") for file in (ROOT / "tui").rglob(pattern)]
    named = {name for file in sources for name in re.findall(r"\bdocs/[\w-]+\.md", file.read_text(encoding="utf-8"))}
    assert named and [name for name in named if not (ROOT / name).exists()] == []


def test_every_command_is_listed():
    from unstall.cli import main

    page = (ROOT / "docs" / "commands.md").read_text(encoding="utf-8")
    commands = set(main.list_commands(None)) - {"monitor"}  # It is the bare `unstall`.
    assert {command for command in commands if not re.search(rf"`(unstall )?{command}\b", page)} == set()
