"""Stands in for `codex` by replaying the recorded turn that the prompt names. Its arguments go to ./arguments."""

import json
import sys
from pathlib import Path

RECORDED = Path(__file__).with_name("recorded")
TURNS = ["work", "denied", "bad-key", "quota", "dropped"]

if "--version" in sys.argv:
    sys.exit(print("codex-cli 0.177.4"))
name = sys.stdin.read()
Path("arguments").write_text(json.dumps(sys.argv[1:]))
printed = (RECORDED / f"codex-exec-{name}.jsonl").read_text()
thread = json.loads(printed.splitlines()[0])["thread_id"]
sessions = Path.home() / ".codex/sessions"
if sessions.exists():
    lines = (RECORDED / "codex-rollout.jsonl").read_text().splitlines(keepends=True)
    ends = [0, *(number for number, line in enumerate(lines, 1) if '"task_complete"' in line)]
    (sessions / "2026/01/01").mkdir(parents=True, exist_ok=True)
    with open(sessions / f"2026/01/01/rollout-2026-01-01T00-00-00-{thread}.jsonl", "a") as rollout:
        rollout.writelines(lines[ends[TURNS.index(name)] : ends[TURNS.index(name) + 1]])
print("Reading prompt from stdin...", printed, sep="\n", end="")
sys.exit('"turn.failed"' in printed)
