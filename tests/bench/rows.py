"""What the benchmark measures. To add a row, write a function that returns it, and name that in ROWS."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Callable

from ..mpis import CONDA_OPENMPI, DEBIAN_MPICH, DEBIAN_OPENMPI, Mpi
from .measure import Row

TRUE = "/bin/true"
MPIRUN_AS_ROOT = {"OMPI_ALLOW_RUN_AS_ROOT": "1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1"}


class NotInstalled(Exception):
    """Something that the whole row needs is missing."""


@dataclass
class Bench:
    muster: Path
    floor: Path
    folder: Path

    def write(self, name: str, text: str) -> Path:
        path = self.folder / name
        path.write_text(text)
        return path

    def compile(self, mpi: Mpi, source: str) -> Path:
        if not mpi.is_installed():
            raise NotInstalled(mpi.name)
        return mpi.compile(Path(__file__).with_name(source), self.folder)


def launch(bench: Bench) -> Row:
    return Row(f"exec -n 2 {TRUE}", {
        "muster": [bench.muster, "exec", "-n", 2, TRUE],
        "Hydra": [DEBIAN_MPICH.launcher, "-n", 2, TRUE],
        "mpirun (Debian)": [DEBIAN_OPENMPI.launcher, "-n", 2, TRUE],
        "mpirun 5": [CONDA_OPENMPI.launcher, "-n", 2, TRUE],
        "floor": [bench.floor, 2, 2, TRUE],
    }, against="Hydra", most=0.5, repeats=20, env=MPIRUN_AS_ROOT)


def hello(mpi: Mpi, bench: Bench) -> Row:
    arguments = ["-n", 2, bench.compile(mpi, "hello.c"), 2]
    return Row(f"MPI hello on 2 ranks, {mpi.name}, fabric probes off", {
        "muster": [bench.muster, "exec", *arguments],
        "mpirun": [mpi.launcher, *arguments],
    }, against="mpirun", most=0.5, repeats=5, env={**MPIRUN_AS_ROOT, **mpi.probes_off})


def indices(count: int, bench: Bench) -> Row:
    workflow = bench.write("indices.yaml", f"steps: {{a: {{count: {count}, max-running: 2, run: {TRUE}}}}}")
    numbers = bench.write("numbers", "".join(f"{number}\n" for number in range(count)))
    return Row(f"{count:,} indices of {TRUE}, two at a time", {
        "muster": [bench.muster, "run", workflow],
        "xargs": ["xargs", "-a", numbers, "-n", 1, "-P", 2, TRUE],
        "GNU parallel": ["parallel", "-a", numbers, "-j", 2, TRUE],
        "floor": [bench.floor, count, 2, TRUE],
    }, against="floor", most=1.15, items=count)


ROWS: dict[str, Callable[[Bench], Row]] = {
    "launch": launch,
    "hello-debian-openmpi": partial(hello, DEBIAN_OPENMPI),
    "hello-conda-openmpi": partial(hello, CONDA_OPENMPI),
    "indices-small": partial(indices, 500),
    "indices-large": partial(indices, 10_000),
}
