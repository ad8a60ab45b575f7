"""`python -m benchmarks.loops`."""

import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import click

from benchmarks.loops.loops import LOOPS, Installed
from benchmarks.loops.plot import plot
from benchmarks.loops.relay import Server
from benchmarks.loops.results import append_result, read_results
from benchmarks.loops.reviews import Review, review_fix, review_table
from benchmarks.loops.table import table
from benchmarks.loops.tasks import SETS, Task, load_tasks
from benchmarks.loops.trial import BrokenTrial, Trial, run_trial

_CACHE = Path(__file__).parents[2] / ".cache"
_FILE = click.Path(dir_okay=False, path_type=Path)
_EXISTING_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)

_BASE_URL = click.option("--base-url", default="http://127.0.0.1:8080/v1", help="A server with Chat Completions.")
_MODEL = click.option("--model", default="local")
_OUTPUT_CAP = click.option("--output-cap", default=700, help="The most tokens in one response.")
_LOOPS = click.option("--loop", "loops", type=click.Choice(list(LOOPS)), multiple=True, default=tuple(LOOPS))
_JOBS = click.option("--jobs", type=click.IntRange(1), default=1, help="How many at once: the server's slots.")


@click.group(context_settings={"show_default": True})
def main() -> None:
    """Measure unstall on public bugs. BUGS is a HumanEvalPack file, and RESULTS a file of JSON lines."""


@main.command()
@click.argument("bugs", type=_EXISTING_FILE)
@click.argument("results", type=_FILE)
@_BASE_URL
@_MODEL
@_OUTPUT_CAP
@_JOBS
@click.option("--set", "set_name", type=click.Choice(list(SETS)), default="report", help="Which tasks.")
@click.option("--count", type=click.IntRange(1), help="Only the first tasks of the set.")
@_LOOPS
@click.option("--unstall", type=_FILE, default=Path(sys.executable).with_name("unstall"), show_default=False)
def run(
    bugs: Path,
    results: Path,
    base_url: str,
    model: str,
    output_cap: int,
    jobs: int,
    set_name: str,
    count: int | None,
    loops: tuple[str, ...],
    unstall: Path,
) -> None:
    """Run the trials that RESULTS does not hold yet."""
    server = Server(base_url, model, output_cap)
    installed = Installed(unstall.absolute(), _CACHE / "aider/bin/aider", _CACHE / "first-release/bin/python")
    done = {(trial.task, trial.loop) for trial in read_results(results, Trial)}

    def run_and_record(task: Task, loop: str) -> bool:
        try:
            trial = run_trial(task, loop, server, installed, _CACHE / "runs" / results.stem)
        except BrokenTrial as error:
            click.echo(f"{task.task_id}: {error}", err=True)
            return False
        append_result(results, trial)
        click.echo(f"{task.task_id}, {loop}: {'solved' if trial.solved else 'not solved'}, {trial.tokens:,} tokens")
        return True

    tasks = load_tasks(bugs, set_name, count)
    missing = [(task, loop) for task in tasks for loop in loops if (task.task_id, loop) not in done]
    with _pool(jobs) as pool:
        futures = [pool.submit(run_and_record, task, loop) for task, loop in missing]
        broken = sum(not future.result() for future in futures)
    if broken:
        raise click.ClickException(f"{broken} of the trials broke, and have no result. Run this again to retry them.")


@main.command()
@click.argument("results", type=_EXISTING_FILE)
@_LOOPS
@click.option("--plot", "plot_file", type=_FILE, help="Also write the plot to this SVG file.")
def show(results: Path, loops: tuple[str, ...], plot_file: Path | None) -> None:
    """Print the table of the trials in RESULTS."""
    trials = [trial for trial in read_results(results, Trial) if trial.loop in loops]
    click.echo(table(trials))
    if plot_file:
        plot_file.write_text(plot(trials))


@main.command()
@click.argument("bugs", type=_EXISTING_FILE)
@click.argument("results", type=_FILE)
@_BASE_URL
@_MODEL
@_OUTPUT_CAP
@_JOBS
@click.option("--count", type=click.IntRange(1), default=20, help="How many right fixes, and how many wrong ones.")
def review(bugs: Path, results: Path, base_url: str, model: str, output_cap: int, jobs: int, count: int) -> None:
    """Ask for the reviews that RESULTS does not hold yet, and print their table."""
    server = Server(base_url, model, output_cap)
    done = {(each.task, each.is_right) for each in read_results(results, Review)}

    def review_and_record(task: Task, is_right: bool) -> None:
        append_result(results, review_fix(task, server, is_right=is_right))

    tasks = load_tasks(bugs, "report", count)
    missing = [(task, is_right) for task in tasks for is_right in (True, False) if (task.task_id, is_right) not in done]
    with _pool(jobs) as pool:
        try:
            for future in [pool.submit(review_and_record, task, is_right) for task, is_right in missing]:
                future.result()
        except OSError as error:
            raise click.ClickException(f"{base_url} failed: {error}") from error
    click.echo(review_table(read_results(results, Review)))


@contextmanager
def _pool(jobs: int) -> Iterator[ThreadPoolExecutor]:
    """After an error or Ctrl-C, the work that has not begun is dropped."""
    pool = ThreadPoolExecutor(jobs)
    try:
        yield pool
    finally:
        pool.shutdown(cancel_futures=True)


if __name__ == "__main__":
    main()
