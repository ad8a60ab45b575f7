"""`unstall watch` on the real Codex CLI, which a script runs again and again against a scripted model."""

import json
import os
import shutil
import subprocess

import pytest

from real_agents.test_codex import CONFIG, shell
from support.scripts import ScriptedServer, play, turn
from support.validation_loop import CONFIRMATION, prepare
from support.watch import watching

pytestmark = pytest.mark.real_agents


def test_the_loop_is_caught(installed, environment, home, codex_home, root, tmp_path):
    project = tmp_path / "project"
    prepare(root, project)
    environment.update(PATH=f"{environment['PATH']}:{os.path.dirname(shutil.which('node'))}", LOCAL_KEY="dummy")
    stalls = [turn(CONFIRMATION, shell(f"echo 'Confirmed, pass {number}.' >> TASKS.md")) for number in (1, 2)]
    script = play(*stalls, turn("Begun.", shell(f"seq 3 | dd of={project}/numbers.csv")))
    codex = [installed("codex/node_modules/.bin/codex"), "exec", "-s", "workspace-write", "--add-dir", project, "-"]

    with (
        ScriptedServer(script) as server,
        watching(root, "--agent", "codex", "--project", project, env=environment) as watch,
    ):
        (home / ".codex/config.toml").write_text(CONFIG.format(url=json.dumps(server.url)))
        for _ in range(3):
            subprocess.run(codex, input=b"Work on TASKS.md.", cwd=root, env=environment, check=True)
        assert watch.verdicts(3) == [("bookkeeping", 1), ("bookkeeping", 2), ("progress", 1)]
