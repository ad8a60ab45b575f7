"""A short night on a scripted model: one task verified, two claimed on the same line, and one shelved."""

from contextlib import contextmanager

from support.scripts import Answer, turn, write
from support.worker import FIXED, TASK_FILE, shop, working

TAX, VAT, REFUNDS = "Add a rate to tax.py", "Raise the rate in tax.py", "Add refunds.py"
HOSTILE = "[/x][red]\x1b]52;c;aGk=\x07"
TURNS = (
    turn("It adds them up.\nDONE", write("cart.py", FIXED)),
    turn("See ![this](http://127.0.0.1:9/x.png) <b>.\nDONE", write("tax.py", f"RATE = 7\nNAME = '{HOSTILE}'\n")),
    turn("DONE", write("tax.py", f"RATE = 19\nNAME = '{HOSTILE}'\n")),
    turn("NEEDS_HUMAN: in which currency?", write("refunds.py", "def refund(order):\n    raise NotImplementedError")),
)
SILENT = Answer("Thinking", end="silence")


@contextmanager
def night(root, *later_turns):
    """The worker, once nothing more can run."""
    shop(root, TASK_FILE + "".join(f"- [ ] {task}\n" for task in (TAX, VAT, REFUNDS)))
    with working(root, *TURNS, *later_turns, then=SILENT) as worker:
        worker.next(state="needs_human")
        yield worker
