"""Measures `unstall audit` on made-up transcripts of several shapes. Usage: audit_speed.py [MEGABYTES]"""

import itertools
import json
import os
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

WORDS = ["return", "self", "value", "if", "for", "in", "path", "=", "None", "parse(text)", "count", "result", "item"]


def code(size, chance):
    """Lines like source code, nearly all different."""
    lines = (f"    {' '.join(chance.choices(WORDS, k=5))}_{chance.randrange(10**6)}" for _ in range(size // 40))
    return "\n".join(lines)


def calls(count, size, chance):
    """Commands and their outputs: reads and test runs, and an edit in every fourth turn."""
    for _ in range(count):
        name = f"src/part_{chance.randrange(200)}.py"
        yield chance.choice((f"sed -n '1,200p' {name}", f"python -m pytest -q {name}")), code(size, chance)
    edited = chance.choice(("src/main.py", "TASKS.md", "TASKS.md", "TASKS.md"))
    yield f"cat > {edited} <<'END'\n{code(200, chance)}\nEND", ""


def rollout_turn(count, size, chance, totals=itertools.count(1)):  # noqa: B008
    def line(kind, **payload):
        return {"timestamp": "2026-01-01T00:00:00.000Z", "type": kind, "payload": payload}

    yield line("event_msg", type="task_started")
    yield line("turn_context", cwd="/workspace", model="gpt-5.4")
    yield line("event_msg", type="user_message", message="Do the next task.")
    for command, output in calls(count, size, chance):
        arguments = json.dumps({"cmd": command})
        yield line("response_item", type="function_call", name="exec_command", call_id="c", arguments=arguments)
        wrapped = f"Process exited with code 0\nOutput:\n{output}"
        yield line("response_item", type="function_call_output", call_id="c", output=wrapped)
        last = {"input_tokens": chance.randrange(10**4, 10**5), "output_tokens": 100}
        info = {"total_token_usage": {"input_tokens": next(totals)}, "last_token_usage": last}
        yield line("event_msg", type="token_count", info=info)
    yield line("response_item", type="message", role="assistant", content=[{"text": "The next task is confirmed."}])
    yield line("event_msg", type="task_complete")


SHAPES = {"tiny turns": (1, 200), "small turns": (4, 2000), "long turns": (60, 4000), "huge turns": (1200, 20_000)}


def main(megabytes):
    for name, (count, size) in SHAPES.items():
        with tempfile.TemporaryDirectory() as folder:
            path, chance, turns = Path(folder, "rollout.jsonl"), random.Random(0), 0
            with path.open("w") as file:
                while file.tell() < megabytes * 10**6:
                    file.writelines(json.dumps(record) + "\n" for record in rollout_turn(count, size, chance))
                    turns += 1
            began = time.monotonic()
            child = subprocess.Popen([sys.executable, "-m", "unstall", "audit", path], stdout=subprocess.DEVNULL)
            _, status, used = os.wait4(child.pid, 0)
            assert status == 0
            memory = used.ru_maxrss / (10**6 if sys.platform == "darwin" else 10**3)
            print(
                f"{name}: {path.stat().st_size / 10**6:.0f} MB, {turns:,} turns of {count + 1:,} calls: "
                f"{used.ru_utime + used.ru_stime:.1f} s of CPU, {time.monotonic() - began:.1f} s, {memory:.0f} MB"
            )


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 100)
