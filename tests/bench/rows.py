"""What the benchmark measures. To add a row, write a function that returns it, and name that in ROWS."""

from __future__ import annotations

import os
import subprocess
from functools import partial
from typing import Callable

from ..mpis import CONDA_OPENMPI, DEBIAN_MPICH, DEBIAN_OPENMPI, Mpi
from . import accounting_rows, instance_rows
from .measure import Row
from .setting import MPIRUN_AS_ROOT, PEERS, TRUE, Bench


def launchers(bench: Bench, ranks: int, *command: object, label: bool = False) -> dict[str, list[object]]:
    """The same launch under each launcher."""
    ours, hydras, mpiruns = (["-l"], ["-l"], ["--tag-output"]) if label else ([], [], [])
    crowded = ["--oversubscribe"] if ranks > len(os.sched_getaffinity(0)) else []
    return {
        "muster": [bench.muster, "exec", *crowded, *ours, "-n", ranks, *command],
        "Hydra": [DEBIAN_MPICH.launcher, *hydras, "-n", ranks, *command],
        "mpirun (Debian)": [DEBIAN_OPENMPI.launcher, *crowded, *mpiruns, "-n", ranks, *command],
        "mpirun 5": [CONDA_OPENMPI.launcher, *crowded, *mpiruns, "-n", ranks, *command],
    }


def launch(bench: Bench) -> Row:
    return Row(f"exec -n 2 {TRUE}", {**launchers(bench, 2, TRUE), "floor": [bench.floor, 2, 2, TRUE]},
               against=PEERS, most=0.5, repeats=20, env=MPIRUN_AS_ROOT)


def launch_wide(ranks: int, bench: Bench) -> Row:
    """Open MPI's launchers are left out: they hang on many short ranks."""
    contenders = launchers(bench, ranks, TRUE)
    return Row(f"exec -n {ranks} {TRUE}", {
        "muster": contenders["muster"],
        "Hydra": contenders["Hydra"],
        "floor": [bench.floor, ranks, ranks, TRUE],
    }, against=("floor",), most=1.15, repeats=10)


def output(label: bool, bench: Bench) -> Row:
    megabytes = 1 if bench.smoke else 50
    text = bench.write("lines", f"{'x' * 63}\n" * (megabytes << 14))
    return Row(f"2 ranks print {megabytes} MB each in 64-byte lines, {'labelled' if label else 'plain'}",
               launchers(bench, 2, "cat", text, label=label), against=PEERS, most=0.2 if label else 1,
               items=2 * megabytes, env=MPIRUN_AS_ROOT)


def failure(bench: Bench) -> Row:
    """The time includes the launch, so it bounds that from the failure to the return."""
    script = '[ "${PMI_RANK-$OMPI_COMM_WORLD_RANK}" = 1 ] && exit 3; exec sleep 100'
    contenders = launchers(bench, 2, "sh", "-c", script)
    del contenders["Hydra"]  # It waits for the other rank.
    return Row("launch 2 ranks, of which one exits 3 at once", contenders, most_ms=20, status=3,
               env=MPIRUN_AS_ROOT)


def stalled(bench: Bench) -> Row:
    command = ["sh", "-c", '"$0" exec -l -n 2 yes | sleep 1', bench.muster]
    return Row("exec -l -n 2 yes, into a reader that takes nothing", {"muster": command}, most_mb=16)


def hello(mpi: Mpi, bench: Bench) -> Row:
    arguments = ["-n", 2, bench.compile(mpi, "hello.c"), 2]
    return Row(f"MPI hello on 2 ranks, {mpi.name}, fabric probes off", {
        "muster": [bench.muster, "exec", *arguments],
        "mpirun": [mpi.launcher, *arguments],
    }, against=("mpirun",), most=0.5, repeats=5, env={**MPIRUN_AS_ROOT, **mpi.probes_off})


def indices(count: int, bench: Bench) -> Row:
    workflow = bench.write("indices.yaml", f"steps: {{a: {{count: {count}, max-running: 2, run: {TRUE}}}}}")
    numbers = bench.write("numbers", "".join(f"{number}\n" for number in range(count)))
    return Row(f"{count:,} indices of {TRUE}, two at a time", {
        "muster": [bench.muster, "run", workflow],
        "xargs": ["xargs", "-a", numbers, "-n", 1, "-P", 2, TRUE],
        "GNU parallel": ["parallel", "-a", numbers, "-j", 2, TRUE],
        "floor": [bench.floor, count, 2, TRUE],
    }, against=("floor",), most=1.15, items=count)


