"""Stands in for an ACP agent by replaying a file of its messages. What it receives goes to ./received."""

import json
import os
import sys
import time
from pathlib import Path


def receive():
    line = sys.stdin.readline() or sys.exit()
    with open("received", "a") as log:
        log.write(line)
    return json.loads(line)


Path("pid").write_text(str(os.getpid()))
print("A banner that is not JSON.")
request = None
for line in Path(sys.argv[1]).read_text().replace("/srv/", f"{Path.cwd().parent}/").splitlines():
    request = request or receive()
    message = json.loads(line)
    if message == "hang":
        receive()
        time.sleep(600)
    if message == "crash":
        sys.exit("Out of memory.")
    if "method" not in message:
        message["id"], request = request["id"], None
    print(json.dumps(message), flush=True)
    if "method" in message and "id" in message:
        receive()
receive()
