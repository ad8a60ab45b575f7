"""The files that `unstall init` gives a new workspace. They are short, since every turn pays for them."""

import os
from importlib.resources import files
from pathlib import Path

NAMES = ("HEARTBEAT.md", "AGENTS.md", "SOUL.md", "IDENTITY.md", "USER.md", "TOOLS.md", "MEMORY.md")


def write_starter(root: Path, task_file: Path) -> dict[Path, bool]:
    """Write the files that are missing. Returns every file, with whether it was written."""
    written = {}
    for name, path in {"TASKS.md": task_file, **{name: root / name for name in NAMES}}.items():
        written[path] = not os.path.lexists(path)
        if written[path]:
            path.parent.mkdir(parents=True, exist_ok=True)
            with path.open("xb") as file:
                file.write(files(__package__).joinpath(name).read_bytes())
    return written
