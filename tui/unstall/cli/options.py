"""Arguments and flags that several commands share."""

import json
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeVar

import click

F = TypeVar("F", bound=Callable[..., Any])

FOLDER = click.Path(exists=True, file_okay=False, resolve_path=True, path_type=Path)

workspace = click.argument("root", metavar="[DIR]", type=FOLDER, default=".")
as_json = click.option("--json", "as_json", is_flag=True, help="Print JSON only.")
tasks_flag = click.option("--tasks", metavar="FILE", help="The task file, from the workspace.  [default: TASKS.md]")
project_flag = click.option(
    "--project",
    type=click.Path(exists=True, file_okay=False, resolve_path=True),
    multiple=True,
    metavar="DIR",
    help="A folder of code outside the workspace. May be repeated.",
)

_AGENT_FLAGS = (
    click.option(
        "--agent",
        type=click.Choice(["openai", "codex", "openclaw", "acp", "command"]),
        help="Who does the work.  [default: openai, the built-in agent]",
    ),
    click.option("--command", metavar="CMD", help="The agent's program, or the name of an ACP preset."),
    click.option("--model", help="The model.  [default for the built-in agent: gpt-5.4]"),
    click.option("--base-url", metavar="URL", help="An OpenAI-compatible server."),
    click.option(
        "--api",
        type=click.Choice(["responses", "chat"]),
        help="The wire format.  [default: responses for OpenAI's models, chat for others]",
    ),
    project_flag,
    tasks_flag,
    click.option(
        "--sandbox",
        type=click.Choice(["on", "off", "landlock", "srt"]),
        help="Confine commands and checks.  [default: on]",
    ),
)

_WORKER_FLAGS = (
    *_AGENT_FLAGS,
    click.option(
        "--interval", type=click.FloatRange(min=0), metavar="SECONDS", help="Time between turns.  [default: none]"
    ),
    click.option(
        "--check",
        metavar="CMD",
        help="A check for the whole project, which no task may break.  [default: its usual one]",
    ),
    click.option("--max-turns", type=click.IntRange(min=1), metavar="N", help="Stop after N turns."),
    click.option("--until-done", is_flag=True, help="Exit when no task is ready, instead of waiting for one."),
    click.option("--commit", is_flag=True, help="Make one git commit for each task that lands."),
)


def _together(flags: Sequence[Callable[[Any], Any]]) -> Callable[[F], F]:
    def add_to(command: F) -> F:
        for flag in reversed(flags):
            command = flag(command)
        return command

    return add_to


# Each flag has the name of the setting that it overrides.
worker_flags = _together(_WORKER_FLAGS)  # of the monitor, `run` and `doctor`
agent_flags = _together(_AGENT_FLAGS)  # those of them that choose the agent and its folders


def given(flags: Mapping[str, Any]) -> dict[str, Any]:
    """The flags that the person typed, ready for `load_settings`."""
    return {name: value for name, value in flags.items() if value is not None and value is not False and value != ()}


def resolve_root(root: Path, flags: Mapping[str, Any]) -> Path:
    """The workspace. For OpenClaw with no DIR given, it is the one in OpenClaw's config."""
    typed = click.get_current_context().get_parameter_source("root") is not click.core.ParameterSource.DEFAULT
    if typed or flags.get("agent") != "openclaw":
        return root
    from unstall.agents.openclaw import config

    return config.workspace().resolve()


def print_json(value: object) -> None:
    click.echo(json.dumps(value))
