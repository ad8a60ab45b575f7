"""Tells the person, once for each thing."""

import time

from unstall.journal.store import Journal
from unstall.notify import Kind, Notifier
from unstall.records import TaskRecord
from unstall.text import count, one_line

_KEYS_REMEMBERED = 50
_TASKS_NAMED = 5


class Alerts:
    def __init__(self, notifier: Notifier, journal: Journal) -> None:
        self._notifier = notifier
        self._journal = journal
        self._sent = journal.load("notified", list[str]) or []

    @property
    def problem(self) -> str:
        return self._notifier.problem

    def once(self, key: str, kind: Kind, text: str) -> None:
        """Sends the text, unless something was sent under this key, by this worker or an earlier one."""
        if key not in self._sent:
            self._sent = [*self._sent, key][-_KEYS_REMEMBERED:]
            self._notifier.send(kind, text)
            self._journal.save("notified", self._sent)

    def recovered(self) -> None:
        """A turn has worked, so the same failure would be news again."""
        if any(key.startswith("failed:") for key in self._sent):
            self._sent = [key for key in self._sent if not key.startswith("failed:")]
            self._journal.save("notified", self._sent)

    def sum_up(self, kind: Kind, why: str) -> None:
        """Says why nothing more can run, and what became of the tasks since that was last said."""
        last_turn = self._journal.last_number()
        if not last_turn or (key := f"summary:{kind}:{last_turn}") in self._sent:
            return
        since = self._journal.load("summed_up", float) or 0
        records = [r for r in self._journal.task_records("landed", "parked", "handed_over") if r.ended > since]
        self.once(key, kind, "\n".join((why, *_summary(records))))
        self._journal.save("summed_up", time.time())


def _summary(records: list[TaskRecord]) -> list[str]:
    proofs = [record.proof for record in records if record.outcome == "landed"]
    tally = ", ".join(
        f"{proofs.count(proof)} {proof}" for proof in ("verified", "tested", "claimed") if proof in proofs
    )
    lines = [f"{count(len(proofs), 'task')} landed: {tally}."] if proofs else []
    for outcome, label in ("handed_over", "Handed over"), ("parked", "Parked"):
        texts = [one_line(record.text, 80) for record in records if record.outcome == outcome]
        more = f"; and {len(texts) - _TASKS_NAMED} more" if len(texts) > _TASKS_NAMED else ""
        lines += [f"{label}: {'; '.join(texts[:_TASKS_NAMED])}{more}."] if texts else []
    return [*lines, "`unstall report` has each task."] if lines else []
