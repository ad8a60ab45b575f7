"""Reads an outside agent's own settings for what is known to make it talk instead of work."""

import tomllib
from collections.abc import Iterator
from fnmatch import fnmatch

from unstall.agents.openclaw.config import ToolPolicy, agent_in
from unstall.agents.transcripts.codex_rollout import sessions_folder
from unstall.doctor.finding import Finding
from unstall.workspace.layout import Layout

LOW_EFFORT = ("none", "off", "minimal")
_OPENCLAW_TOOLS = {"exec": "group:runtime", "write": "group:fs"}  # each with its group
_LIMITED_PROFILES = ("minimal", "messaging")


def examine_codex(layout: Layout) -> Iterator[Finding]:
    if not any((folder / ".git").exists() for folder in (layout.root, *layout.root.parents)):
        yield Finding("agent", "fail", "Codex works only in a git repository.", f"Run `git init` in {layout.root}.")
    path = sessions_folder().with_name("config.toml")
    try:
        config = tomllib.loads(path.read_text(encoding="utf-8"))
    except FileNotFoundError:
        return
    except ValueError as error:
        yield Finding("agent", "fail", f"Codex cannot read {path}: {error}.", "Mend the file.")
        return
    if isinstance(features := config.get("features"), dict) and features.get("shell_tool") is False:
        yield Finding("agent", "fail", "Codex's shell tool is switched off.", f"Remove `shell_tool` from {path}.")
    overridden = "unstall overrides that in the turns that it drives, but not in those that it watches."
    if config.get("sandbox_mode") == "read-only":
        fix = f'Set `sandbox_mode = "workspace-write"` in {path}.'
        yield Finding("agent", "warn", f"Codex is read-only. {overridden}", fix)
    if (effort := config.get("model_reasoning_effort")) in LOW_EFFORT:
        fix = f'Set `model_reasoning_effort = "medium"` in {path}.'
        yield Finding("agent", "warn", f"Codex's reasoning effort is {effort}. {overridden}", fix)


def examine_openclaw(layout: Layout) -> Iterator[Finding]:
    config = agent_in(layout.root)
    if hidden := [tool for tool, group in _OPENCLAW_TOOLS.items() if _is_hidden((tool, group), config.tools)]:
        yield Finding(
            "agent",
            "fail" if len(hidden) == len(_OPENCLAW_TOOLS) else "warn",
            f"OpenClaw's tool policy switches off {' and '.join(hidden)}.",
            "Run `openclaw config set tools.profile coding`, and look at `tools.deny`, the agent's own too.",
        )
    if config.thinking in LOW_EFFORT:
        fix = "Run `openclaw config set agents.defaults.thinkingDefault medium`."
        yield Finding("agent", "warn", f"OpenClaw's thinking level is {config.thinking}.", fix)


def _is_hidden(names: tuple[str, str], policies: tuple[ToolPolicy, ...]) -> bool:
    def listed(patterns: list[str]) -> bool:
        return any(fnmatch(name, pattern.lower()) for name in names for pattern in patterns)

    if any(listed(policy.deny) for policy in policies):
        return True
    profile = next((policy.profile for policy in policies if policy.profile), "")
    return profile in _LIMITED_PROFILES and not any(listed(policy.allow + policy.also_allow) for policy in policies)
