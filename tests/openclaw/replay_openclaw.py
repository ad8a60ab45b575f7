"""Stands in for OpenClaw's command line: `replay_openclaw.py old|new ARGS...`. It plays the turns in ~/plan.json.

A turn has `records` for the transcript, and may have `files` to write, a `job` to leave in the background, `hang`,
a failure to `print`, or a `result` to print.
"""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

from support.openclaw import Jsonl, Sqlite, call, header, result, user

version, *arguments = sys.argv[1:]
home = Path.home()
if "--version" in arguments:
    sys.exit(print("OpenClaw 2026.3.24 (cff6dc9)" if version == "old" else "OpenClaw 2026.9.6 (eb377ac)"))
if "--help" in arguments:
    sys.exit(
        print("--message <text>" if version == "old" else "--message-file <path> --model <id> --session-key <key>")
    )

given = dict(word[2:].partition("=")[::2] for word in arguments if word.startswith("--"))
given |= json.loads(given.pop("params", "{}"))
if "message-file" in given:
    given["message"] = Path(given["message-file"]).read_text()
given["command"] = " ".join(word for word in arguments if not word.startswith("--"))
with (home / "commands.jsonl").open("a") as log:
    log.write(json.dumps(given) + "\n")
if "message" not in given:
    sys.exit()

turn, *rest = json.loads((home / "plan.json").read_text())
(home / "plan.json").write_text(json.dumps(rest))
if "records" in turn:
    key = given.get("session-key") or given.get("sessionKey") or ""
    session = given.get("session-id") or f"id-{key[-8:]}"
    transcript = (Jsonl if version == "old" else Sqlite)(home, session, key)
    transcript.add(header(Path.cwd()), user(given["message"]))
    if "job" in turn:
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        # Its shell exits at once, so like a gateway's job it is no descendant of this process.
        script = f"{turn['job']} & echo $! > {home}/job.pid"
        subprocess.run(
            ["sh", "-c", script], env=os.environ | {"OPENCLAW_SHELL": "exec"}, start_new_session=True, **quiet
        )
        started = {"pid": int((home / "job.pid").read_text()), "startedAt": int(time.time() * 1000)}
        transcript.add(call("exec", command=turn["job"]), result(status="running", **started))
    for name, text in turn.get("files", {}).items():
        transcript.add(call("write", path=name, content=text))
        Path(name).write_text(text)
        transcript.add(result())
    transcript.add(*(each for each in turn["records"] if each.get("message", {}).get("role") != "user"))
if turn.get("hang"):
    time.sleep(600)
if "result" in turn:
    print("[plugins] A line of its own.", json.dumps(turn["result"], indent=2), sep="\n")
if "print" in turn:
    print(json.dumps({"ok": False, "error": {"message": turn["print"]}}, indent=2))
    sys.exit(1)
