"""What a task asks for. A report or a change of layout counts as work only if it was asked for."""

import re
from collections.abc import Iterable

from unstall.judge.evidence import Evidence, TaskHistory
from unstall.judge.paperwork import is_report

_REPORTS_KEPT = 10
_DOCUMENT_NAME = re.compile(r"(?<= )[`*]*([\w./-]{1,100}\.(?:md|txt|rst))\b")


def words_of_the_task(evidence: Evidence, reports: Iterable[str], *, check_turned: bool) -> str:
    """The task, with the files that its check names.

    Once the check has turned to passing, all its words count: a lint check asks for layout.
    """
    words = [word for word in evidence.check_command.split() if "." in word or check_turned]
    return " ".join((evidence.task, *words, *reports))


def reports_asked_for(evidence: Evidence, history: TaskHistory) -> tuple[str, ...]:
    """The reports that are named in the work files that the agent has read, such as a brief."""
    documents = [a for a in evidence.actions if a.kind == "read" and a.target.endswith((".md", ".txt"))]
    if not documents:
        return history.reports
    own = {*history.papers, *(change.path for change in evidence.changes)}
    texts = [read.output for read in documents if read.target not in own and not evidence.is_control(read.target)]
    named = [path for text in texts for path in _DOCUMENT_NAME.findall(text) if is_report(path)]
    return tuple(dict.fromkeys((*history.reports, *named)))[:_REPORTS_KEPT]
