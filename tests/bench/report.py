"""The benchmark's table."""

from __future__ import annotations

import math
import os
import platform
import re
from pathlib import Path
from typing import Iterator

from .measure import Row, Timing

_COLUMNS = "  {:<18}{:>12}{:>7}{:>12}{:>10}{:>16}"


def heading() -> str:
    model = re.search(r"^model name\s*: (.*)", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    processor = model[1] if model else platform.machine()
    return (f"{len(os.sched_getaffinity(0))} CPUs of {processor}, Linux {platform.release()}, "
            f"load {os.getloadavg()[0]:.1f}\n\n"
            + _COLUMNS.format("", "median ms", "runs", "per second", "peak MB", "muster / this"))


def _line(name: str, timing: Timing, items: int, ours: float | None) -> str:
    if timing.median is None:
        return f"  {name:<18}" + ("skipped: not available" if timing.skipped else f"failed: {timing.failure}")
    return _COLUMNS.format(name, f"{timing.median * 1000:,.2f}", len(timing.seconds),
                           f"{items / timing.median:,.0f}" if items and timing.median else "",
                           f"{timing.peak_mb:,.1f}" if timing.peak_mb else "",
                           f"{ours / timing.median:.2f}" if ours else "")


def _verdict(most: float, unit: str, figure: float | None) -> str:
    target = f"  target: at most {most:g} {unit}"
    if figure is None:
        return f"{target}: not measured"
    return f"{target}: {'met' if figure <= most else 'MISSED'} ({figure:.2f})"


def _shares(row: Row, timings: dict[str, Timing]) -> Iterator[str]:
    floor = timings[row.beyond].median
    shares = {name: (timing.median - floor) * 1000 for name, timing in timings.items()
              if floor and timing.median and name in ("muster", *row.against)}
    yield f"  ms beyond {row.beyond}: " + ", ".join(f"{name} {ms:,.2f}" for name, ms in shares.items())
    ours = shares.pop("muster", None)
    if row.most_share:
        theirs = min(shares.values(), default=0)
        yield _verdict(row.most_share, "x the least of the others' shares",
                       ours / theirs if ours is not None and theirs > 0 else None)
    if row.most_share_ms:
        yield _verdict(row.most_share_ms, f"ms beyond {row.beyond}", ours)


def _verdicts(row: Row, timings: dict[str, Timing]) -> Iterator[str]:
    ours = timings["muster"].median
    if row.against:
        peer = min(row.against, key=lambda name: timings[name].median or math.inf)
        theirs = timings[peer].median
        yield _verdict(row.most, f"x {peer}", ours and theirs and ours / theirs)
    if row.most_ms:
        yield _verdict(row.most_ms, "ms", ours and ours * 1000)
    if row.most_mb:
        yield _verdict(row.most_mb, "MB", ours and timings["muster"].peak_mb)
    if row.beyond:
        yield from _shares(row, timings)
    for size in row.sizes:
        yield f"  {size.what}: {size.mb:,.2f} MB"
        if size.most_mb:
            yield _verdict(size.most_mb, "MB", size.mb)


def table(name: str, row: Row, timings: dict[str, Timing]) -> str:
    ours = timings["muster"].median
    lines = [_line(contender, timing, row.items, ours) for contender, timing in timings.items()]
    return "\n".join([f"{name}: {row.work}", *lines, *_verdicts(row, timings)])
