"""The test cluster as fixtures. Each pytest process has one, which is restored after every test."""

from __future__ import annotations

import contextlib
import shutil
from pathlib import Path
from typing import Iterator

import pytest

from . import cluster_slurm
from .cluster import PROGRAMS, Cluster, system_program
from .cluster_machine import has_privilege
from .cluster_slurm import Slurm
from .harness import Muster, require
from .scratch import Scratch


class ClusterScratch(Scratch):
    """Every machine's TMPDIR and /dev/shm."""

    def __init__(self, cluster: Cluster) -> None:
        self.watches_shared_memory = self.is_checked = True
        self.folder = cluster.tmpdir
        self._machines = cluster.machines

    def contents(self) -> list[Path]:
        return [path for machine in self._machines for path in
                (*machine.path(self.folder).iterdir(), *machine.path("/dev/shm").glob("muster-*"))]

    def remove(self) -> None:
        for path in self.contents():
            shutil.rmtree(path, ignore_errors=True)
            path.unlink(missing_ok=True)


@pytest.fixture(scope="session")
def shared_cluster() -> Iterator[Cluster]:
    if not has_privilege():
        pytest.skip("the test cluster needs root, with the right to make namespaces")
    for program in PROGRAMS:
        require(system_program(program), program)
    with contextlib.closing(Cluster()) as cluster:
        yield cluster


@pytest.fixture
def cluster(shared_cluster: Cluster, muster: Muster) -> Iterator[Cluster]:
    """Puts the test, and so all that `muster` starts, on the head."""
    muster.scratch.remove()
    muster.scratch = ClusterScratch(shared_cluster)
    muster.env.update(shared_cluster.environment(muster.env["PATH"]))
    with shared_cluster.head.entered():
        yield shared_cluster
    shared_cluster.restore()


@pytest.fixture(scope="session")
def shared_slurm(shared_cluster: Cluster) -> Slurm:
    for program in cluster_slurm.PROGRAMS:
        require(system_program(program), program)
    return Slurm(shared_cluster)


@pytest.fixture
def slurm(shared_slurm: Slurm, cluster: Cluster, muster: Muster) -> Iterator[Slurm]:
    """As at a real site, Muster can use Slurm's MUNGE."""
    muster.env.update(shared_slurm.env)
    settings = f"{muster.env['HOME']}/.config/muster/config.yaml"
    muster.write(settings, f"munge-socket: {cluster.munge_socket()}")
    shared_slurm.give_tasks({"TEST_MARKER": muster.env["TEST_MARKER"]})
    yield shared_slurm
    shared_slurm.cancel_all()
