"""The persona and memory files, as one text for the model."""

from datetime import date, timedelta
from pathlib import Path

from unstall.text import clip
from unstall.workspace.files import decode, stays_inside
from unstall.workspace.layout import HEARTBEAT

# Those that change least come first, so that a provider's prompt cache holds for as much as it can.
_STABLE = ("AGENTS.md", "SOUL.md", "IDENTITY.md", "USER.md", "TOOLS.md", HEARTBEAT, "MEMORY.md")
_LARGEST = 2_000_000  # bytes read of one file
_CONTROL_TEXT = 200_000  # characters
_CLIP_NOTICE = 40  # the most that `clip` adds


def daily_memory(day: date) -> str:
    return f"memory/{day:%Y-%m-%d}.md"


def load_context(root: Path, budget: int, today: date) -> str:
    """Each file under its name, in at most `budget` characters."""
    days = [daily_memory(today - timedelta(days=1)), daily_memory(today)]
    texts = {name: text for name in (*_STABLE, *days) if (text := _read(root, name))}
    room = budget - sum(len(_section(name, "")) + 2 for name in texts)
    shares = _shares({name: len(text) for name, text in texts.items()}, room)
    fitted = {name: _fit(text, shares[name]) for name, text in texts.items()}
    return "\n\n".join(_section(name, text) for name, text in fitted.items() if text)


def control_text(root: Path, task_source: str) -> str:
    """What the control files hold, which the judge never counts as something new."""
    return f"{task_source}\n{load_context(root, _CONTROL_TEXT, date.today())}"


def heartbeat_rules(root: Path, budget: int) -> str:
    """HEARTBEAT.md alone, for an agent that loads the other files itself."""
    return _fit(_read(root, HEARTBEAT), budget)


def _section(name: str, text: str) -> str:
    return f"[{name}]\n{text}"


def _read(root: Path, name: str) -> str:
    path = root / name
    try:
        # An agent could point MEMORY.md at a key, and have it sent to the provider.
        if not path.is_file() or not stays_inside(root, path):
            return ""
        with path.open("rb") as file:
            data = file.read(_LARGEST)
    except OSError:
        return ""
    text = decode(data)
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
