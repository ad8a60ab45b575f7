"""What OpenClaw's own config says: its agents, their workspaces and heartbeats, and where its gateway listens."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import json5
import msgspec

from unstall.errors import UnstallError

PLAN_PROVIDERS = frozenset({"openai-codex", "github-copilot", "claude-cli"})  # These have no other way to pay.
_DEFAULT_PORT = 18789
_DEEPEST_INCLUDE = 10
_LARGEST_FILE = 2_000_000


class _Heartbeat(msgspec.Struct, rename="camel"):
    every: str | None = None
    agent_id: str = ""


class ToolPolicy(msgspec.Struct, rename="camel"):
    profile: str = ""
    allow: list[str] = []
    also_allow: list[str] = []
    deny: list[str] = []


class _Owner(msgspec.Struct, rename="camel"):
    agent_id: str = ""


class _Runtime(msgspec.Struct):
    id: str = ""


class _Model(msgspec.Struct, rename="camel"):
    agent_runtime: _Runtime = msgspec.field(default_factory=_Runtime)


class _Entry(msgspec.Struct, rename="camel"):
    id: str = "main"
    default: bool = False
    workspace: str = ""
    heartbeat: _Heartbeat | None = None
    model: str | dict[str, Any] = ""
    models: dict[str, _Model] = {}
    system_agent: _Owner = msgspec.field(default_factory=_Owner)
    thinking_default: str = ""
    tools: ToolPolicy = msgspec.field(default_factory=ToolPolicy)


class _Agents(msgspec.Struct):
    defaults: _Entry = msgspec.field(default_factory=_Entry)
    listed: list[_Entry] = msgspec.field(default_factory=list, name="list")  # older versions
    entries: dict[str, _Entry] = {}
    ownership: str = ""


class _Gateway(msgspec.Struct, rename="camel"):
    mode: str = "local"
    port: int = _DEFAULT_PORT
    bind: str = ""
    custom_bind_host: str = ""


class _Session(msgspec.Struct):
    store: str = ""


class _Profile(msgspec.Struct):
    """Says how a provider is signed in to. The secret itself is kept elsewhere."""

    provider: str = ""
    mode: str = ""


class _Auth(msgspec.Struct):
    profiles: dict[str, _Profile] = {}
    order: dict[str, list[str]] = {}

    def subscriptions(self) -> frozenset[str]:
        """The providers whose first choice is a sign-in, which is what OpenClaw prefers unless it is given an order."""
        return frozenset(
            profile.provider
            for name, profile in self.profiles.items()
            if profile.mode in ("oauth", "token") and (self.order.get(profile.provider) or [name])[0] == name
        )


class _File(msgspec.Struct):
    auth: _Auth = msgspec.field(default_factory=_Auth)
    agents: _Agents = msgspec.field(default_factory=_Agents)
    gateway: _Gateway = msgspec.field(default_factory=_Gateway)
    session: _Session = msgspec.field(default_factory=_Session)
    tools: ToolPolicy = msgspec.field(default_factory=ToolPolicy)


@dataclass(frozen=True, slots=True)
class AgentConfig:
    id: str
    is_default: bool
    workspace: Path
    session_index: Path  # beside the JSONL transcripts, if it keeps those
    database: Path  # if it keeps SQLite ones
    shared_database: Path  # all agents'
    heartbeat_key: str  # the setting that would switch its heartbeat off; empty if it is off
    model: str
    thinking: str
    gateway: tuple[str, int]
    tools: tuple[ToolPolicy, ...] = ()  # the agent's own, then the shared one
    subscriptions: frozenset[str] = frozenset()  # providers
    runtimes: Mapping[str, str] = field(default_factory=dict)  # by model, where the config chooses one

    def is_on_plan(self, model: str) -> bool:
        """Whether a subscription pays for the model, or for its own if none is named."""
        provider = (model or self.model).partition("/")[0]
        return provider in self.subscriptions or not PLAN_PROVIDERS.isdisjoint((provider, self._runtime(model)))

    def hides_calls(self, model: str) -> bool:
        """Whether another vendor's command line runs the model. OpenClaw records no calls of such a one."""
        return self._runtime(model).endswith("-cli")

    def _runtime(self, model: str) -> str:
        provider = (model or self.model).partition("/")[0]
        return self.runtimes.get(model or self.model) or self.runtimes.get(f"{provider}/*") or provider

    def refuse_own_heartbeat(self) -> None:
        if self.heartbeat_key:
            raise UnstallError(
                "OpenClaw's own heartbeat is on, so two loops would work on the same files. Switch it off with "
                f"`openclaw config set '{self.heartbeat_key}' 0m`, or keep it and use `unstall watch --agent openclaw`."
            )


def workspace() -> Path:
    """The default agent's."""
    return next(agent.workspace for agent in agents() if agent.is_default)


def agent_in(root: Path) -> AgentConfig:
    """The agent whose workspace this is."""
    if found := [agent for agent in agents() if agent.workspace == root]:
        return max(found, key=lambda agent: agent.is_default)
    raise UnstallError(
        f"OpenClaw works in {workspace()}, not in {root}. Leave the folder out to use its workspace, "
        "and name code that lives elsewhere with `--project DIR`."
    )


