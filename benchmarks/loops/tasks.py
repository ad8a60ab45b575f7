"""The tasks, and the workspace that each one starts in."""

import tomllib
from dataclasses import dataclass
from pathlib import Path

CHECK = "python3 -B check.py"
PROMPTS = tomllib.loads(Path(__file__).with_name("prompts.toml").read_text())


@dataclass(frozen=True, slots=True)
class Task:
    name: str
    text: str
    file: str
    check: str
    solution: str
    before: str | None = None

    @property
    def tracker(self) -> str:
        return f"NEXT_AUTO: {self.text}\nCHECK: {CHECK}\nNEXT_HUMAN: none\n\n## Backlog\n- [ ] {self.text}\n"

    @property
    def check_source(self) -> str:
        return f"from {Path(self.file).stem} import *\n\n{self.check}\n"

    def lay_out(self, root: Path) -> None:
        files = {"TASKS.md": self.tracker, "HEARTBEAT.md": PROMPTS["rules"], "check.py": self.check_source}
        for name, text in (files | {self.file: self.before}).items():
            if text is not None:
                (root / name).write_text(text)


def load_tasks(group: str) -> list[Task]:
    return [Task(**table) for table in tomllib.loads(Path(__file__).with_name("tasks.toml").read_text())[group]]
