"""`unstall demo`."""

import signal
import sys

import click

BANNER = "Demo: the model is scripted. The tools, files, checks and verdicts are real."


@click.command()
def demo() -> None:
    """Watch a scripted model stall, cheat and try again. Needs no key or network."""
    from unstall.app.main import open_monitor
    from unstall.app.session import Mode
    from unstall.demo.stage import staged

    # The monitor takes these over while it is on screen. Before and after, they must still clear the workspace away.
    for number in (signal.SIGHUP, signal.SIGTERM):
        signal.signal(number, lambda number, _: sys.exit(128 + number))
    with staged() as (root, flags):
        open_monitor(root, flags, Mode(start=True, temporary=True, ends_on_review=True, banner=BANNER))
    click.echo("To run it on your own work: `unstall init`, write a task in TASKS.md, then `unstall`.")
