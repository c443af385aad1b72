"""Rows for the real controller among simulated nodes. Times and sizes are the controller's alone."""

from __future__ import annotations

import json
from typing import Any

from .row import Figure, Row, Target, Timing, Timings
from .setting import Bench

NODE_CORES = 16
RANKS_ON_A_NODE, BYTES_FROM_A_RANK = 100, 128


def _simulate(bench: Bench, program: str, *arguments: object) -> list[dict[str, Any]]:
    """The floor starts it, since a program's peak memory begins at that of its parent."""
    said = bench.run(bench.floor(1, 1, bench.program(program), *arguments))
    return list(map(json.loads, said.splitlines()))


def dispatch(bench: Bench, nodes: int) -> Row:
    count = 1000 if bench.smoke else 300_000

    def run() -> Timing:
        (said,) = _simulate(bench, "ceiling", nodes, NODE_CORES, count)
        return Timing([said["seconds"]], said["peak_kb"] / 1024, said["cpu_us_per_index"] * count / 1e6)

    def rate(timings: Timings) -> Figure:
        return Figure(count / timings["muster"].median, "indices/s on one core", least=100_000)

    return Row(f"{count:,} indices are dispatched and stored, on N nodes of {NODE_CORES} cores",
               {"muster": run}, [rate])


def fence(bench: Bench, ranks: int) -> Row:
    phases = {}

    def run() -> Timing:
        lines = _simulate(bench, "fence", ranks // RANKS_ON_A_NODE, RANKS_ON_A_NODE, BYTES_FROM_A_RANK)
        phases.update((said["phase"], said) for said in lines)
        said = phases["collect"]
        return Timing([said["seconds"]], said["peak_kb"] / 1024, said["cpu_ms"] / 1000)

    def counted(phase: str, key: str, unit: str, scale: int = 1) -> Target:
        return lambda _: Figure(phases[phase][key] / scale, unit)

    return Row(f"the root in a fence of N ranks, {RANKS_ON_A_NODE} on a node, with {BYTES_FROM_A_RANK} bytes "
               "from each", {"muster": run},
               [counted("collect", "messages_in", "messages in"),
                counted("collect", "bytes_in", "MB in", 2**20),
                counted("collect", "packets_out", "packets out"),
                counted("collect", "bytes_out", "MB out", 2**20),
                counted("barrier", "bytes_in", "KB in for a bare barrier", 2**10),
                counted("barrier", "bytes_out", "KB out", 2**10)])
