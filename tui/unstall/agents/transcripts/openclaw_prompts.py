"""Tells from an OpenClaw prompt who sent it, and so whether its turn was bound to do work."""

import re

from unstall.agents.transcripts.base import Began, Source

_STAMP = re.compile(r"\A\[\w{3} \d{4}-\d\d-\d\d \d\d:\d\d[^\]\n]*\] ")
_CLOCK = re.compile(r"\nCurrent time: .*(?:\n.*){0,3}\Z")  # Only a schedule adds this.
_FROM_A_CHANNEL = re.compile(r"^(?:Conversation info|Sender) \(untrusted metadata\)", re.MULTILINE)
_HOUSEKEEPING = re.compile(r"^(?:Pre-compaction memory flush|A new session was started|An async command)", re.MULTILINE)
_ERRAND = re.compile(r"^(?:\[cron:|A scheduled (?:reminder|cron event))", re.MULTILINE)
_ON_THE_TASKS = re.compile(r"\b(?:TASKS|HEARTBEAT)\.md\b|\bNEXT_AUTO\b")
# The last is from unstall's own prompt.
_STANDING_ORDER = re.compile(r"\A\[OpenClaw heartbeat poll\]|\b[Rr]eply HEARTBEAT_OK|BLOCKED:.{0,20}NEEDS_HUMAN:")
_SHORTEST_SCRIPTED = 40  # A person also says "ok" twice.


def beginning(prompt: str, previous: str, time: float) -> Began:
    """The start of a turn, with its prompt free of the times that OpenClaw adds."""
    prompt = _STAMP.sub("", prompt)
    return Began(_CLOCK.sub("", prompt), time, _source(prompt, previous))


def _source(prompt: str, previous: str) -> Source:
    """`chat` is whatever may well end with no work: a person, an errand, or OpenClaw's own housekeeping."""
    if _FROM_A_CHANNEL.search(prompt) or _HOUSEKEEPING.search(prompt):
        return "chat"
    if _ERRAND.search(prompt):
        return "heartbeat" if _ON_THE_TASKS.search(prompt) else "chat"
    is_scripted = prompt == previous and len(prompt) >= _SHORTEST_SCRIPTED
    return "heartbeat" if is_scripted or _STANDING_ORDER.search(prompt) or _CLOCK.search(prompt) else "chat"
