"""Rows for the commands that read a large job's store."""

from __future__ import annotations

from pathlib import Path

from .index_rows import campaign
from .row import Row
from .setting import CORES, Bench
from .targets import milliseconds


def _fill(bench: Bench, count: int, ragged: bool, state: Path) -> None:
    job = campaign(ragged, bench, count)
    bench.run(["env", f"MUSTER_STATE={state}", *job.contenders["muster"]], job.status, job.timeout_seconds)


def reading(command: str, bench: Bench, count: int, ragged: bool = True) -> Row:
    """Rows that only read share their store."""
    state = bench.shared / f"store-{count}-{ragged}"
    if not state.exists():
        _fill(bench, count, ragged, state)
    name, *arguments = command.split()
    return Row(f"`{command}` after N indices{', a third of them failed' if ragged else ''}",
               {"muster": [bench.muster, name, "--state", state, *arguments]},
               [milliseconds(50)] if name == "status" else [], status=int(ragged and name == "wait"))


def resume(bench: Bench, count: int) -> Row:
    _fill(bench, count, True, bench.folder / ".muster")
    return Row("`resume` after N indices, of which a third fail again",
               {"muster": [bench.muster, "resume", "--node-cores", CORES, "last"],
                "floor": bench.floor(count // 3)}, statuses={"muster": 1})
