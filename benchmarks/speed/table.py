"""The results, as Markdown."""

import os
import platform
import re
from dataclasses import dataclass
from pathlib import Path

import psutil

from benchmarks.speed.product import SANDBOX

_MARKED = re.compile(r"(?<=<!-- results -->\n).*(?=<!-- end of results -->)", re.DOTALL)


@dataclass(frozen=True)
class Row:
    measure: str
    measured: str
    baseline: str = ""
    target: str = ""
    met: bool | None = None

    def __str__(self):
        result = {True: "met", False: "**missed**", None: ""}[self.met]
        return f"| {' | '.join((self.measure, self.baseline, self.target, self.measured, result))} |"


HEAD = "| Measure | Baseline | Target | Measured | |\n|---|---|---|---|---|"


def ms(seconds):
    return f"{seconds * 1000:,.{int(seconds < 0.1)}f} ms"


def time_row(measure, seconds, limit=None, baseline=""):
    if limit is None:
        return Row(measure, ms(seconds), baseline)
    return Row(measure, ms(seconds), baseline, f"{limit * 1000:,.0f} ms", seconds <= limit)


def machine():
    """Call it before the run, while the load is still that of others."""
    cpuinfo = Path("/proc/cpuinfo")
    named = re.search(r"model name\s*: (.+)", cpuinfo.read_text()) if cpuinfo.exists() else None
    return (
        f"{named[1] if named else platform.machine()}, {os.cpu_count()} cores, "
        f"{psutil.virtual_memory().total / 2**30:.0f} GiB, {platform.system()} {platform.release().partition('-')[0]}, "
        f"Python {platform.python_version()}, sandbox {SANDBOX}. Load average at the start: {os.getloadavg()[0]:.1f}."
    )


def write_into(page, text):
    """Replaces what stands between the page's two markers."""
    page.write_text(_MARKED.sub(lambda _: f"{text}\n", page.read_text()))
