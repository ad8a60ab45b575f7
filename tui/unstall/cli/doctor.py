"""`unstall doctor`."""

import sys
from dataclasses import asdict
from pathlib import Path
from typing import Any

import click

from unstall.cli import options
from unstall.text import one_line

_COLOURS = {"ok": "green", "warn": "yellow", "fail": "red"}
_LONGEST_LINE = 1000


@click.command()
@options.workspace
@options.worker_flags
@click.option("--call", is_flag=True, help="Also try the built-in agent's tool calls, with two small paid calls.")
@options.as_json
def doctor(root: Path, call: bool, as_json: bool, **flags: Any) -> None:
    """Say what is wrong with the set-up, and how to fix it.

    Exits with 1 if the worker would not start, or could do no work.
    """
    import asyncio

    from unstall.doctor import examine
    from unstall.masking import Masker

    given, mask = options.given(flags), Masker.from_environment().mask
    root = options.resolve_root(root, given)
    findings: list[dict[str, str]] = []

    async def report() -> None:
        async for finding in examine(root, given, call=call):
            findings.append({key: one_line(mask(value), _LONGEST_LINE) for key, value in asdict(finding).items()})
            if not as_json:
                _print(**findings[-1])

    asyncio.run(report())
    healthy = all(finding["level"] != "fail" for finding in findings)
    if as_json:
        options.print_json({"ok": healthy, "findings": findings})
    sys.exit(0 if healthy else 1)


def _print(topic: str, level: str, text: str, fix: str) -> None:
    click.echo(f"{click.style(f'{level:<5}', fg=_COLOURS[level])} {topic:<9} {text}")
    if fix:
        click.echo(f"{'':<15} {fix}")
