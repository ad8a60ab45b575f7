"""The turn panel: the running turn as it happens, or else the selected one in brief."""

from itertools import islice

from textual.content import Content

from unstall.app import words
from unstall.app.styled_text import BLANK, MUTED, WARN, block, join, styled, wrap
from unstall.app.view import View
from unstall.records import Action, Detail, Turn
from unstall.text import count


def live_turn(view: View, width: int, height: int) -> list[Content]:
    status = view.status
    lines = [_call(action, running=not action.ended) for action in status.actions]
    said = list(block(status.said, width)) if status.said.strip() else []
    doing = _doing(view, busy=bool(lines or said))
    room = height - len(doing)
    said = said[-max(room - len(lines), room // 2, 1) :]
    gap = [BLANK] if lines and said and len(lines) + len(said) < room else []
    return [*lines, *gap, *said, *doing][-height:]


def _doing(view: View, *, busy: bool) -> list[Content]:
    if view.status.state == "checking":
        return [styled("Running the check…", MUTED)]
    return [] if busy else [styled("Waiting for the agent…", MUTED)]


def past_turn(turn: Turn, detail: Detail | None, width: int, height: int) -> list[Content]:
    verdict = join([words.verdict(turn), words.outcome(turn.outcome), styled(turn.reason)])
    lines = wrap(verdict, width, min(max(height // 2, 3), height))
    lines += [line for warning in turn.warnings for line in wrap(styled(warning, WARN), width, 2)]
    if detail is None:
        return lines
    room = height - len(lines)
    gap = [BLANK] if room > 5 else []
    calls = [_call(action) for action in detail.actions[-height:]]
    most = max(room - (4 if detail.reply and gap else 0) - len(gap), 1)
    if len(detail.actions) > most > 1:
        calls = [styled(f"… {count(len(detail.actions) - most + 1, 'earlier call')}", MUTED), *calls[1 - most :]]
    lines += [*gap, *calls[-most:]] if calls else []
    reply = styled(" ".join(detail.reply.split()), MUTED)
    lines += [*gap, *wrap(reply, width, height - len(lines) - len(gap))] if reply else []
    if detail.diff and height - len(lines) > 5:
        lines += [BLANK, *islice(block(detail.diff, width, words.diff_style), height)]
    return lines


def _call(action: Action, *, running: bool = False) -> Content:
    return words.action(action, running=running) + styled(action.target)
