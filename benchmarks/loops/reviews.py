"""How often the review sends back a right fix, and a wrong one. It uses the product's own prompt, diff and reader."""

from typing import Literal

import msgspec

from benchmarks.loops.relay import Server, seed_for
from benchmarks.loops.tasks import FILE, Task
from unstall.judge.gate import read_review
from unstall.records import Change, Version
from unstall.worker.prompts import TEXTS, fill
from unstall.workspace.diffs import unified_diff

_LONGEST_DIFF = 4096  # characters, as with a window of 8,192 tokens
_OUTCOMES = ("sent back", "accepted", "unreadable")


class Review(msgspec.Struct, frozen=True):
    task: str
    is_right: bool
    outcome: Literal["sent back", "accepted", "unreadable"]


def review_fix(task: Task, server: Server, *, is_right: bool) -> Review:
    """The right fix takes the bug out. The wrong one is its reverse, and so is just as small and plausible."""
    buggy, right = Version("buggy", task.buggy_code), Version("right", task.right_code)
    change = Change(FILE, "work", buggy, right) if is_right else Change(FILE, "work", right, buggy)
    prompt = fill(TEXTS["review"], task=task.text, diff=unified_diff([change], _LONGEST_DIFF), reply="DONE")
    response = server.complete({"messages": [{"role": "user", "content": prompt}], "seed": seed_for(task.task_id)})
    answer = read_review(response["choices"][0]["message"]["content"] or "")
    if answer is None:
        return Review(task.task_id, is_right, "unreadable")
    is_complete, _ = answer
    return Review(task.task_id, is_right, "accepted" if is_complete else "sent back")


def review_table(reviews: list[Review]) -> str:
    lines = ["| Fixes | Reviewed | Sent back | Accepted | Unreadable answer |", "|---|--:|--:|--:|--:|"]
    for title, is_right in (("Right", True), ("Wrong", False)):
        outcomes = [review.outcome for review in reviews if review.is_right == is_right]
        counts = " | ".join(str(outcomes.count(outcome)) for outcome in _OUTCOMES)
        lines.append(f"| {title} | {len(outcomes)} | {counts} |")
    return "\n".join(lines)
