"""`python -m benchmarks.loops`."""

import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import click

from benchmarks.loops.loops import LOOPS, Installed
from benchmarks.loops.plot import plot
from benchmarks.loops.relay import Server
from benchmarks.loops.table import table
from benchmarks.loops.tasks import SETS, Task, load_tasks
from benchmarks.loops.trial import BrokenTrial, append_trial, read_trials, run_trial

_CACHE = Path(__file__).parents[2] / ".cache"
_FILE = click.Path(dir_okay=False, path_type=Path)
_EXISTING_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)


@click.group(context_settings={"show_default": True})
def main() -> None:
    """Compare unstall with its rivals on public bugs."""


@main.command()
@click.argument("bugs", type=_EXISTING_FILE)
@click.argument("results", type=_FILE)
@click.option("--base-url", default="http://127.0.0.1:8080/v1", help="A server that speaks Chat Completions.")
@click.option("--model", default="local")
@click.option("--output-cap", default=700, help="The most tokens in one response, for every loop.")
@click.option("--set", "set_name", type=click.Choice(list(SETS)), default="report", help="Which tasks.")
@click.option("--count", type=click.IntRange(1), help="Only the first tasks of the set.")
@click.option("--loop", "loops", type=click.Choice(list(LOOPS)), multiple=True, default=tuple(LOOPS))
@click.option("--jobs", type=click.IntRange(1), default=1, help="Trials at once. Give the server as many slots.")
@click.option("--unstall", type=_FILE, default=Path(sys.executable).with_name("unstall"), show_default=False)
def run(
    bugs: Path,
    results: Path,
    base_url: str,
    model: str,
    output_cap: int,
    set_name: str,
    count: int | None,
    loops: tuple[str, ...],
    jobs: int,
    unstall: Path,
) -> None:
    """Run the trials on BUGS (a HumanEvalPack file) that RESULTS (JSON lines) does not hold yet."""
    server = Server(base_url.rstrip("/"), model, output_cap)
    installed = Installed(unstall.absolute(), _CACHE / "aider/bin/aider", _CACHE / "first-release/bin/python")
    folder = _CACHE / "runs" / results.stem

    def run_if_missing(task: Task, loop: str) -> bool:
        if any((trial.task, trial.loop) == (task.task_id, loop) for trial in read_trials(results)):
            return True
        try:
            trial = run_trial(task, loop, server, installed, folder)
        except BrokenTrial as error:
            click.echo(f"{task.task_id}: {error}", err=True)
            return False
        append_trial(results, trial)
        click.echo(f"{task.task_id}, {loop}: {'solved' if trial.solved else 'not solved'}, {trial.tokens:,} tokens")
        return True

    tasks = load_tasks(bugs, set_name, count)
    pool = ThreadPoolExecutor(jobs)
    try:
        futures = [pool.submit(run_if_missing, task, loop) for loop in loops for task in tasks]
        broken = sum(not future.result() for future in futures)
    finally:
        pool.shutdown(cancel_futures=True)
    if broken:
        raise click.ClickException(f"{broken} of the trials broke, and have no result. Run this again to retry them.")


@main.command()
@click.argument("results", type=_EXISTING_FILE)
@click.option("--plot", "plot_file", type=_FILE, help="Also write the plot to this SVG file.")
def show(results: Path, plot_file: Path | None) -> None:
    """Print the table of RESULTS."""
    trials = read_trials(results)
    click.echo(table(trials))
    if plot_file:
        plot_file.write_text(plot(trials))


if __name__ == "__main__":
    main()
