"""The results of a run, and their JSON file."""

from __future__ import annotations

import json
import os
import platform
import re
from dataclasses import asdict, dataclass, field
from pathlib import Path

from .row import Figure, Timing, Timings


@dataclass
class Result:
    series: str
    size: int
    unit: str
    work: str = ""
    # Why the row could not run here.
    skipped: str = ""
    timings: Timings = field(default_factory=dict)
    figures: list[Figure] = field(default_factory=list)
    # Against the same series at a tenth of the size.
    growth: list[Figure] = field(default_factory=list)
    # All that the row took, with its setting up.
    spent_seconds: float = 0

    @property
    def name(self) -> str:
        return f"{self.series}/{self.size}"

    @property
    def failed(self) -> bool:
        return not self.skipped and self.timings["muster"].median is None


def describe_machine() -> str:
    model = re.search(r"^model name\s*: (.*)", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    return (f"{len(os.sched_getaffinity(0))} CPUs of {model[1] if model else platform.machine()}, "
            f"Linux {platform.release()}, load {os.getloadavg()[0]:.1f}")


def save(path: Path, machine: str, results: list[Result]) -> None:
    """A run that is interrupted leaves a whole file."""
    draft = path.with_name(f"{path.name}.new")
    draft.write_text(json.dumps({"machine": machine, "rows": [asdict(result) for result in results]}))
    draft.replace(path)


def load(paths: list[Path]) -> tuple[str, list[Result]]:
    """A row of a later file replaces the same row of an earlier one."""
    runs = [json.loads(path.read_text()) for path in paths]
    results = {}
    for row in (row for run in runs for row in run["rows"]):
        row["timings"] = {name: Timing(**timing) for name, timing in row["timings"].items()}
        for key in ("figures", "growth"):
            row[key] = [Figure(**figure) for figure in row[key]]
        results[row["series"], row["size"]] = Result(**row)
    return runs[0]["machine"], list(results.values())
