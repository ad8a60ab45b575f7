"""Starts the real sandbox, and tries it."""

import sys
from collections.abc import AsyncIterator
from pathlib import Path

from unstall.doctor.finding import Finding
from unstall.journal.folder import StateFolder
from unstall.sandbox import Shell
from unstall.sandbox.hosts import AllowedHosts
from unstall.sandbox.link import RUNNER
from unstall.settings import Settings, config_file
from unstall.text import one_line
from unstall.workspace.layout import Layout

_SECONDS = 20


async def examine_sandbox(settings: Settings, layout: Layout, folder: StateFolder) -> AsyncIterator[Finding]:
    if settings.sandbox == "off":
        text = "It is off: commands and checks run with all your rights."
        yield Finding("sandbox", "warn", text, "Use `--sandbox on`, or run in a container.")
        return
    shell = await Shell.open(settings, layout, folder, guards_git=False)
    assert shell.backend
    try:
        async for finding in _try(shell, layout, AllowedHosts(settings, StateFolder.of(layout.root))):
            yield finding
    finally:
        await shell.close()
    for gap in shell.backend.gaps(shell.isolation):
        yield Finding("sandbox", "warn", f"A gap on this system: {gap}.", "docs/safety.md says what closes it.")
    for name in (*settings.readable, *settings.writable):
        if not (layout.root / Path(name).expanduser()).exists():
            yield Finding(
                "sandbox", "warn", f"{name} does not exist, so it is not opened.", "Create it, or correct it."
            )
    if exposed := next((path for path in (str(RUNNER), *sys.path) if path and layout.contains(path)), None):
        text = f"unstall loads code from {exposed}, where the agent could change it."
        yield Finding("sandbox", "warn", text, "Install it elsewhere, such as with pipx, and unset PYTHONPATH.")


def _network(hosts: AllowedHosts) -> str:
    if hosts.is_everything:
        return "open"
    return f"open to {', '.join(map(str, hosts.rules()))}" if hosts.rules() else "closed"


async def _try(shell: Shell, layout: Layout, hosts: AllowedHosts) -> AsyncIterator[Finding]:
    result = await shell.run('touch "$TMPDIR/probe" && ls > /dev/null', layout.code_folder, _SECONDS)
    if result.exit_code != 0:
        why = result.denied or result.output.strip()
        yield Finding("sandbox", "fail", f"A simple command fails in it: {why}", "Use `--sandbox off` for now.")
        return
    yield Finding("sandbox", "ok", f"It works, with the network {_network(hosts)}.")
    for folder in layout.folders:
        top = next((path for path in (folder, *folder.parents) if (path / ".git").exists()), None)
        if not top:
            continue
        found = await shell.run("! command -v git > /dev/null || git rev-parse --git-dir", folder, _SECONDS)
        if found.exit_code != 0:
            where = "the repository's main folder" if top == folder else top
            yield Finding(
                "sandbox",
                "warn",
                f"git does not work in {folder}: {one_line(found.output)}",
                f"If its repository lies outside, add {where} to `writable` in {config_file()}.",
            )
