"""A standing instance, and rounds in which jobs run while it is disturbed."""

from __future__ import annotations

import os
import random
import signal
import time
from collections import Counter
from contextlib import ExitStack
from pathlib import Path
from typing import Callable, ContextManager, Iterable

from ..system.harness import Muster, Running
from ..system.instances import Instance
from ..system.processes import parent_of
from ..system.waiting import wait_until
from .work import Work

HOME_NODES = 3
MOST_GUESTS = 3


class Soak:
    def __init__(self, muster: Muster, instance: Instance, programs: Path) -> None:
        self.muster, self.instance = muster, instance
        self.dice = random.Random(int(os.environ.get("TEST_SEED", "1")))
        self.work = Work(muster, instance, self.dice, programs)
        self.counts: Counter[str] = Counter()
        self._guests: dict[int, Running] = {}
        self._next_id = 10
        instance.start("--local-nodes", HOME_NODES, "--node-cores", 2, "--node-memory", "4G",
                       settings="{fan-out: 2, licenses: {seat: 1}}")
        self.keeper = parent_of(instance.controller())

    def join(self) -> None:
        if len(self._guests) == MOST_GUESTS:
            self.drain()
        node, self._next_id = self._next_id, self._next_id + 1
        self._guests[node] = self.muster.start("join", "--offset", node, "--node-cores", 2)
        wait_until(lambda: node in self.instance.agents(), f"node {node} has joined")
        self.counts["joins"] += 1

    def drain(self) -> None:
        """Does not wait, since the node may hold work that ends only with the round."""
        if not self._guests:
            self.join()
        node = self.dice.choice(list(self._guests))
        self.muster("drain", node)
        self._endings.callback(self._guests.pop(node).wait)
        self.counts["drains"] += 1

    def resize_node(self) -> None:
        self.muster("resize", "--node", 0, "--cores", self.dice.choice((1, 2)),
                    "--memory", f"{self.dice.randrange(2, 5)}G")
        self.counts["node resizes"] += 1

    def crash(self) -> None:
        controller = self.instance.controller()
        assert parent_of(controller) == self.keeper
        time.sleep(self.dice.random() / 20)
        os.kill(controller, signal.SIGKILL)
        self.counts["crashes"] += 1

    def fill_buffers(self) -> None:
        """Output buffers are bounded, and kept once used. Their slow filling would look like growth."""
        job = self.instance.submit(f"steps: {{a: {{count: {2 * HOME_NODES}, run: seq 1000000}}}}")
        self.work.jobs += 1
        self.muster("wait", job)

    def play(self, kinds: Iterable[Callable[[], ContextManager[None]]],
             troubles: Iterable[Callable[[], None]]) -> None:
        with ExitStack() as self._endings, ExitStack() as jobs:
            for kind in kinds:
                jobs.enter_context(kind())
                self.counts[f"{kind.__name__} jobs"] += 1
            for trouble in troubles:
                trouble()

    def play_any(self, with_crashes: bool) -> None:
        troubles = self.dice.sample([self.join, self.drain, self.resize_node], self.dice.randrange(2))
        troubles += [self.crash] * (self.dice.randrange(1, 3) if with_crashes else 0)
        self.play(self.dice.sample(self.work.kinds, 3), self.dice.sample(troubles, len(troubles)))

    def finish(self) -> None:
        assert [job for job, state in self.instance.jobs() if state not in ("done", "failed")] == []
        assert len(self.instance.jobs()) == self.work.jobs
        self.muster("stop")
        for guest in self._guests.values():
            guest.wait()
        self.work.check()
