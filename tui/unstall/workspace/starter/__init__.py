"""The files that `unstall init` gives a new workspace. They are short, since every turn pays for them."""

import os
from importlib.resources import files
from pathlib import Path

NAMES = ("HEARTBEAT.md", "AGENTS.md", "SOUL.md", "IDENTITY.md", "USER.md", "TOOLS.md", "MEMORY.md")
_ONLY_AN_AGENTS = ("SOUL.md", "IDENTITY.md", "HEARTBEAT.md", "BOOTSTRAP.md", ".openclaw")  # AGENTS.md is in both
_ONLY_IN_CODE = ("pyproject.toml", "setup.py", "package.json", "Cargo.toml", "go.mod", "pom.xml", "Makefile", "src")


def is_code_repository(root: Path) -> bool:
    """Whether the folder holds a project's code. An agent's workspace is none, even if it is kept in git."""
    if any((root / name).exists() for name in _ONLY_AN_AGENTS):
        return False
    is_in_git = any((folder / ".git").exists() for folder in (root, *root.parents))
    return is_in_git or any((root / name).exists() for name in _ONLY_IN_CODE)


def write_starter(root: Path, task_file: Path, *, persona: bool = True) -> dict[Path, bool]:
    """Write the files that are missing. Returns every file, with whether it was written."""
    written = {}
    for name, path in {"TASKS.md": task_file, **{name: root / name for name in NAMES if persona}}.items():
        written[path] = not os.path.lexists(path)
        if written[path]:
            path.parent.mkdir(parents=True, exist_ok=True)
            with path.open("xb") as file:
                file.write(files(__package__).joinpath(name).read_bytes())
    return written
