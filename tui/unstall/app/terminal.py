"""What the monitor asks of the terminal itself: that it exists, what it can show, and what to do when it goes."""

import os
import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console

from unstall.errors import UnstallError

_SAVE_TITLE, _RESTORE_TITLE = "\x1b[22;2t", "\x1b[23;2t"
_GRACE = 15  # seconds for a tidy exit, after which the alarm ends a monitor that is stuck writing to nobody


def require_terminal() -> None:
    # Textual reads standard input and draws on standard error.
    if not all(os.isatty(descriptor) for descriptor in (0, 1, 2)):
        raise UnstallError("The monitor needs a terminal: use `ssh -t`, or `unstall run` to work with no screen.")
    if os.environ.get("TERM") == "dumb":
        raise UnstallError(
            "The monitor cannot draw with TERM=dumb: set TERM, or use `unstall run`, which has no screen."
        )


def wants_no_colour() -> bool:
    return "NO_COLOR" in os.environ


def colours(console: Console) -> int:
    """How many colours there are to use, at least."""
    return 0 if wants_no_colour() else 256 if console.color_system in ("256", "truecolor") else 16


def speaks_unicode() -> bool:
    return (sys.__stderr__ is None) or sys.__stderr__.encoding.lower().startswith("utf")


def title_code(title: str) -> str:
    return f"\x1b]2;{title}\x07"


def hang_up_if_gone() -> None:
    """Under `su -c` or `setsid` no signal tells of it, and the monitor would spin for ever."""
    if not os.isatty(0):
        signal.raise_signal(signal.SIGHUP)


@contextmanager
def borrowed(leave: Callable[[], None]) -> Iterator[None]:
    """Gives the terminal its title back, and turns a hang-up or a request to end into `leave`."""

    def on_signal(*_: object) -> None:
        if not os.isatty(2):  # It is gone, and whatever is still printed would fail.
            nothing = os.open(os.devnull, os.O_RDWR)
            for descriptor in (0, 1, 2):
                os.dup2(nothing, descriptor)
        signal.alarm(_GRACE)
        leave()

    before = {number: signal.signal(number, on_signal) for number in (signal.SIGHUP, signal.SIGTERM)}
    os.write(2, _SAVE_TITLE.encode())
    try:
        yield
    finally:
        signal.alarm(0)
        for number, handler in before.items():
            signal.signal(number, handler)
        if os.isatty(2):
            os.write(2, (title_code("") + _RESTORE_TITLE).encode())
