"""Decides an ACP agent's permission requests: the person first, and narrow rules when nobody is there."""

import os
from pathlib import Path

from unstall.agents.acp.calls import Call
from unstall.agents.acp.presets import PRESETS
from unstall.agents.base import TurnRequest
from unstall.agents.registry import Setup
from unstall.text import printable
from unstall.workspace.layout import Layout

KINDS = ("read", "search", "edit", "delete", "move", "execute", "fetch", "think", "switch_mode", "other")
_READING_KINDS = ("read", "search", "fetch", "think")

# Writing one of these is as good as running a command: git has hooks, and agents have permission settings.
_GUARDED = frozenset({".git", *(name for preset in PRESETS.values() for name in preset.own_settings)})


async def refusal(call: Call, setup: Setup) -> str:
    """Why the call may not go ahead, or nothing if it may."""
    answer = await setup.ask(_question(call))
    if answer is not None:
        return "" if answer else "The person refused it."
    if call.kind in setup.settings.acp_allow or _is_harmless(call, setup.layout):
        return ""
    return f"Nobody was attached to allow `{call.kind}`. Answer in the monitor, or add it to the setting `acp_allow`."


def is_closed(call: Call, request: TurnRequest) -> bool:
    """Whether this turn may not make the call: it has fewer tools, or its rung closes the control files."""
    if request.tools != "all":
        return request.tools == "none" or call.kind not in _READING_KINDS
    allowed = request.work_only
    return allowed is not None and not all(allowed(edit.path) for edit in call.action().edits)


def _question(call: Call) -> str:
    # Never shortened: the end of a command matters as much as its start.
    what = ", ".join(call.paths) if call.paths and call.kind != "execute" else call.target
    return printable(f"{call.kind}: {what}")


def _is_harmless(call: Call, layout: Layout) -> bool:
    if call.kind not in ("read", "search", "edit") or not call.paths:
        return False
    if any("\0" in path or path.startswith("~") or not layout.contains(path) for path in call.paths):
        return False
    names = (layout.name(os.path.realpath(layout.root / path)) for path in call.paths)
    return call.kind != "edit" or not any(_GUARDED.intersection(Path(name.lower()).parts) for name in names)
