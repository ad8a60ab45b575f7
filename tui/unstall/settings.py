"""Settings, from the user's config folder only, so that nothing in a workspace can change them."""

import os
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
import platformdirs

from unstall.errors import UnstallError

Positive = Annotated[int, msgspec.Meta(gt=0)]
Seconds = Annotated[float, msgspec.Meta(ge=0, le=1e9)]
Hours = Annotated[str, msgspec.Meta(pattern=r"^(([01]?\d|2[0-3]):[0-5]\d-([01]?\d|2[0-3]):[0-5]\d)?$")]
AgentName = Literal["openai", "codex", "openclaw", "acp", "command"]
PromptName = Literal["system", "heartbeat", "redirect", "force", "shrink", "another_way", "hypothesis"]

DEFAULT_MODEL = "gpt-5.4"  # the built-in agent's
_ENVIRONMENT = {"base_url": "OPENAI_BASE_URL"}


class Settings(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    # The agent
    agent: AgentName = "openai"
    command: str = ""
    model: str = ""  # empty: DEFAULT_MODEL for the built-in agent, and an outside agent's own choice
    fallback_model: str = ""
    base_url: str = ""
    api: Literal["responses", "chat"] | None = None  # None: Responses for OpenAI, Chat Completions elsewhere
    edits: Literal["auto", "tools", "text"] = "auto"  # how the built-in agent's model edits; auto finds out
    effort: str = "medium"
    context_window: Positive | None = None
    max_output_tokens: Positive | None = None
    temperature: float | None = None
    subscription: bool = False
    acp_allow: tuple[str, ...] = ()

    # The workspace
    tasks: str = ""
    project: tuple[str, ...] = ()
    check: str = ""
    control: tuple[str, ...] = ()
    ignore: tuple[str, ...] = ()
    prompts: dict[PromptName, str] = {}

    # Schedule and limits
    interval: Seconds | None = None  # None: the next turn starts at once
    active_hours: Hours = ""
    max_turns: Positive | None = None
    until_done: bool = False
    intervene: bool = False  # `watch` answers a stall with a turn of its own
    turn_calls: Positive = 100
    turn_seconds: Seconds = 1800
    command_seconds: Seconds = 600
    silence_seconds: Seconds = 300
    task_turns: Positive = 25
    attempts: Positive = 6
    day_turns: Positive = 500
    day_tokens: Positive = 20_000_000
    day_usd: Annotated[float, msgspec.Meta(gt=0)] = 10
    total_day_usd: Annotated[float, msgspec.Meta(gt=0)] | None = None  # None: three times the largest day_usd
    day_added_tasks: Annotated[int, msgspec.Meta(ge=0)] = 10
    journal_mb: Positive = 200
    snapshots_mb: Positive = 1000

    # How a task ends
    review: bool = True
    commit: bool = False
    on_park: Literal["shelve", "hold"] = "shelve"

    # Safety and calls for help
    sandbox: Literal["on", "off", "landlock", "srt"] = "on"  # on: the first back end that works
    network: bool | tuple[str, ...] = False  # the hosts that commands may reach; true: all, with no proxy
    readable: tuple[str, ...] = ()
    writable: tuple[str, ...] = ()
    pass_env: tuple[str, ...] = ()
    notify: tuple[str, ...] = ()
    notify_command: str = ""

    # The monitor
    theme: str = ""
    ascii: bool = False
    keys: dict[str, str] = {}


def config_folder() -> Path:
    return platformdirs.user_config_path("unstall")


def config_file() -> Path:
    return config_folder() / "config.toml"


def load_settings(root: Path, flags: Mapping[str, object] | None = None) -> Settings:
    """Flags win over the environment, then the workspace's table, then the global one."""
    path = config_file()
    table = _read(path)
    workspaces = table.pop("workspace", {})
    _checked(table, str(path))
    if not isinstance(workspaces, dict):
        raise UnstallError(f'{path}: `workspace` must hold tables, such as [workspace."~/code/shop"].')
    for folder, own in workspaces.items():
        _checked(own, f'{path}, [workspace."{folder}"]')
        if Path(folder).expanduser().resolve() == root:
            table |= own
    table |= {key: os.environ[name] for key, name in _ENVIRONMENT.items() if os.environ.get(name)}
    return _checked(table | dict(flags or {}), "The command line")


def _read(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except FileNotFoundError:
        return {}
    except (OSError, ValueError) as error:
        raise UnstallError(f"Cannot read {path}: {error}. Mend or remove the file.") from error


def _checked(table: object, source: str) -> Settings:
    try:
        return msgspec.convert(table, Settings)
    except msgspec.ValidationError as error:
        problem = str(error).replace("Object contains unknown field", "there is no setting").replace("$.", "")
        raise UnstallError(f"{source}: {problem}. docs/settings.md lists the settings.") from error
