"""What a model is told before any task: the persona and memory files, and a briefing on the project."""

import logging
import os
from datetime import date, timedelta
from functools import lru_cache
from pathlib import Path

from unstall.text import clip
from unstall.workspace.files import decode, entries_of, read_up_to, stays_inside
from unstall.workspace.ignores import Ignores
from unstall.workspace.layout import HEARTBEAT, Layout
from unstall.workspace.stamps import Stamp, settled_stamp

log = logging.getLogger(__name__)

# Those that change least come first, so that a provider's prompt cache holds for as much as it can.
_STABLE = ("AGENTS.md", "SOUL.md", "IDENTITY.md", "USER.md", "TOOLS.md", HEARTBEAT, "MEMORY.md")
_LARGEST = 2_000_000  # bytes read of one file
_CONTROL_TEXT = 200_000  # characters
_CLIP_NOTICE = 40  # the most that `clip` adds
_LONGEST_OUTLINE = 600  # characters: long overviews cost more than they help
_TRIVIAL_ENTRIES = 6  # a folder with no more files and subfolders than this needs no outline


def worker_memory(day: date) -> str:
    """It stands beside the agent's own daily memory, which people may keep in git."""
    return f"memory/{day:%Y-%m-%d}-unstall.md"


def load_context(root: Path, budget: int, today: date) -> str:
    """Each file under its name, in at most `budget` characters.

    The worker's own memory is left out: it grows with each task, and would be paid for again in every request.
    """
    daily = [f"memory/{day:%Y-%m-%d}.md" for day in (today - timedelta(days=1), today)]
    return _sections({name: text for name in (*_STABLE, *daily) if (text := _read(root, name))}, budget)


def control_text(root: Path, task_source: str) -> str:
    """What the control files hold, which the judge never counts as something new."""
    today = date.today()
    return "\n".join((task_source, load_context(root, _CONTROL_TEXT, today), _read(root, worker_memory(today))))


def heartbeat_rules(root: Path, budget: int) -> str:
    """HEARTBEAT.md alone, for an agent that loads the other files itself."""
    return _fit(_read(root, HEARTBEAT), budget)


def briefing(layout: Layout, budget: int) -> str:
    """The project's outline, and the AGENTS.md of each project folder, in at most `budget` characters."""
    projects = [folder for folder in layout.projects if folder != layout.root]
    rules = {
        os.path.relpath(folder / "AGENTS.md", layout.code_folder): _read(folder, "AGENTS.md") for folder in projects
    }
    texts = {"Project files": _outline(layout, date.today())} | rules
    return _sections({name: text for name, text in texts.items() if text}, budget)


@lru_cache(maxsize=4)
def _outline(layout: Layout, _day: date) -> str:
    """The top two levels of the code folder. Made once a day, so that a new file does not chill the prompt cache."""
    ignores = Ignores(layout)
    top = _entries(layout, ignores, layout.code_folder)
    folders = [entry for entry in top if entry.endswith("/")]
    inner = {folder: _entries(layout, ignores, layout.code_folder / folder) for folder in folders}
    everything = top + [folder + entry for folder in folders for entry in inner[folder]]
    has_more_levels = any(entry.endswith("/") for entries in inner.values() for entry in entries)
    if len(everything) <= _TRIVIAL_ENTRIES and not has_more_levels:
        return ""
    shown: list[str] = []
    # Folders say the most about a layout, so files are the first to be left out.
    for entry in sorted(everything, key=lambda entry: (not entry.endswith("/"), entry not in top)):
        if sum(len(name) + 1 for name in (*shown, entry)) > _LONGEST_OUTLINE:
            return " ".join([*sorted(shown), "…"])
        shown.append(entry)
    return " ".join(sorted(entry for entry in shown if not inner.get(entry)))


def _entries(layout: Layout, ignores: Ignores, folder: Path) -> list[str]:
    """The names of the folder's work files and subfolders. A subfolder's ends with a slash."""
    entries = sorted((entry.name, entry.is_dir(follow_symlinks=False)) for entry in entries_of(folder))

    def is_work(entry: str, is_folder: bool) -> bool:
        name = layout.name(folder / entry)
        if is_folder:
            return name in ignores.subfolders(name) and layout.role(f"{name}/x.md") == "work"
        return not ignores.skips_file(name) and layout.role(name) == "work"

    visible = ((entry, is_folder) for entry, is_folder in entries if entry.isprintable() and entry[0] != ".")
    return [entry + "/" * is_folder for entry, is_folder in visible if is_work(entry, is_folder)]


def _sections(texts: dict[str, str], budget: int) -> str:
    room = budget - sum(len(_section(name, "")) + 2 for name in texts)
    shares = _shares({name: len(text) for name, text in texts.items()}, room)
    fitted = {name: _fit(text, shares[name]) for name, text in texts.items()}
    return "\n\n".join(_section(name, text) for name, text in fitted.items() if text)


def _section(name: str, text: str) -> str:
    return f"[{name}]\n{text}"


def _read(root: Path, name: str) -> str:
    path = os.path.join(root, name)
    # An agent could point MEMORY.md at a key, and have it sent to the provider.
    if not os.path.isfile(path) or (("/" in name or os.path.islink(path)) and not stays_inside(root, Path(path))):
        return ""
    try:
        return _settled_text(path, stamp) if (stamp := settled_stamp(path)) else _text(path)
    except OSError as error:
        log.info("%s is left out of the prompt: %s", path, error)
        return ""


@lru_cache(maxsize=16)
def _settled_text(path: str, _stamp: Stamp) -> str:
    """Each turn asks for the same files twice, and they seldom change."""
    return _text(path)


def _text(path: str) -> str:
    with open(path, "rb") as file:
        text = decode(read_up_to(file, _LARGEST))
    return "" if "\0" in text else text.replace("\r\n", "\n").strip()


def _shares(sizes: dict[str, int], room: int) -> dict[str, int]:
    """Short files stay whole, and the long ones share what is left equally."""
    shares = {}
    for done, name in enumerate(sorted(sizes, key=sizes.__getitem__)):
        share = room // (len(sizes) - done)
        # In steps, so that one more line of daily memory does not move every cut and chill the cache.
        shares[name] = sizes[name] if sizes[name] <= share else share - share % (256 if share > 1024 else 1)
        room -= min(sizes[name], share)
    return shares


def _fit(text: str, limit: int) -> str:
    if len(text) <= limit:
        return text
    return clip(text, limit - _CLIP_NOTICE) if limit > 2 * _CLIP_NOTICE else ""
