"""Calls for help, through apprise or a command of the user's. Nothing here can stop or slow the worker."""

import json
import os
import queue
import subprocess
import sys
import tempfile
import threading
from contextlib import suppress
from pathlib import Path
from typing import Literal

from unstall.masking import Masker
from unstall.processes import end_tree, out_of_reach
from unstall.settings import Settings
from unstall.text import clip, one_line, printable

Kind = Literal["parked", "handed_over", "question", "limit", "error", "finished", "summary", "stalled"]

_TITLES: dict[Kind, str] = {
    "parked": "a task is parked",
    "handed_over": "a task is handed over to you",
    "question": "the agent has a question",
    "limit": "a limit was reached",
    "error": "an error needs you",
    "finished": "all done",
    "summary": "nothing more can run without you",
    "stalled": "the watched agent has stalled",
}
_SEND_SECONDS = 60.0
_CLOSE_SECONDS = 8.0
_TEXT_LIMIT = 1500  # chat services refuse much more


class Notifier:
    def __init__(self, settings: Settings, workspace: Path, masker: Masker) -> None:
        self.problem = ""  # why the last call for help failed
        self._settings = settings
        self._workspace = workspace
        named = (".", *settings.project, *settings.writable)
        self._writable = [(workspace / os.path.expanduser(name)).resolve() for name in named]
        self._maskers = (Masker(*settings.notify), masker)
        self._waiting: queue.SimpleQueue[tuple[Kind, str] | None] = queue.SimpleQueue()
        self._thread = threading.Thread(target=self._serve, name="notify", daemon=True)
        self._sending: subprocess.Popen[bytes] | None = None
        self._closed = False
        if settings.notify or settings.notify_command:
            self._thread.start()

    def send(self, kind: Kind, text: str) -> None:
        """Returns at once. Messages go out in order, and a failed one is not tried again."""
        if self._thread.is_alive():
            self._waiting.put((kind, clip(printable(self._mask(text)), _TEXT_LIMIT)))

    def close(self) -> None:
        """Gives the waiting messages a few seconds to go out."""
        if self._thread.is_alive():
            self._waiting.put(None)
            self._thread.join(_CLOSE_SECONDS)
        self._closed = True
        if sending := self._sending:
            end_tree(sending.pid)
            self._thread.join(_CLOSE_SECONDS)

    def _mask(self, text: str) -> str:
        for masker in self._maskers:
            text = masker.mask(text)
        return text

    def _serve(self) -> None:
        while message := self._waiting.get():
            kind, text = message
            title = one_line(f"unstall, {self._workspace.name}: {_TITLES[kind]}")
            told = {"KIND": kind, "TITLE": title, "TEXT": text, "WORKSPACE": str(self._workspace)}
            environment = out_of_reach(os.environ, self._writable) | {
                f"UNSTALL_{name}": value for name, value in told.items()
            }
            failures = {}
            if command := self._settings.notify_command:
                failures["notify_command"] = self._run(["/bin/sh", "-c", command], text + "\n", environment)
            if urls := self._settings.notify:
                # A process of its own keeps apprise's memory out of the worker. `ps` would show URLs in arguments.
                sender = [sys.executable, "-P", "-m", __name__]
                failures["notify"] = self._run(sender, json.dumps([urls, title, text]), environment)
            self.problem = " ".join(
                f"A call for help through `{setting}` failed: {one_line(self._mask(why)).rstrip('.')}."
                for setting, why in failures.items()
                if why
            )
            if self.problem:
                with suppress(OSError):  # It goes to the log, since no later turn may come to show it.
                    print(self.problem, file=sys.stderr)

    def _run(self, arguments: list[str], stdin: str, environment: dict[str, str]) -> str:
        """Why it failed, or "" if it did not."""
        if self._closed:
            return "the worker stopped first"
        try:
            # A file, since a pipe would be held open by whatever the command leaves in the background.
            with tempfile.TemporaryFile() as errors:
                self._sending = process = subprocess.Popen(
                    arguments,
                    stdin=subprocess.PIPE,
                    stdout=subprocess.DEVNULL,
                    stderr=errors,
                    cwd="/",
                    env=environment,
                    start_new_session=True,
                )
                try:
                    process.communicate(stdin.encode(), timeout=_SEND_SECONDS)
                except subprocess.TimeoutExpired:
                    end_tree(process.pid)
                    process.wait()
                    return f"it took over {_SEND_SECONDS:g} s"
                errors.seek(0)
                said = errors.read(4096).decode(errors="replace").strip()
                return (said or f"exit code {process.returncode}") if process.returncode else ""
        except (OSError, ValueError) as error:
            return str(error)
        finally:
            self._sending = None


def _send_with_apprise(urls: list[str], title: str, text: str) -> str:
    import apprise

    failures = []
    for number, url in enumerate(urls, 1):
        service = apprise.Apprise()
        if not service.add(url):
            failures.append(f"apprise does not understand URL {number}")
        elif not service.notify(title=title, body=text or title, body_format=apprise.NotifyFormat.TEXT):
            failures.append(f"URL {number} could not be reached, or refused the message")
    return "; ".join(failures)


if __name__ == "__main__":
    sys.exit(_send_with_apprise(*json.load(sys.stdin)) or 0)
