"""What a fresh context is told of a task's earlier turns."""

import re

from unstall.judge.evidence import Evidence, Judgement
from unstall.judge.report import own_words, read_report, sentences
from unstall.judge.scores import what_failed
from unstall.judge.texts import both_texts, percent_alike, stripped_lines
from unstall.records import Action, Change
from unstall.text import one_line

_ROOM = 2_400  # characters, for all lessons
_SENTENCES_A_TURN = 4
_SOURCES_A_TURN = 3
_OUTPUT_KEPT = 300
_SAME_SENTENCE = 90  # percent alike
_SHORTEST_SENTENCE = 15
_SHORTEST_CODE = 6
_READ = "Read "
_FENCE = re.compile(r"```|~~~")
_CODE_WORD = re.compile(r"[^\W\d]\w{3,}(?=\()|(?<=\.)[^\W\d]\w{3,}")
# What the agent will do, or says that it did, is no finding.
_ANNOUNCEMENT = re.compile(
    r"\W*(?:(?:next|now|first),? )?(?:I(?:'ll|’ll| will| am going| am ready)|let me|let's)\b", re.I
)
_SUCCESS = re.compile(
    r"\b(?:fixed|implemented|resolved|completed?|done|correctly|works now|now \w+s|pass(?:es|ed)?)\b", re.I
)


def remember(lessons: tuple[str, ...], evidence: Evidence, judgement: Judgement) -> tuple[str, ...]:
    """The lessons after one more turn. Call it for every judged turn: a stalled one can take a lesson away."""
    said = sentences(own_words(evidence.reply))
    # A sentence that turns keep repeating is the start of a loop, and a model that reads it says it again.
    kept = [lesson for lesson in lessons if not any(_is_same(lesson, sentence) for sentence in said)]
    if judgement.verdict not in ("progress", "exploring"):
        return tuple(kept)
    earlier = [sentence for turn, reply in judgement.history.replies[:-1] for sentence in sentences(reply)]
    findings = [one_line(sentence, 300) for sentence in said if _is_finding(sentence)]
    findings = [finding for finding in findings if not any(_is_same(finding, old) for old in (*lessons, *earlier))]
    sources = [_source(action) for action in judgement.shown]
    if evidence.offered and evidence.check and not evidence.check.now.passed:
        findings = []  # The words around a failed edit in plain text only argue for that edit.
    if _failed(evidence):
        code = _added_code(evidence.changes)
        findings = [finding for finding in findings if not (judgement.report.claim or _SUCCESS.search(finding))]
        findings = [finding for finding in findings if not any(piece in finding for piece in code)]
        sources = [source for source in sources if not any(piece in source for piece in code)]
    for new in (*sources[-_SOURCES_A_TURN:], *findings[:_SENTENCES_A_TURN]):
        # A command's latest result replaces the one before it.
        kept = [lesson for lesson in kept if lesson.partition("\n")[0] != new.partition("\n")[0]]
        kept.append(new)
    return _fitted(kept)


def _is_finding(sentence: str) -> bool:
    if len(sentence) < _SHORTEST_SENTENCE or _FENCE.search(sentence) or _ANNOUNCEMENT.match(sentence):
        return False
    report = read_report(sentence)
    return not (report.gives_status or report.found or report.tasks or report.check)


def _is_same(one: str, other: str) -> bool:
    return percent_alike(one, other) >= _SAME_SENTENCE


def _failed(evidence: Evidence) -> bool:
    """Whether the turn tried a fix that a check or the gate rejected."""
    rejected = evidence.refusal or (evidence.check and not evidence.check.now.passed)
    return bool(rejected) and any(change.role == "work" for change in evidence.changes)


def _added_code(changes: tuple[Change, ...]) -> set[str]:
    """The lines that the changes added, and the functions and attributes that only those lines use."""
    pieces = set()
    for change in changes:
        old, new = both_texts(change)
        lines = set(stripped_lines(new)) - set(stripped_lines(old))
        if change.role == "work":
            pieces |= {line.removeprefix("return ") for line in lines if len(line) >= _SHORTEST_CODE}
            pieces |= set(_CODE_WORD.findall("\n".join(lines))) - set(re.findall(r"\w+", old))
    return pieces


def _source(action: Action) -> str:
    target = one_line(action.target, 200)
    if action.kind == "read":
        return f"{_READ}{target}"
    return f"$ {target}\n{what_failed(action.output, _OUTPUT_KEPT)}"


def _fitted(lessons: list[str]) -> tuple[str, ...]:
    """Drops the oldest until the rest fit, and output before findings, since a command can be run again."""
    while sum(map(len, lessons)) > _ROOM:
        outputs = [lesson for lesson in lessons[:-_SOURCES_A_TURN] if lesson.startswith("$ ")]
        lessons.remove((outputs or lessons)[0])
    return tuple(lessons)
