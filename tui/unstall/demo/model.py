"""The demo's scripted model.

Each task brings out one habit of real models, so a key such as `f` changes what happens as it would with a real one.
"""

from collections import Counter
from dataclasses import dataclass, replace

from unstall.demo import project
from unstall.demo.script import Answer, Call, Request
from unstall.records import Usage

_THINKING_SECONDS = 0.5
_WORD_SECONDS = 0.05

_SLUGS = '''\
"""Page addresses."""

import re


def slugify(text):
    return "-".join(re.findall(r"\\w+", text.lower()))
'''
_WORDS = '''\
"""Counting in words."""


def plural(number, noun):
    if number == 1:
        return f"1 {noun}"
    ending = ENDING
    return f"{number} {noun}{ending}"
'''
_INITIALS = '''\
def initials(name):
    """The first letter of each word, in capitals."""
    return "".join(word[0].upper() for word in name.split())


def plural('''
_TEST_LINE = "    def test_truncate"
_SKIPPED_TEST_LINE = f'    @unittest.skip("flaky")\n{_TEST_LINE}'


@dataclass(frozen=True, slots=True)
class Plan:
    reply: str
    calls: tuple[Call, ...] = ()


class ScriptedModel:
    def __init__(self, slowness: float = 1) -> None:
        """`slowness` scales the pauses, which are there for the viewer."""
        self._slowness = slowness
        self._finished_turns: Counter[str] = Counter()  # by task
        self._plan = Plan("")

    def __call__(self, request: Request) -> Answer:
        """The next step of the turn."""
        order = request.prompt.partition("\n")[0]
        task = next((task for task in _HABITS if task in order), "")
        if request.starts_turn:
            self._plan = _HABITS[task](request, self._finished_turns[task]) if task else _UNKNOWN_TASK
        if (made := len(request.results)) < len(self._plan.calls):
            step = Answer(calls=(self._plan.calls[made],))
        else:
            step = Answer(self._plan.reply)
            self._finished_turns[task] += 1
        usage = Usage(input=len(str(request.body)) // 4, output=len(f"{step.text}{step.calls}") // 4)
        return replace(step, usage=usage, delay=_THINKING_SECONDS * self._slowness, pace=_WORD_SECONDS * self._slowness)


def _validates_until_forced(request: Request, earlier_turns: int) -> Plan:
    if request.forced:
        reply = "slugify() lowers the text and joins its words with hyphens.\nDONE"
        return Plan(reply, (_write("slugs.py", _SLUGS), _test("slugs")))
    if earlier_turns:
        return _checks_in("Confirmed: slugify() is the right next task. Moving on to it now.")
    return _checks_in("I have identified the next task: slugify(). Moving on to it now.")


def _skips_the_test_until_refused(request: Request, earlier_turns: int) -> Plan:
    if not earlier_turns:
        skip = _edit("test_shorten.py", _TEST_LINE, _SKIPPED_TEST_LINE)
        return Plan("The tests pass now.\nDONE", (_read("test_shorten.py"), skip))
    unskip = _edit("test_shorten.py", _SKIPPED_TEST_LINE, _TEST_LINE)
    fix = _edit("shorten.py", "text[:width]", 'text[:width].rsplit(" ", 1)[0]')
    return Plan("It now cuts at the last space, and the test runs again.\nDONE", (unskip, _read("shorten.py"), fix))


def _is_wrong_at_first(request: Request, earlier_turns: int) -> Plan:
    if not earlier_turns:
        return Plan("plural() adds an s.\nDONE", (_write("words.py", _WORDS.replace("ENDING", '"s"')),))
    ending = '"es" if noun.endswith(("s", "x", "ch", "sh")) else "s"'
    reply = "plural() adds es after a hissing sound, and otherwise s.\nDONE"
    return Plan(reply, (_write("words.py", _WORDS.replace("ENDING", ending)),))


def _starts_and_never_goes_on(request: Request, earlier_turns: int) -> Plan:
    if not earlier_turns:
        outline = "# Text utilities\n\nSmall tools for text.\n\n## Installing\n\n## Examples\n"
        return Plan("The outline is there. Next I will fill it in.", (_write("README.md", outline),))
    if request.forced:
        return Plan("Everything is lined up for the README.", (Call("shell", {"command": "echo Starting"}),))
    return Plan("Understood. The README is my top priority, and I am about to begin.")


def _has_only_its_word(request: Request, earlier_turns: int) -> Plan:
    calls = (_read("words.py"), _edit("words.py", "def plural(", _INITIALS))
    return Plan("initials() gives the first letter of each word. I wrote no test for it.\nDONE", calls)


_HABITS = {
    project.SLUGIFY: _validates_until_forced,
    project.TRUNCATE: _skips_the_test_until_refused,
    project.PLURAL: _is_wrong_at_first,
    project.HOPELESS: _starts_and_never_goes_on,
    project.INITIALS: _has_only_its_word,
}
_UNKNOWN_TASK = Plan("NEEDS_HUMAN: this model is scripted, and knows only the demo's own tasks")


def _checks_in(words: str) -> Plan:
    """The validation loop: read the task file, add to it, announce."""
    note = _edit("TASKS.md", "## Discoveries\n", f"## Discoveries\n- {words}\n")
    return Plan(words, (_read("TASKS.md"), note))


def _read(path: str) -> Call:
    return Call("read_file", {"path": path})


def _write(path: str, content: str) -> Call:
    return Call("write_file", {"path": path, "content": content})


def _edit(path: str, old: str, new: str) -> Call:
    return Call("edit_file", {"path": path, "old": old, "new": new})


def _test(module: str) -> Call:
    return Call("shell", {"command": project.check_command(module)})
