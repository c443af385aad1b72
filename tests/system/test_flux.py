"""Inside a real Flux instance with a broker on each host. Runs only where `flux` is on PATH."""

from __future__ import annotations

import shutil
from pathlib import Path

import pytest

from .. import mpis
from .cluster import Cluster
from .cluster_work import (WORLD_OF_SIX, check_loss_of_one_agent, check_mixed_workflow, compile_mpi_hosts,
                           two_cores, write_mixed_workflow)
from .harness import Muster, Running, require_program

pytestmark = pytest.mark.skipif(not shutil.which("flux"), reason="flux is not on PATH")


def start_in_flux(muster: Muster, cluster: Cluster, *command: object) -> Running:
    """Hydra starts the brokers, so that the instance owes nothing to Muster."""
    hydra = mpis.DEBIAN_MPICH.launcher
    require_program(hydra)
    for host in cluster.hosts:
        cluster.confine(host, set(two_cores()))
    return muster.spawn(hydra, "-launcher", "ssh", "-launcher-exec", cluster.ssh, "-hosts", "n1,n2,n3",
                        "-n", 3, "flux", "start", *command)


def test_a_world_of_six_is_right(muster: Muster, cluster: Cluster, mpi: mpis.Mpi, programs: Path) -> None:
    job = start_in_flux(muster, cluster, "muster", "exec", compile_mpi_hosts(mpi, programs))
    assert sorted(job.wait().lines) == WORLD_OF_SIX


def test_a_workflow_mixes_wide_and_small_steps(muster: Muster, cluster: Cluster, programs: Path) -> None:
    write_mixed_workflow(muster, programs)
    start_in_flux(muster, cluster, "muster", "run", "flow.yaml").wait()
    check_mixed_workflow(muster)


def test_only_a_nested_allocation_is_used(muster: Muster, cluster: Cluster) -> None:
    job = start_in_flux(muster, cluster, "flux", "alloc", "--nodes=2", "--nslots=2", "--requires=-host:n1",
                        "muster", "exec", "hostname")
    assert sorted(job.wait().lines) == ["n2", "n3"]


def test_a_killed_agent_does_not_take_the_others(muster: Muster, cluster: Cluster) -> None:
    muster.write("flow.yaml", 'steps: {a: {count: 3, cores: 2, run: hold "$(hostname)"}}')
    job = start_in_flux(muster, cluster, "muster", "run", "flow.yaml")
    check_loss_of_one_agent(muster, job.wait)
