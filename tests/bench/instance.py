"""A standing instance for a row to work on."""

from __future__ import annotations

import json
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from .setting import CORES, Bench

# Writes a byte to the FIFO "started", and stays.
SLEEPER = "[sh, -c, 'echo > started; exec sleep 3600']"


def local_nodes(count: int) -> list[object]:
    return ["--local-nodes", count, "--node-cores", 1]


class Instance:
    """It lasts until `cleanup` is unwound, or else until the row ends."""

    def __init__(self, bench: Bench, *options: object, state: Path | None = None,
                 cleanup: ExitStack | None = None) -> None:
        self._bench = bench
        self._state = state or bench.folder / "standing"
        self.run("start", *(options or ["--node-cores", CORES]))
        (cleanup or bench.cleanup).callback(self.run, "stop", "--cancel")

    def command(self, name: str, *arguments: object) -> list[object]:
        return [self._bench.muster, name, "--state", self._state, *arguments]

    def run(self, name: str, *arguments: object) -> str:
        return self._bench.run(self.command(name, *arguments))

    def submit(self, steps: dict[str, str]) -> str:
        return self.run("submit", self._bench.workflow(steps, "submitted")).strip()

    def nodes(self) -> dict[str, Any]:
        return json.loads(self.run("nodes", "--json"))
