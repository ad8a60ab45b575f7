"""`unstall watch`."""

from pathlib import Path
from typing import Any

import click

from unstall.cli import options
from unstall.cli.run import Printer
from unstall.journal.status import Status
from unstall.records import Turn


class _Printer(Printer):
    """Every turn ends in the same state, which a person needs to read only once."""

    _note = ""

    def __call__(self, news: Status | Turn) -> None:
        if isinstance(news, Status) and news.state == "watching" and not self._as_json:
            if news.note == self._note:
                return
            self._note = news.note
        super().__call__(news)


@click.command()
@options.workspace
@click.option(
    "--agent",
    type=click.Choice(["openclaw", "codex"]),
    help="Whom to watch.  [default: OpenClaw in its workspace, Codex elsewhere]",
)
@click.option("--intervene", is_flag=True, help="Answer each stall with an escalated turn. OpenClaw only.")
@click.option("--command", metavar="CMD", help="OpenClaw's program, for the turns that are sent.")
@options.project_flag
@options.tasks_flag
@click.option("--headless", is_flag=True, help="Run in the foreground, with no screen. --json implies it.")
@options.as_json
def watch(root: Path, headless: bool, as_json: bool, **flags: Any) -> None:
    """Monitor an OpenClaw or Codex agent that runs by itself.

    It changes no file and runs no check. It sends nothing until you force a turn or pass --intervene, and then never
    while a turn is running.
    """
    from unstall.settings import load_settings
    from unstall.watching.watched_agent import find_agent

    given = options.given(flags)
    root = options.resolve_root(root, given)
    settings = load_settings(root, given)
    if not find_agent(root, settings).openclaw and "intervene" in given:
        raise click.UsageError("--intervene works only with OpenClaw. `unstall --agent codex` drives Codex.")
    if headless or as_json:
        import asyncio

        from unstall.watching.main import run_follower

        asyncio.run(run_follower(root, given, _Printer(as_json=as_json)))
    else:
        from unstall.app.main import open_monitor
        from unstall.app.session import Mode

        open_monitor(root, given, Mode(watching=True))
