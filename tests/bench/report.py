"""The benchmark's table."""

from __future__ import annotations

import os
import platform
import re
from pathlib import Path

from .measure import Row, Timing

_COLUMNS = "  {:<18}{:>12}{:>7}{:>12}{:>16}"


def heading() -> str:
    model = re.search(r"^model name\s*: (.*)", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    processor = model[1] if model else platform.machine()
    return (f"{len(os.sched_getaffinity(0))} CPUs of {processor}, Linux {platform.release()}, "
            f"load {os.getloadavg()[0]:.1f}\n\n"
            + _COLUMNS.format("", "median ms", "runs", "per second", "muster / this"))


def _line(name: str, timing: Timing, items: int, ours: float | None) -> str:
    if timing.median is None:
        return f"  {name:<18}" + ("skipped: not installed" if timing.skipped else f"failed: {timing.failure}")
    return _COLUMNS.format(name, f"{timing.median * 1000:,.2f}", len(timing.seconds),
                           f"{items / timing.median:,.0f}" if items else "",
                           f"{ours / timing.median:.2f}" if ours else "")


def _verdict(row: Row, ours: float | None, theirs: float | None) -> str:
    target = f"  target: at most {row.most:g} x {row.against}"
    if ours is None or theirs is None:
        return f"{target}: not measured"
    return f"{target}: {'met' if ours <= row.most * theirs else 'MISSED'} ({ours / theirs:.2f})"


def table(name: str, row: Row, timings: dict[str, Timing]) -> str:
    ours = timings["muster"].median
    lines = [_line(contender, timing, row.items, ours) for contender, timing in timings.items()]
    return "\n".join([f"{name}: {row.work}", *lines, _verdict(row, ours, timings[row.against].median)])
