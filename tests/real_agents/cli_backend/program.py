"""The least that a coding CLI does: it asks the scripted model, runs its commands, and prints only the reply."""

import json
import subprocess
import sys
from pathlib import Path
from urllib.request import Request, urlopen

url = (Path.home() / "model-url").read_text()
items = [{"role": "user", "content": sys.stdin.read()}]
while True:
    body = {"input": items, "tools": [{"name": "exec_command"}]}
    with urlopen(Request(f"{url}/responses", json.dumps(body).encode())) as stream:
        response = json.loads(stream.read().decode().rpartition("data: ")[2])["response"]
    calls = [item for item in response["output"] if item["type"] == "function_call"]
    if not calls:
        break
    for call in calls:
        done = subprocess.run(json.loads(call["arguments"])["cmd"], shell=True, capture_output=True, text=True)
        items += [call, {"type": "function_call_output", "output": done.stdout}]
print(json.dumps({"result": response["output"][-1]["content"][0]["text"], "usage": response["usage"]}))
