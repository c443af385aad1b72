"""The whole soak, which runs only when it is named. docs/contributing.md describes it."""

from __future__ import annotations

import os
import time
from pathlib import Path

from ..system.conftest import instance, muster  # noqa: F401
from ..system.harness import Muster
from ..system.instances import Instance
from .gauges import Gauges
from .soak import Soak

SECONDS = float(os.environ.get("SOAK_MINUTES", "20")) * 60
CORES = float(os.environ.get("SOAK_CORES", "0.25"))
# Between these shares of the time one controller stays alive, so that its memory can show a trend.
CALM = (0.15, 0.85)


def test_soak(muster: Muster, instance: Instance, tmp_path: Path) -> None:  # noqa: F811
    soak = Soak(muster, instance, tmp_path)
    gauges = Gauges(soak)
    start, cpu_before = time.monotonic(), gauges.cpu_seconds()
    cpu = 0.0
    was_calm = False
    while (elapsed := time.monotonic() - start) < SECONDS:
        is_calm = CALM[0] < elapsed / SECONDS < CALM[1]
        if is_calm and not was_calm:
            soak.fill_buffers()
        was_calm = is_calm
        soak.play_any(with_crashes=not is_calm)
        cpu = gauges.cpu_seconds() - cpu_before
        time.sleep(max(0, start + cpu / CORES - time.monotonic()))
        gauges.sample()
    print(f"\n{elapsed:.0f} s, {cpu:.0f} s of CPU, {sum(soak.work.expected.values())} lines from tasks")
    print(", ".join(f"{count} {name}" for name, count in sorted(soak.counts.items())))
    grown = gauges.judge()
    soak.finish()
    assert grown == []
    assert gauges.has_trend_of("controller"), "too few rounds for a trend: raise SOAK_MINUTES or SOAK_CORES"
