"""Rows for resizing, and for what measuring costs."""

from __future__ import annotations

import itertools
import subprocess
import time
from pathlib import Path

from .instance_rows import TIMEOUT_SECONDS, Instance, await_byte, beside_sync, open_fifo
from .measure import Contender, Row
from .setting import TRUE, Bench, Unavailable

SLEEPER = "[sh, -c, 'echo > started; exec sleep 3600']"


def resize(bench: Bench) -> Row:
    """Each request changes the reservation, and so has to reach the node."""
    started = open_fifo(bench, "started")
    workflow = bench.write("sleeper.yaml", f"steps: {{a: {{memory: 16M, run: {SLEEPER}}}}}")

    def prepare(instance: Instance) -> Contender:
        job = instance.run("submit", workflow).strip()
        await_byte(started, TIMEOUT_SECONDS)
        sizes = itertools.cycle(["32M", "16M"])

        def ask() -> float:
            argv = [str(word) for word in instance.command("resize", f"{job}/a/0", "--memory", next(sizes))]
            start = time.perf_counter()
            # A timeout would have Python poll for the end, and round the time up.
            subprocess.run(argv, stdin=subprocess.DEVNULL, check=True)
            return time.perf_counter() - start

        return ask

    return beside_sync("resize a running index", bench, prepare)


def sampling(bench: Bench) -> Row:
    """10 ms of each second is 1% of a core."""
    tasks, seconds = (16, 0.1) if bench.smoke else (256, 5)
    started = open_fifo(bench, "started")
    instance = Instance(bench, bench.cleanup, "--node-cores", tasks)
    instance.run("submit", bench.write("sleepers.yaml", f"steps: {{a: {{count: {tasks}, run: {SLEEPER}}}}}"))
    for _ in range(tasks):
        await_byte(started, TIMEOUT_SECONDS)
    threads = Path(f"/proc/{instance.nodes()['nodes'][0]['pid']}/task")

    def cpu_seconds() -> float:
        return sum(int(path.read_text().split()[0]) for path in threads.glob("*/schedstat")) / 1e9

    def share() -> float:
        before, start = cpu_seconds(), time.perf_counter()
        time.sleep(seconds)
        return (cpu_seconds() - before) / (time.perf_counter() - start)

    return Row(f"the agent's CPU time in each second, sampling {tasks} tasks", {"muster": share}, most_ms=10)


def gatherer(name: str, bench: Bench) -> Row:
    count = 20 if bench.smoke else 2000
    workflow = bench.write("indices.yaml", f"steps: {{a: {{count: {count}, max-running: 2, run: {TRUE}}}}}")

    def run(choice: str, file: Path) -> list[object]:
        settings = bench.write(f"{choice}.yaml", f"accounting: {{gatherer: {choice}}}")
        return [bench.muster, "run", "--config", settings, file]

    if name == "cgroup":
        argv = [str(word) for word in run(name, bench.write("one.yaml", f"steps: {{a: {{run: {TRUE}}}}}"))]
        trial = subprocess.run(argv, cwd=bench.folder, stdin=subprocess.DEVNULL, capture_output=True,
                               text=True, timeout=TIMEOUT_SECONDS)
        if trial.returncode and "cgroup" in trial.stderr:
            raise Unavailable(trial.stderr.strip())
    return Row(f"{count:,} indices of {TRUE}, two at a time, with the gatherer {name}",
               {"muster": run(name, workflow), "rusage": run("rusage", workflow)},
               against=("rusage",), most=1.05, items=count)