def agents() -> list[AgentConfig]:
    path = _from_environment("OPENCLAW_CONFIG_PATH") or _state_folder() / "openclaw.json"
    try:
        file = msgspec.convert(_load(path, 0) if path.exists() else {}, _File, strict=False)
    except (OSError, ValueError, RecursionError) as error:
        raise UnstallError(f"Cannot read OpenClaw's config {path}: {error}. See `openclaw doctor`.") from error
    if file.gateway.mode == "remote":
        raise UnstallError("OpenClaw's gateway is on another machine (`gateway.mode`). Run unstall on that one.")
    entries = {f"agents.list[{index}]": entry for index, entry in enumerate(file.agents.listed)} | {
        f"agents.entries.{name}": msgspec.structs.replace(entry, id=name) for name, entry in file.agents.entries.items()
    }
    entries = entries or {"agents.defaults": _Entry()}
    named = file.agents.defaults.system_agent.agent_id.lower()
    default = max(entries.values(), key=lambda entry: (entry.id.lower() == named, entry.default))
    # If any agent has a heartbeat of its own, only those agents get one.
    chosen = any(entry.heartbeat for entry in entries.values())
    return [
        _agent(file, entry, entry is default, _heartbeat_key(file, key, entry, entry is default, chosen))
        for key, entry in entries.items()
    ]


def _agent(file: _File, entry: _Entry, is_default: bool, heartbeat_key: str) -> AgentConfig:
    name, defaults, gateway = entry.id.lower(), file.agents.defaults, file.gateway
    folder, store = _state_folder() / "agents" / name, file.session.store.replace("{agentId}", name)
    model = entry.model or defaults.model
    port = os.environ.get("OPENCLAW_GATEWAY_PORT", "").rpartition(":")[2]
    return AgentConfig(
        name,
        is_default,
        _workspace(file, entry).resolve(),
        _path(store) if store else folder / "sessions" / "sessions.json",
        folder / "agent" / "openclaw-agent.sqlite",
        _state_folder() / "state" / "openclaw.sqlite",
        heartbeat_key,
        model if isinstance(model, str) else str(model.get("primary", "")),
        entry.thinking_default or defaults.thinking_default,
        (
            gateway.custom_bind_host if gateway.bind == "custom" else "127.0.0.1",
            int(port) if port.isdecimal() else gateway.port,
        ),
        (entry.tools, file.tools),
        file.auth.subscriptions(),
        {name: chosen.agent_runtime.id for name, chosen in (defaults.models | entry.models).items()},
    )


def _has_shared_workspace(agents: _Agents, entry: _Entry) -> bool:
    """`systemAgent` makes an agent the default, but does not give it the default workspace."""
    if agents.listed:
        return entry is max(agents.listed, key=lambda each: each.default)
    return len(agents.entries) <= 1 or (entry.default and agents.ownership != "explicit")


def _workspace(file: _File, entry: _Entry) -> Path:
    shared, has_shared = file.agents.defaults.workspace, _has_shared_workspace(file.agents, entry)
    if entry.workspace or (has_shared and shared):
        return _path(entry.workspace or shared)
    if not has_shared:
        is_newer = bool(shared and file.agents.entries)
        return _path(shared) / entry.id.lower() if is_newer else _state_folder() / f"workspace-{entry.id.lower()}"
    if named := _from_environment("OPENCLAW_WORKSPACE_DIR"):
        return named
    # Versions differ on whether the workspace moves with the state folder.
    moved = _state_folder() / "workspace"
    profile = os.environ.get("OPENCLAW_PROFILE", "default")
    usual = _path("~/.openclaw/workspace" + ("" if profile.lower() in ("", "default") else f"-{profile}"))
    return moved if _from_environment("OPENCLAW_STATE_DIR") and moved.is_dir() else usual


def _heartbeat_key(file: _File, key: str, entry: _Entry, is_default: bool, chosen: bool) -> str:
    shared = file.agents.defaults.heartbeat
    if chosen:
        has_heartbeat = entry.heartbeat is not None
    elif shared and shared.agent_id:
        has_heartbeat = shared.agent_id == entry.id
    else:
        has_heartbeat = is_default or bool(shared and file.agents.entries)
    every = next((each.every for each in (entry.heartbeat, shared) if each and each.every is not None), "30m")
    is_on = has_heartbeat and re.search("[1-9]", every)
    return f"{key if chosen else 'agents.defaults'}.heartbeat.every" if is_on else ""


def _load(path: Path, depth: int) -> Any:
    if depth > _DEEPEST_INCLUDE or path.stat().st_size > _LARGEST_FILE:
        raise ValueError(f"{path.name} includes itself, or is over {_LARGEST_FILE // 10**6} MB")
    return _with_includes(json5.loads(path.read_text(encoding="utf-8-sig")), path.parent, depth)


def _with_includes(value: Any, folder: Path, depth: int) -> Any:
    if isinstance(value, list):
        return [_with_includes(item, folder, depth) for item in value]
    if not isinstance(value, dict):
        return value
    names = value.pop("$include", [])
    own = {key: _with_includes(item, folder, depth) for key, item in value.items()}
    whole: Any = {}
    for name in names if isinstance(names, list) else [names]:
        whole = _merged(whole, _load(folder / str(name), depth + 1))
    return _merged(whole, own) if own else whole


def _merged(base: Any, over: Any) -> Any:
    if isinstance(base, dict) and isinstance(over, dict):
        return base | {key: _merged(base.get(key), item) for key, item in over.items()}
    return base + over if isinstance(base, list) and isinstance(over, list) else over


def _state_folder() -> Path:
    return _from_environment("OPENCLAW_STATE_DIR") or _path("~/.openclaw")


def _from_environment(name: str) -> Path | None:
    value = os.environ.get(name, "").strip()
    return _path(value) if value else None


def _path(text: str) -> Path:
    text = os.path.expandvars(text.strip())
    if text.partition("/")[0] == "~":
        text = (os.environ.get("OPENCLAW_HOME") or "~") + text[1:]
    return Path(os.path.abspath(os.path.expanduser(text)))
