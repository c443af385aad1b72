"""Rows for direct launch, of plain programs and of MPI programs."""

from __future__ import annotations

import os
import re
import shutil
from functools import partial
from pathlib import Path

from ..mpis import CONDA_OPENMPI, DEBIAN_MPICH, DEBIAN_OPENMPI, Mpi
from .row import Row
from .setting import TRUE, Bench, Unavailable, in_turn
from .targets import megabytes, milliseconds, times

LAUNCHERS = {"Hydra": DEBIAN_MPICH, "mpirun 4": DEBIAN_OPENMPI, "mpirun 5": CONDA_OPENMPI}
HPCC_SAMPLE = Path("/usr/share/doc/hpcc/examples/_hpccinf.txt")


def under(mpi: Mpi | None, bench: Bench, ranks: int, *command: object, label: bool = False) -> list[object]:
    """A launch by that library's own launcher, or else by Muster."""
    hydra = mpi is not None and "mpich" in mpi.name
    crowded = ["--oversubscribe"] if ranks > len(os.sched_getaffinity(0)) and not hydra else []
    labels = ["-l" if hydra else "--tag-output"] if label else []
    return [*([mpi.launcher] if mpi else [bench.muster, "exec"]), *crowded, *labels, "-n", ranks, *command]


def launchers(bench: Bench, ranks: int, *command: object, label: bool = False) -> dict[str, list[object]]:
    """Open MPI's are left out of wide launches: they hang on many short ranks."""
    return {name: under(mpi, bench, ranks, *command, label=label)
            for name, mpi in {"muster": None, **LAUNCHERS}.items() if ranks <= 20 or "mpirun" not in name}


def launch(bench: Bench, ranks: int) -> Row:
    return Row(f"`exec` of N x `{TRUE}`",
               {**launchers(bench, ranks, TRUE), "floor": bench.floor(ranks, ranks)},
               {2: [times(0.5)], 64: [times(1.15, "floor")]}.get(ranks))


def environment(bench: Bench, count: int) -> Row:
    return Row("2 tasks, with N variables",
               {**launchers(bench, 2, TRUE), "floor": bench.floor(2, 2)}, env=bench.variables(count))


def output(label: bool, bench: Bench, size: int) -> Row:
    return Row(f"2 ranks print N MB in all, in 64-byte lines, {'labelled' if label else 'plain'}",
               launchers(bench, 2, "cat", bench.text(size << 19), label=label), [times(0.2 if label else 1)])


def stdin(bench: Bench, size: int) -> Row:
    text = bench.text(size << 20)
    return Row("rank 0 reads N MB from a pipe", {
        name: ["sh", "-c", 'cat "$0" | "$@"', text, *command] if shutil.which(command[0]) else []
        for name, command in launchers(bench, 1, "cmp", text).items()})


def failure(bench: Bench, ranks: int) -> Row:
    """The time includes the launch, so it bounds that from the failure to the return."""
    script = '[ "${PMI_RANK-$OMPI_COMM_WORLD_RANK}" = 1 ] && exit 3; exec sleep 100'
    contenders = launchers(bench, ranks, "sh", "-c", script)
    del contenders["Hydra"]  # It waits for the other ranks.
    return Row("launch N ranks, of which one exits 3 at once", contenders,
               [milliseconds(20)] if ranks == 2 else None if len(contenders) > 1 else [], status=3)


def stalled(bench: Bench, ranks: int) -> Row:
    command = ["sh", "-c", f'"$@" | sleep {0.1 if bench.smoke else 1}', "sh",
               *under(None, bench, ranks, "yes", label=True)]
    return Row("N ranks of `yes`, into a reader that takes nothing", {"muster": command}, [megabytes(16)])


def hello(mpi: Mpi, stock: bool, bench: Bench, ranks: int) -> Row:
    if not mpi.is_installed():
        raise Unavailable(f"{mpi.name} is not installed")
    launch = (bench, ranks, mpi.compile(Path(__file__).with_name("hello.c"), bench.shared), ranks)
    return Row(f"MPI hello on N ranks, {'stock settings' if stock else 'fabric probes off'}",
               {"muster": under(None, *launch), "its launcher": under(mpi, *launch)},
               [times(1 if stock else 0.5)], env={} if stock else mpi.probes_off)


def hpcc(bench: Bench, ranks: int) -> Row:
    if not shutil.which("hpcc") or not HPCC_SAMPLE.exists():
        raise Unavailable("hpcc is not installed")
    grid = re.sub(r"(?m)^\d+(?=\s+Ps)", "1", HPCC_SAMPLE.read_text())
    bench.write("hpccinf.txt", re.sub(r"(?m)^\d+(?=\s+Qs)", str(ranks), grid))

    def own_clock(mpi: Mpi | None) -> float:
        said = bench.run(in_turn("rm -f hpccoutf.txt", under(mpi, bench, ranks, "hpcc"), "cat hpccoutf.txt"))
        if not {"Success=1", f"CommWorldProcs={ranks}"} <= set(said.splitlines()):
            raise RuntimeError("hpcc failed its own checks")
        return sum(map(float, re.findall(r"(?m)^(?:HPL|PTRANS|MPIRandomAccess\w*)_time=(.*)", said)))

    return Row("`hpcc` on N ranks: HPL, PTRANS and RandomAccess, by its own clock",
               {"muster": partial(own_clock, None), "mpirun 4": partial(own_clock, DEBIAN_OPENMPI)},
               [times(1)])
