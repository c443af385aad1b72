"""A row, which is one piece of work at one size, and what is known once it has been measured."""

from __future__ import annotations

import statistics
from dataclasses import dataclass, field
from typing import Callable, Union

from .setting import TIMEOUT_SECONDS


@dataclass
class Timing:
    seconds: list[float] = field(default_factory=list)
    # Of the largest process. Muster's figures leave out its tasks, and its peers' cannot.
    peak_mb: float | None = None
    cpu_seconds: float | None = None
    # Why there is no median.
    absence: str = ""

    @property
    def median(self) -> float | None:
        return None if self.absence or not self.seconds else statistics.median(self.seconds)

    def add(self, run: Timing) -> None:
        self.seconds += run.seconds
        self.peak_mb = max(self.peak_mb or 0, run.peak_mb or 0) or None
        self.cpu_seconds = run.cpu_seconds


@dataclass
class Figure:
    value: float | None
    unit: str
    most: float | None = None
    least: float | None = None


# A command, or a function that measures itself and returns seconds or a Timing.
# An empty command is a peer that cannot run here.
Contender = Union[list[object], Callable[[], Union[float, Timing]]]
Timings = dict[str, Timing]
Target = Callable[[Timings], Figure]


@dataclass
class Row:
    work: str
    # One is called "muster", and one may be called "floor".
    contenders: dict[str, Contender]
    # None stands for the rule.
    targets: list[Target] | None = None
    # What every contender exits with, unless `statuses` names it.
    status: int = 0
    statuses: dict[str, int] = field(default_factory=dict)
    # For every contender alike.
    env: dict[str, str] = field(default_factory=dict)
    # Called, untimed, before each run of a command.
    before: Callable[[], object] | None = None
    # Muster's and the floor's. A row that needs more than the default is not run again to find its CPU time.
    timeout_seconds: int = TIMEOUT_SECONDS
