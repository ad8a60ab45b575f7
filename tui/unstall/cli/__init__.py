"""The command line. A command's module is imported when it is used, and imports what is slow inside the command."""

import importlib
from typing import TYPE_CHECKING

import click

from unstall import __version__
from unstall.errors import UnstallError
from unstall.text import printable

if TYPE_CHECKING:
    from click.shell_completion import CompletionItem

_MODULES = {
    "monitor": "monitor",
    "demo": "demo",
    "run": "run",
    "init": "tasks",
    "tasks": "tasks",
    "import": "tasks",
    "plan": "plan",
    "report": "report",
    "diff": "report",
    "undo": "report",
    "status": "status",
    "history": "status",
    "overview": "overview",
    "list": "overview",
    "pause": "steer",
    "resume": "steer",
    "force": "steer",
    "say": "steer",
    "answer": "steer",
    "rollback": "steer",
    "stop": "steer",
    "restore": "restore",
    "watch": "watch",
    "audit": "audit",
    "doctor": "doctor",
}


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_MODULES)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _MODULES:
            return None
        module = importlib.import_module(f"unstall.cli.{_MODULES[cmd_name]}")
        return next(item for item in vars(module).values() if isinstance(item, click.Command) and item.name == cmd_name)

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        own = bool(args) and args[0] in (*_MODULES, "-h", "--help", "--version")
        completing_first_word = ctx.resilient_parsing and not args
        return super().parse_args(ctx, args if own or completing_first_word else ["monitor", *args])

    def shell_complete(self, ctx: click.Context, incomplete: str) -> "list[CompletionItem]":
        """The first word may also be a flag of the monitor's, or its folder."""
        from click.shell_completion import CompletionItem

        from unstall.cli.monitor import monitor

        found = super().shell_complete(ctx, incomplete) + monitor.shell_complete(ctx, incomplete)
        return list({item.value: item for item in found}.values()) or [CompletionItem(incomplete, type="dir")]

    def invoke(self, ctx: click.Context) -> object:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise
        except (UnstallError, OSError) as error:
            raise click.ClickException(printable(str(error))) from error


@click.group(
    cls=Commands,
    subcommand_metavar="[DIR] | COMMAND [ARGS]...",
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(__version__, prog_name="unstall", message="%(prog)s %(version)s")
def main() -> None:
    """Keep an autonomous coding agent working.

    With no command, opens the monitor on DIR. `unstall monitor --help` lists its flags.
    """
