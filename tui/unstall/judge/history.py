"""Adds a judged turn to its task's history, and compares a reply with those that the history keeps."""

from dataclasses import replace
from typing import TypeVar

from unstall.judge.evidence import Evidence, TaskHistory
from unstall.judge.facts import Facts
from unstall.judge.meter import moved
from unstall.judge.texts import percent_alike
from unstall.records import Verdict
from unstall.text import printable

T = TypeVar("T")

_REPLIES_KEPT = 5
_REPLY_LENGTH = 500
_STATES_KEPT = 200
_ALIKE = 70  # percent


def history_after(facts: Facts, verdict: Verdict) -> TaskHistory:
    old = facts.history
    created = [printable(c.path) for c in facts.files.paperwork if c.role == "work" and not c.before]
    states, papers = _remembered(old.states, [facts.state]), _remembered(old.papers, created)
    if verdict == "error":  # Even a turn that failed may have changed files.
        return replace(old, state=facts.state, states=states, only_excused=facts.has_excused_work, papers=papers)
    progress, exploring = verdict == "progress", verdict == "exploring"
    reply = (facts.evidence.turn, _start_of_reply(facts.evidence))
    return TaskHistory(
        state=facts.state,
        states=states,
        only_excused=facts.has_excused_work,
        papers=papers,
        meter=moved(old.meter, verdict),
        reverts=_reverts_in_a_row(facts),
        shown=facts.novelty.seen,
        edits=facts.edits,
        check_ins=old.check_ins + 1 if facts.checks_in else 0,
        check_fails=facts.check_fails,
        may_be_finished=facts.may_be_finished and exploring,
        ran_as_asked=facts.ran_as_asked,
        reports=facts.reports,
        exploring=old.exploring + 1 if exploring else 0,
        reading=0 if progress or facts.experimented else old.reading + int(exploring),
        rejected=old.rejected + 1 if facts.is_rejected else 0,
        blockers=0 if progress else old.blockers + bool(facts.blocker),
        asked=bool(facts.blocker) or (old.asked and not progress),
        replies=(*old.replies, reply)[-_REPLIES_KEPT:],
    )


def likeness(evidence: Evidence, history: TaskHistory) -> str:
    """How much the reply resembles an earlier one. It explains a verdict and never decides one."""
    reply = _start_of_reply(evidence)
    score, turn = max(((percent_alike(reply, text), turn) for turn, text in history.replies), default=(0, 0))
    return f"the reply is {score:.0f}% like turn {turn}" if reply and score >= _ALIKE else ""


def _remembered(known: tuple[T, ...], more: list[T]) -> tuple[T, ...]:
    new = [each for each in more if each not in known]
    return (*known, *new)[-_STATES_KEPT:] if new else known


def _reverts_in_a_row(facts: Facts) -> int:
    if facts.returned:
        return facts.history.reverts + 1
    return 0 if facts.worked else facts.history.reverts


def _start_of_reply(evidence: Evidence) -> str:
    return evidence.reply.strip()[:_REPLY_LENGTH]
