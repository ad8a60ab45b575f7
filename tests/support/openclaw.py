"""OpenClaw's transcripts for tests: recorded ones, made-up ones in the same grammar, and the places it keeps them."""

import json
import sqlite3
import uuid
from contextlib import closing
from datetime import UTC, datetime, timedelta
from pathlib import Path

import zstandard

HERE = Path(__file__).parents[1] / "openclaw"
HEARTBEAT = "Look at the checklist.\nCurrent time: Monday, 9:00 AM (UTC)"
_SCHEMA = """
PRAGMA journal_mode = WAL;
CREATE TABLE IF NOT EXISTS transcript_events (
    session_id TEXT, seq INTEGER, event_json TEXT, event_zstd BLOB, PRIMARY KEY (session_id, seq)
);
CREATE TABLE IF NOT EXISTS session_nodes (session_key TEXT PRIMARY KEY, current_session_id TEXT);
"""


def recorded(name):
    return [json.loads(line) for line in (HERE / "recorded" / f"{name}.jsonl").read_text().splitlines()]


def message(role, **fields):
    return {"type": "message", "id": str(uuid.uuid4()), "message": {"role": role, **fields}}


def header(folder="/srv/workspace"):
    return {"type": "session", "version": 3, "cwd": str(folder)}


def user(text):
    return message("user", content=text)


def reply(text):
    usage = {"input": 800, "cacheRead": 200, "output": 50}
    return message("assistant", content=[{"type": "text", "text": text}], stopReason="stop", usage=usage)


def call(tool, **arguments):
    part = {"type": "toolCall", "id": "call", "name": tool, "arguments": arguments}
    return message("assistant", content=[part], stopReason="toolUse")


def result(text="ok", tool="", **details):
    content = [{"type": "text", "text": text}]
    return message("toolResult", toolCallId="call", toolName=tool, content=content, details=details, isError=False)


def stamped(record, ago=0):
    return record | {"timestamp": (datetime.now(UTC) - timedelta(seconds=ago)).isoformat()}


def configure(home, **config):
    """Writes a config with the heartbeat off, and gives the workspace."""
    state = home / ".openclaw"
    (state / "workspace").mkdir(parents=True, exist_ok=True)
    (state / "openclaw.json").write_text(json.dumps({"agents": {"defaults": {"heartbeat": {"every": "0m"}}}} | config))
    return (state / "workspace").resolve()


class Jsonl:
    def __init__(self, home, session="main", key=""):
        self.path = home / ".openclaw/agents/main/sessions" / f"{session}.jsonl"
        self.path.parent.mkdir(parents=True, exist_ok=True)
        if key:
            (self.path.parent / "sessions.json").write_text(json.dumps({key: {"sessionId": session}}))

    def add(self, *records, ago=0):
        with self.path.open("a") as file:
            file.writelines(json.dumps(stamped(record, ago)) + "\n" for record in records)


class Sqlite:
    """As OpenClaw does, it compresses the larger records."""

    def __init__(self, home, session="main", key=""):
        self.path = home / ".openclaw/agents/main/agent/openclaw-agent.sqlite"
        self.path.parent.mkdir(parents=True, exist_ok=True)
        self.session = session
        with closing(sqlite3.connect(self.path, timeout=30)) as db:
            db.executescript(_SCHEMA)
        self.execute("INSERT OR REPLACE INTO session_nodes VALUES (?, ?)", (key, session))

    def execute(self, query, *rows):
        with closing(sqlite3.connect(self.path, timeout=30)) as db, db:
            db.executemany(query, rows or [()])

    def add(self, *records, ago=0):
        if not records:
            return
        texts = [json.dumps(stamped(record, ago)) for record in records]
        rows = [(text, None) if len(text) < 500 else (None, zstandard.compress(text.encode())) for text in texts]
        self.execute(
            "INSERT INTO transcript_events "
            "SELECT :id, count(*), :json, :zstd FROM transcript_events WHERE session_id = :id",
            *({"id": self.session, "json": text, "zstd": data} for text, data in rows),
        )


def plan(home, *turns):
    """Says what replay_openclaw.py does with each turn that it is sent."""
    (home / "plan.json").write_text(json.dumps(turns))


def commands_run(home):
    """The commands that replay_openclaw.py was given, less those that only ask what it is."""
    path = home / "commands.jsonl"
    return [json.loads(line) for line in path.read_text().splitlines()] if path.exists() else []
