"""ralph-tui, the nearest product: offline, with a home of its own and a fake agent."""

import json
import shutil
import tempfile
import time
from pathlib import Path

from benchmarks.speed.programs import Screen, wait_until
from benchmarks.speed.workspaces import TASK, WORD

_CHECKOUT = Path(__file__).parents[2]
_MODULES = _CHECKOUT / ".cache/ralph/node_modules"
_BUN = next(_MODULES.glob("@oven/bun-linux-*/bin/bun"), None)
_AGENT = """#!/bin/bash
[ "$1" = --version ] && exec echo 1.0.0
echo "$EPOCHREALTIME" >> {home}/starts
read -rd '' prompt
{action}
echo "$EPOCHREALTIME" >> {home}/ends
"""
EDITING = 'echo "value = $RANDOM" > text.py; echo Edited.'
SILENT = "sleep 3600"

INSTALLED = bool(_BUN)


class Ralph(Screen):
    def __init__(self, workspace, action=EDITING, turns=100):
        """Works in a copy of the workspace. Its agent runs `action`, in bash."""
        self._home = home = Path(tempfile.mkdtemp(dir=workspace.parent))
        root = shutil.copytree(workspace, home / "workspace")
        (home / "agent").write_text(_AGENT.format(home=home, action=action))
        (home / "agent").chmod(0o755)
        (root / ".ralph-tui").mkdir()
        config = f'configVersion = "2.1"\nagent = "claude"\ncommand = "{home}/agent"\ntracker = "json"\n'
        (root / ".ralph-tui/config.toml").write_text(config)
        story = {"id": "T1", "title": TASK, "description": TASK, "priority": 1, "passes": False}
        (root / "prd.json").write_text(json.dumps({"name": "text utilities", "userStories": [story]}))
        offline = ("sh", _CHECKOUT / "tests/real_agents/offline.sh")
        environment = ("env", "-i", f"HOME={home}", "PATH=/usr/bin:/bin", "TERM=xterm-256color", "DO_NOT_TRACK=1")
        flags = f"--prd prd.json --no-setup --no-notify --delay 0 --iterations {turns}".split()
        super().__init__(
            _BUN, _MODULES / "ralph-tui/dist/cli.js", "run", *flags, wrapper=offline + environment, cwd=root
        )

    def start(self):
        self.wait_for(WORD)
        time.sleep(1)  # for it to listen to keys
        self.type("s")
        wait_until(lambda: self.times("starts"), "ralph-tui's first turn")

    def times(self, which):
        """When its agent's turns had their "starts" or "ends"."""
        path = self._home / which
        return list(map(float, path.read_text().split())) if path.exists() else []

    def wait_for_end_of(self, turn):
        wait_until(lambda: len(self.times("ends")) >= turn, f"ralph-tui's turn {turn}")
