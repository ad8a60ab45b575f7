"""The stall meter, and the rung that it leads to."""

from unstall.records import FULL, LADDER, STALLS, Rung, Verdict


def moved(meter: int, verdict: Verdict) -> int:
    if verdict in STALLS:
        return min(meter + 1, FULL)
    if verdict == "progress":
        return max(meter - 1, 0)
    return 0 if verdict == "done" else meter


def corrected(meter: int, verdict: Verdict) -> int:
    """The meter once a person marks the verdict as wrong: a stall was none, and anything else was one."""
    return max(meter - 1, 0) if verdict in STALLS else min(meter + 1, FULL - 1)


def next_rung(meter: int, verdict: Verdict, rung: Rung) -> Rung:
    """The rung after a turn that ran on `rung`. A turn that failed is tried again as it was."""
    if verdict == "error":
        return rung
    return LADDER[meter] if verdict in STALLS else "heartbeat"