def chain_text(steps: int) -> str:
    return f"steps:\n  s0: {{run: {TRUE}}}\n" + "".join(
        f"  s{n}: {{needs: [s{n - 1}], run: {TRUE}}}\n" for n in range(1, steps))


def chain(bench: Bench) -> Row:
    steps = 20 if bench.smoke else 2000
    makefile = bench.write("Makefile", f"s0:; @{TRUE}\n" + "".join(
        f"s{n}: s{n - 1}; @{TRUE}\n" for n in range(1, steps)))
    return Row(f"a chain of {steps:,} steps", {
        "muster": [bench.muster, "run", bench.write("chain.yaml", chain_text(steps))],
        "make": ["make", "-f", makefile, f"s{steps - 1}"],
        "floor": [bench.floor, steps, 1, TRUE],
    }, against=("floor",), most=1.4, items=steps)


def first_index(bench: Bench) -> Row:
    """The time includes the job's end, so it bounds that to the first index's start."""
    workflow = bench.write("huge.yaml",
                           f"steps: {{a: {{count: {10**18}, on-failure: kill-job, run: exit 3}}}}")
    return Row("a count of 10^18, whose first index fails and ends the job",
               {"muster": [bench.muster, "run", workflow]}, most_ms=50, status=3, repeats=5)


def plan(bench: Bench) -> Row:
    steps = 1000 if bench.smoke else 100_000
    return Row(f"plan of a chain of {steps:,} steps",
               {"muster": [bench.muster, "plan", bench.write("long.yaml", chain_text(steps))]}, most_ms=1000)


def campaign(count: int, ragged: bool, bench: Bench) -> Row:
    """When every third index fails, the sets of indices are as ragged as they get."""
    program = bench.floor.with_name("third") if ragged else TRUE
    workflow = bench.write("many.yaml", f"steps: {{a: {{count: {count}, max-running: 2, run: {program}}}}}")
    return Row(f"{count:,} indices{', of which every third fails' if ragged else ''}",
               {"muster": [bench.muster, "run", workflow]},
               most_mb=50, status=int(ragged), items=count, timeout_seconds=count // 500 + 60)


def status(count: int, ragged: bool, bench: Bench) -> Row:
    job = campaign(count, ragged, bench)
    subprocess.run([str(word) for word in job.contenders["muster"]], cwd=bench.folder,
                   stderr=subprocess.DEVNULL, timeout=job.timeout_seconds)
    return Row(f"status --json after {job.work}", {"muster": [bench.muster, "status", "--json", "last"]},
               most_ms=50, repeats=5)


ROWS: dict[str, Callable[[Bench], Row]] = {
    "launch": launch,
    "launch-64": partial(launch_wide, 64),
    "output-plain": partial(output, False),
    "output-labelled": partial(output, True),
    "failure": failure,
    "stalled-reader": stalled,
    "hello-debian-openmpi": partial(hello, DEBIAN_OPENMPI),
    "hello-conda-openmpi": partial(hello, CONDA_OPENMPI),
    "indices-small": partial(indices, 500),
    "indices-large": partial(indices, 10_000),
    "chain": chain,
    "first-index": first_index,
    "plan": plan,
    "ragged-small": partial(campaign, 1000, True),
    "ragged-large": partial(campaign, 100_000, True),
    "status": partial(status, 1000, True),
    "ssh": instance_rows.over_ssh,
    "nodes-10": partial(instance_rows.local_nodes, 10),
    "nodes-100-large": partial(instance_rows.local_nodes, 100),
    "nodes-1000-large": partial(instance_rows.local_nodes, 1000),
    "instance-exec": instance_rows.exec_through_instance,
    "instance-submit": instance_rows.submit,
    "instance-recovery": partial(instance_rows.recovery, 1),
    "resize": accounting_rows.resize,
    "sampling": accounting_rows.sampling,
    "gatherer-auto": partial(accounting_rows.gatherer, "auto"),
    "gatherer-proc": partial(accounting_rows.gatherer, "proc"),
    "gatherer-cgroup": partial(accounting_rows.gatherer, "cgroup"),
    "join-first-task": instance_rows.join_to_task,
    "join-10": partial(instance_rows.join_at_once, 10),
    "join-500-large": partial(instance_rows.join_at_once, 500),
    "million-recovery": partial(instance_rows.recovery, 1_000_000),
    "million-run": partial(campaign, 1_000_000, False),
    "million-status": partial(status, 1_000_000, False),
    "million-ragged-run": partial(campaign, 1_000_000, True),
    "million-ragged-status": partial(status, 1_000_000, True),
}
