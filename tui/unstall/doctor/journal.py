"""Examines the stores for damage, and the last turns for signs that the agent's tools are switched off."""

from collections.abc import AsyncIterator
from contextlib import closing
from pathlib import Path

from unstall.doctor.finding import Finding
from unstall.journal.folder import StateFolder
from unstall.journal.store import Journal
from unstall.text import count
from unstall.workspace.store import Store

_TURNS_LOOKED_AT = 3


async def examine_journal(root: Path) -> AsyncIterator[Finding]:
    folder = StateFolder.of(root)
    if not folder.journal.exists():
        return
    with closing(Journal(folder)) as journal:
        journal.require_whole()
        last = journal.last_number()
        recent = [turn.verdict for turn in journal.turns(last - _TURNS_LOOKED_AT + 1)]
        details = [journal.detail(last - back) for back in range(_TURNS_LOOKED_AT)]
    yield Finding("journal", "ok", f"{count(last, 'turn')} in {folder.journal}.")
    if recent == ["talk"] * _TURNS_LOOKED_AT and not any(detail and detail.actions for detail in details):
        yield Finding(
            "journal",
            "warn",
            f"No tool call was seen in the last {_TURNS_LOOKED_AT} turns, so the agent's tools may be switched off.",
            "Turn them on in the agent's own settings. For the built-in agent, `unstall doctor --call` tries them.",
        )


async def examine_snapshots(root: Path) -> AsyncIterator[Finding]:
    path = StateFolder.of(root).snapshots
    if path.exists():
        with closing(Store(path)) as store:
            store.require_whole()
            yield Finding("snapshots", "ok", f"{store.size / 1e6:,.1f} MB in {path}.")
