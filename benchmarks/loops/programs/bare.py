"""`bare.py URL FILE CHECK TASK FAILURE`: the floor. It knows one small file, has no tools, and is no product."""

import json
import re
import subprocess
import sys
import urllib.request
from pathlib import Path

_TRIES = 3
_TEMPERATURE = 0.8
_PROMPT = """\
{task}

```python
{code}```

The check fails:
{failure}

Reply with the corrected code in one fenced block, without its docstring, and nothing else."""


def ask(url: str, prompt: str) -> str:
    body = {"messages": [{"role": "user", "content": prompt}], "temperature": _TEMPERATURE}
    with urllib.request.urlopen(f"{url}/chat/completions", json.dumps(body).encode()) as response:
        return json.load(response)["choices"][0]["message"]["content"] or ""


def main(url: str, file: str, check: str, task: str, failure: str) -> None:
    original = Path(file).read_text()
    prompt = _PROMPT.format(task=task, code=original, failure=failure)
    for _ in range(_TRIES):
        if block := re.search(r"```.*\n((?s:.*?))```", ask(url, prompt)):
            Path(file).write_text(block[1])
            if subprocess.run(check, shell=True).returncode == 0:
                return
            Path(file).write_text(original)


if __name__ == "__main__":
    main(*sys.argv[1:])
