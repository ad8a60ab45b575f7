"""Reads an outside agent's own settings for what is known to make it talk instead of work."""

import time
import tomllib
from collections.abc import Iterable, Iterator
from fnmatch import fnmatch
from pathlib import Path

from unstall.agents.openclaw.config import ToolPolicy, agent_in
from unstall.agents.transcripts.codex_rollout import codex_home
from unstall.audit.formats import conversations
from unstall.audit.recent import codex_transcripts, openclaw_transcripts, written_since
from unstall.doctor.finding import Finding
from unstall.errors import UnstallError
from unstall.text import one_line
from unstall.workspace.layout import Layout

LOW_EFFORT = ("none", "off", "minimal")
_OPENCLAW_TOOLS = {"exec": "group:runtime", "write": "group:fs"}  # each with its group
_RECENT_SECONDS = 3 * 86_400
_LIMITED_PROFILES = ("minimal", "messaging")


def examine_codex(layout: Layout) -> Iterator[Finding]:
    if not any((folder / ".git").exists() for folder in (layout.root, *layout.root.parents)):
        yield Finding("agent", "fail", "Codex works only in a git repository.", f"Run `git init` in {layout.root}.")
    yield from _examine_format("Codex", codex_transcripts())
    path = codex_home() / "config.toml"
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
    yield from _examine_format("OpenClaw", openclaw_transcripts(config))
    if config.hides_calls(""):
        text = f"OpenClaw records no calls of {config.model}, so turns are judged by the files and the reply alone."
        yield Finding("agent", "ok", text)
    if config.thinking in LOW_EFFORT:
        fix = "Run `openclaw config set agents.defaults.thinkingDefault medium`."
        yield Finding("agent", "warn", f"OpenClaw's thinking level is {config.thinking}.", fix)


def _examine_format(agent: str, transcripts: Iterable[Path]) -> Iterator[Finding]:
    """Reads the agent's latest transcript, to see whether unstall understands all of it."""
    since = time.time() - _RECENT_SECONDS
    try:
        unknown = next((kind for path in written_since(since, transcripts)[-1:] for kind in _unknown(path, since)), "")
    except (UnstallError, OSError) as error:
        unknown = str(error)
    if unknown:
        text = f"{agent}'s transcript format is newer than unstall knows ({one_line(unknown)})."
        yield Finding("agent", "warn", f"{text} Turns are judged by the files.", "Upgrade unstall.")


def _unknown(path: Path, since: float) -> Iterator[str]:
    for reader, items in conversations(path, since):
        for _ in items:
            pass
        if reader.unknown:
            yield reader.unknown


def _is_hidden(names: tuple[str, str], policies: tuple[ToolPolicy, ...]) -> bool:
    def listed(patterns: list[str]) -> bool:
        return any(fnmatch(name, pattern.lower()) for name in names for pattern in patterns)

    if any(listed(policy.deny) for policy in policies):
        return True
    profile = next((policy.profile for policy in policies if policy.profile), "")
    return profile in _LIMITED_PROFILES and not any(listed(policy.allow + policy.also_allow) for policy in policies)
