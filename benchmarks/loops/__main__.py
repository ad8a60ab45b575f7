"""`python -m benchmarks.loops`."""

import asyncio
import itertools
import os
import tempfile
from pathlib import Path
from typing import Any

import click
import msgspec
from rich.console import Console
from rich.progress import track

from benchmarks.loops.loops import LOOPS, run_trial
from benchmarks.loops.table import table
from benchmarks.loops.tasks import load_tasks
from benchmarks.loops.trial import STARTS, Trial
from unstall.errors import UnstallError
from unstall.settings import Settings


@click.command(context_settings={"show_default": True})
@click.argument("results", type=click.Path(dir_okay=False, path_type=Path))
@click.option("--base-url", default="http://127.0.0.1:8080/v1", help="An OpenAI-compatible server.")
@click.option("--model", default="local")
@click.option("--api", type=click.Choice(["responses", "chat"]))
@click.option("--context-window", default=8192)
@click.option("--max-output-tokens", default=256)
@click.option("--temperature", default=0.2)
@click.option("--turn-calls", default=4)
@click.option("--sandbox", type=click.Choice(["on", "off"]), default="on")
@click.option("--group", type=click.Choice(["report", "tuning"]), default="report", help="Which tasks.")
@click.option("--loop", "loops", type=click.Choice(list(LOOPS)), multiple=True, default=tuple(LOOPS))
@click.option("--start", "starts", type=click.Choice(STARTS), multiple=True, default=STARTS)
def main(results: Path, group: str, loops: tuple[str, ...], starts: tuple[str, ...], **options: Any) -> None:
    """Run the trials that RESULTS (JSON lines) does not hold yet, and print its table."""
    settings = Settings(max_turns=3, until_done=True, interval=0, command_seconds=20, **options)
    trials = msgspec.json.Decoder(Trial).decode_lines(results.read_bytes()) if results.exists() else []
    done = {(trial.task, trial.start, trial.loop) for trial in trials}
    wanted = itertools.product(load_tasks(group), starts, loops)
    missing = [(task, start, loop) for task, start, loop in wanted if (task.name, start, loop) not in done]
    with tempfile.TemporaryDirectory() as state:
        os.environ["XDG_STATE_HOME"] = state
        for task, start, loop in track(missing, "Trials", console=Console(stderr=True)):
            try:
                trials.append(asyncio.run(run_trial(task, loop, start, settings)))
            except UnstallError as error:
                raise click.ClickException(str(error)) from error
            with results.open("ab") as file:
                file.write(msgspec.json.encode(trials[-1]) + b"\n")
    click.echo(table(trials))


if __name__ == "__main__":
    main()
