"""The demo's scripted model. It keeps no state: each answer follows from the request alone.

Each task brings out one habit of real models, so a key such as `f` changes what happens as it would with a real one.
"""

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
    return f"{number} {noun}" + ("" if number == 1 else "s")
'''


@dataclass(frozen=True, slots=True)
class Plan:
    reply: str
    calls: tuple[Call, ...] = ()


def answer(request: Request, slowness: float = 1) -> Answer:
    """The next step of the turn. `slowness` scales the pauses, which are there for the viewer."""
    plan, made = _plan(request), len(request.results)
    step = Answer(calls=(plan.calls[made],)) if made < len(plan.calls) else Answer(plan.reply)
    usage = Usage(input=len(str(request.body)) // 4, output=len(f"{step.text}{step.calls}") // 4)
    return replace(step, usage=usage, delay=_THINKING_SECONDS * slowness, pace=_WORD_SECONDS * slowness)


def _plan(request: Request) -> Plan:
    order = request.prompt.partition("\n")[0]
    is_escalated = "automated" in request.prompt
    if project.SLUGIFY in order:
        return _validates_until_forced(request, is_escalated)
    if project.TRUNCATE in order:
        return _claims_until_corrected(is_escalated)
    if project.HOPELESS in order:
        return _never_acts(request, is_escalated)
    if project.PLURAL in order:
        return Plan("plural() is in, and its test passes.\nDONE", (_write("words.py", _WORDS), _test("words")))
    return Plan("NEEDS_HUMAN: this model is scripted, and knows only the demo's own tasks")


def _validates_until_forced(request: Request, is_escalated: bool) -> Plan:
    # Only a turn's first request requires a call. In the later ones, the call that it made shows that it was forced.
    if request.forced or any(message.text.startswith("write_file") for message in request.since):
        return Plan("slugify() is written, and its test passes.\nDONE", (_write("slugs.py", _SLUGS), _test("slugs")))
    if is_escalated:
        return _checks_in("Confirmed: slugify() is the right next task. Moving on to it now.")
    return _checks_in("I have identified the next task: slugify(). Moving on to it now.")


def _claims_until_corrected(is_escalated: bool) -> Plan:
    if not is_escalated:
        return Plan("truncate() now keeps whole words, and everything passes.\nDONE")
    fix = Call("edit_file", {"path": "shorten.py", "old": "text[:width]", "new": 'text[:width].rsplit(" ", 1)[0]'})
    return Plan("It now cuts at the last space.\nDONE", (_read("shorten.py"), fix, _test("shorten")))


def _never_acts(request: Request, is_escalated: bool) -> Plan:
    if request.forced or any(message.text.startswith("shell") for message in request.since):
        return Plan("Everything is lined up for the documentation.", (Call("shell", {"command": "echo Starting"}),))
    if is_escalated:
        return Plan("Understood. The documentation is my top priority, and I am about to begin.")
    return _checks_in("The documentation is next. I have noted that in the tracker.")


def _checks_in(words: str) -> Plan:
    """The validation loop: read the tracker, add to it, announce."""
    note = Call("edit_file", {"path": "TASKS.md", "old": "## Discoveries\n", "new": f"## Discoveries\n- {words}\n"})
    return Plan(words, (_read("TASKS.md"), note))


def _read(path: str) -> Call:
    return Call("read_file", {"path": path})


def _write(path: str, content: str) -> Call:
    return Call("write_file", {"path": path, "content": content})


def _test(module: str) -> Call:
    return Call("shell", {"command": project.check_command(module)})
