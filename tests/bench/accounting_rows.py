"""Rows for resizing, and for what measuring costs."""

from __future__ import annotations

import itertools
import subprocess
import time

from ..system.processes import cpu_seconds
from .instance import SLEEPER, Instance
from .instance_rows import beside_sync
from .row import Contender, Row
from .setting import TRUE, Bench, Unavailable, await_tasks, words
from .targets import milliseconds, times


def resize(bench: Bench, count: int) -> Row:
    """Each request changes the reservation, and so has to reach the node."""
    started = bench.fifo("started")

    def prepare(instance: Instance) -> Contender:
        job = instance.submit({"a": f"tasks: {count}, memory: 1M, run: {SLEEPER}"})
        await_tasks(started, count)
        sizes = itertools.cycle(["2M", "1M"])

        def ask() -> float:
            argv = words(instance.command("resize", f"{job}/a/0", "--memory", next(sizes)))
            start = time.perf_counter()
            # A timeout would have Python poll for the end, and round the time up.
            subprocess.run(argv, stdin=subprocess.DEVNULL, check=True)
            return time.perf_counter() - start

        return ask

    return beside_sync("`resize` of a running index of N tasks", bench, prepare, cores=count)


def sampling(bench: Bench, tasks: int) -> Row:
    """10 ms of each second is 1% of a core."""
    started, instance = bench.fifo("started"), Instance(bench, "--node-cores", tasks)
    instance.submit({"a": f"count: {tasks}, run: {SLEEPER}"})
    await_tasks(started, tasks)
    agent = instance.nodes()["nodes"][0]["pid"]

    def share() -> float:
        before, start = cpu_seconds(agent), time.perf_counter()
        time.sleep(0.1 if bench.smoke else 2)
        return (cpu_seconds(agent) - before) / (time.perf_counter() - start)

    return Row("the agent's CPU time in each second, sampling N tasks", {"muster": share}, [milliseconds(10)])


def gatherer(name: str, bench: Bench, count: int) -> Row:
    def run(choice: str, indices: int) -> list[object]:
        settings = bench.write(f"{choice}.yaml", f"accounting: {{gatherer: {choice}}}")
        return bench.muster_run({"a": f"count: {indices}, run: {TRUE}"}, "--config", settings)

    try:
        bench.run(run(name, 1))
    except RuntimeError as refusal:
        raise Unavailable(str(refusal)) if name == "cgroup" else refusal from None
    return Row(f"N indices of `{TRUE}` with that gatherer",
               {"muster": run(name, count), "rusage": run("rusage", count)}, [times(1.05)])
