"""Rows for the jobs of a standing instance."""

from __future__ import annotations

import os
import shutil
import signal
import tempfile
import time
from pathlib import Path
from typing import Callable

from . import peers
from .instance import SLEEPER, Instance
from .row import Contender, Row
from .setting import CORES, TIMEOUT_SECONDS, TRUE, Bench, await_tasks, in_turn
from .targets import milliseconds, times

# Slurm and Flux take a tenth of a second or more for each job.
MOST_JOBS_FOR_PEERS = 20
AWAIT_GATE = "read -r _ < gate"


def exec_through_instance(bench: Bench, ranks: int) -> Row:
    slurm, flux = peers.start_slurm(bench), peers.start_flux(bench)
    launch = ["-n", ranks, TRUE]
    return Row(f"`exec` of N x `{TRUE}`", {
        "muster": Instance(bench).command("exec", *launch),
        "srun": ["srun", *launch] if slurm else [],
        "Flux": ["flux", "run", *launch] if flux else [],
    }, [times(0.2)], env={**slurm, **flux})


def beside_sync(work: str, bench: Bench, prepare: Callable[[Instance], Contender], cores: int = CORES) -> Row:
    """With its state in memory, an instance shows what a command costs when syncs are free."""
    memory = Path(bench.cleanup.enter_context(tempfile.TemporaryDirectory(dir="/dev/shm")))
    log = bench.cleanup.enter_context((bench.folder / "synced").open("wb", buffering=0))

    def sync() -> float:
        start = time.perf_counter()
        log.write(bytes(4096))
        os.fsync(log.fileno())
        return time.perf_counter() - start

    return Row(work, {
        "muster": prepare(Instance(bench, "--node-cores", cores)),
        "state in memory": prepare(Instance(bench, "--node-cores", cores, state=memory)),
        "one disk sync": sync,
    }, [milliseconds(10, beyond="one disk sync")])


def submit(bench: Bench, count: int) -> Row:
    workflow = bench.workflow({"a": f"count: {count}, run: {TRUE}"})
    return beside_sync("`submit` of a job of N indices", bench,
                       lambda instance: instance.command("submit", workflow))


def _submissions(bench: Bench, instance: Instance) -> tuple[list[object], list[object]]:
    """Commands to submit a job that holds every core until a line is written to "gate", and a small one."""
    bench.fifo("gate")
    gate = bench.workflow({"a": f"cores: {CORES}, run: [sh, -c, '{AWAIT_GATE}']"}, "gate")
    return instance.command("submit", gate), instance.command("submit", bench.workflow({"a": f"run: {TRUE}"}))


def queue(bench: Bench, count: int) -> Row:
    def through(gate: list[object], small: list[object], run: list[object]) -> list[object]:
        """The last job needs every core, so it ends after all the others."""
        return in_turn(gate, bench.floor(count, 1, shutil.which(small[0]), *small[1:]), "echo > gate",
                       [*run, "-n", CORES, TRUE])

    contenders, env = {}, {}
    if count <= MOST_JOBS_FOR_PEERS and not bench.smoke:
        slurm, flux = peers.start_slurm(bench), peers.start_flux(bench)
        sbatch, submit = ["sbatch", "-o", "/dev/null"], ["flux", "submit"]
        contenders["sbatch"] = through([*sbatch, "-n", CORES, "--wrap", AWAIT_GATE],
                                       [*sbatch, "--wrap", TRUE], ["srun", "--quiet"]) if slurm else []
        contenders["Flux"] = through([*submit, "-n", 1, "-c", CORES, "sh", "-c", AWAIT_GATE], [*submit, TRUE],
                                     ["flux", "run"]) if flux else []
        env = {**slurm, **flux}
    instance = Instance(bench)
    return Row("N jobs are submitted one by one, wait together, and then run",
               {"muster": through(*_submissions(bench, instance), instance.command("exec")), **contenders},
               env=env)


def queue_status(bench: Bench, count: int) -> Row:
    instance = Instance(bench)
    gate, small = _submissions(bench, instance)
    bench.run(in_turn(gate, bench.floor(count, 1, *small)))
    return Row("`status` with N jobs queued", {"muster": instance.command("status")})


def cancel(bench: Bench, count: int) -> Row:
    started, instance = bench.fifo("started"), Instance(bench, "--node-cores", count)

    def fill() -> None:
        instance.submit({"a": f"count: {100 * count}, run: {SLEEPER}"})
        await_tasks(started, count)

    return Row("`cancel` and `wait`, with N tasks running and 99 times as many waiting",
               {"muster": in_turn(instance.command("cancel", "last"), instance.command("wait", "last"))},
               status=130, before=fill)


def recovery(bench: Bench, finished: int) -> Row:
    """The only running task ends just after the kill, so it takes a new controller to start the next."""
    started, gate = bench.fifo("started"), bench.fifo("gate")
    instance = Instance(bench)
    instance.submit({
        "history": f"count: {finished}, run: {TRUE}",
        "relay": "needs: [history], count: 1000000, max-running: 1, "
                 f"run: [sh, -c, 'echo > started; {AWAIT_GATE}']"})

    def crash() -> float:
        controller = instance.nodes()["controller"]["pid"]
        start = time.perf_counter()
        os.kill(controller, signal.SIGKILL)
        os.write(gate, b"\n")
        await_tasks(started)
        return time.perf_counter() - start

    await_tasks(started, seconds=TIMEOUT_SECONDS + finished // 500)
    return Row("from SIGKILL of the controller to the next task's start, after N indices",
               {"muster": crash}, [milliseconds(100)])
