"""Checks that the agent can be opened, and the settings that are known to make one talk instead of work."""

import tomllib
from collections.abc import AsyncIterator, Iterator

from msgspec.structs import replace

from unstall.agents.registry import Setup, open_agent
from unstall.agents.transcripts.codex_rollout import sessions_folder
from unstall.doctor.finding import Finding
from unstall.journal.folder import StateFolder
from unstall.settings import Settings, config_file
from unstall.shell import Shell
from unstall.workspace.layout import Layout

_LOW_EFFORT = ("none", "minimal")


async def check_agent(settings: Settings, layout: Layout, folder: StateFolder, *, call: bool) -> AsyncIterator[Finding]:
    if settings.effort in _LOW_EFFORT or (settings.agent == "openai" and not settings.effort):
        text = f"Reasoning effort is {settings.effort or 'unset'}. With little, a model tends to restate its task."
        yield Finding("agent", "warn", text, f'Set `effort = "medium"` in {config_file()}.')
    # No command is run, and a sandbox that cannot start has been reported already.
    shell = await Shell.open(replace(settings, sandbox="off"), layout, folder)
    try:
        agent = await open_agent(Setup(settings, layout, folder, shell, _nobody))
        await agent.close()
    finally:
        await shell.close()

    if settings.agent == "openai":
        from unstall.doctor.endpoint import check_endpoint

        yield Finding("agent", "ok", f"The built-in agent, on {agent.traits.label}.")
        async for finding in check_endpoint(settings, call=call):
            yield finding
        return
    yield Finding("agent", "ok", f"Found {agent.traits.label}. Its own commands run outside unstall's sandbox.")
    if settings.agent == "codex":
        for finding in _check_codex(layout):
            yield finding


async def _nobody(question: str) -> None:
    return None


def _check_codex(layout: Layout) -> Iterator[Finding]:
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
    if (effort := config.get("model_reasoning_effort")) in _LOW_EFFORT:
        fix = f'Set `model_reasoning_effort = "medium"` in {path}.'
        yield Finding("agent", "warn", f"Codex's reasoning effort is {effort}. {overridden}", fix)
