"""Times the contenders of one row, in turn, so that a change in the machine's load meets them all."""

from __future__ import annotations

import os
import shutil
import signal
import statistics
import subprocess
from dataclasses import dataclass, field
from pathlib import Path
from typing import Callable, Union

# A contender that has been timed for this long sits out the remaining rounds.
ENOUGH_SECONDS = 20

Contender = Union[list[object], Callable[[], float]]


@dataclass
class Size:
    what: str
    mb: float
    most_mb: float = 0


@dataclass
class Row:
    work: str
    # Names to commands, or to functions that time themselves, in seconds. One is called "muster".
    # An empty command stands for a peer that cannot run here.
    contenders: dict[str, Contender]
    # Muster's time may be `most` times that of the fastest of the contenders named in `against`.
    against: tuple[str, ...] = ()
    most: float = 0
    # A contender whose time is part of all the others', and the most that Muster's own share beyond it
    # may be: as a multiple of the fastest peer's, or in ms.
    beyond: str = ""
    most_share: float = 0
    most_share_ms: float = 0
    # Targets that no peer sets.
    most_ms: float = 0
    most_mb: float = 0
    timeout_seconds: int = 180
    # What every contender exits with.
    status: int = 0
    # Runs of each contender in one round.
    repeats: int = 1
    # How many things one run does, if a rate is of interest.
    items: int = 0
    # For every contender alike.
    env: dict[str, str] = field(default_factory=dict)
    # Measured while the row was set up.
    sizes: list[Size] = field(default_factory=list)


@dataclass
class Timing:
    seconds: list[float] = field(default_factory=list)
    peak_mb: float = 0
    skipped: bool = False
    failure: str = ""

    @property
    def median(self) -> float | None:
        return None if self.skipped or self.failure else statistics.median(self.seconds)

    def wants_more(self) -> bool:
        return not self.skipped and not self.failure and sum(self.seconds) < ENOUGH_SECONDS


def _time(stopwatch: Path, folder: Path, row: Row, name: str, timing: Timing) -> None:
    command = row.contenders[name]
    if callable(command):
        timing.seconds.extend(command() for _ in range(row.repeats))
        return
    program = command and shutil.which(str(command[0]))
    if not program:
        timing.skipped = True
        return
    argv = [str(word) for word in (stopwatch, row.repeats, row.status, program, *command[1:])]
    with subprocess.Popen(argv, cwd=folder, env={**os.environ, **row.env}, stdin=subprocess.DEVNULL,
                          stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True,
                          start_new_session=True) as process:
        try:
            out, err = process.communicate(timeout=row.timeout_seconds)
        except subprocess.TimeoutExpired:
            timing.failure = f"no end after {row.timeout_seconds} s"
            return
        finally:
            if process.returncode is None:
                os.killpg(process.pid, signal.SIGKILL)
    if process.returncode:
        timing.failure = " ".join(err.split())[:200] or "a bad exit status"
    for seconds, kilobytes in map(str.split, out.splitlines()):
        timing.seconds.append(float(seconds))
        timing.peak_mb = max(timing.peak_mb, int(kilobytes) / 1024)


def measure(stopwatch: Path, folder: Path, row: Row, rounds: int) -> dict[str, Timing]:
    timings = {name: Timing() for name in row.contenders}
    order = list(row.contenders)
    for _ in range(rounds):
        for name in order:
            if timings[name].wants_more():
                _time(stopwatch, folder, row, name, timings[name])
        order.append(order.pop(0))
    return timings
