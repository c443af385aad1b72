"""Inside the allocations of a real Slurm, with no host options."""

from __future__ import annotations

import re
from pathlib import Path

import pytest

from .. import mpis
from .cluster import Cluster
from .cluster_work import (WORLD_OF_SIX, check_loss_of_one_agent, check_mixed_workflow, compile_mpi_hosts,
                           two_cores, write_mixed_workflow)
from .harness import Muster, Result
from .jobs import job_of, steps_of
from .waiting import wait_until

pytestmark = pytest.mark.usefixtures("slurm")


class Batch:
    def __init__(self, muster: Muster, script: str, shape: str = "--nodes 3 --ntasks 6") -> None:
        self._muster = muster
        muster.write("job.sh", f"#!/bin/bash\ntrap : TERM\n({script})\necho $? >end; mv end status\n")
        self.id = muster.shell(f"sbatch --parsable {shape} -o out -e err job.sh").out.strip()

    def wait(self, status: int = 0) -> Result:
        """`sbatch --wait` looks too seldom."""
        muster = self._muster
        wait_until((muster.folder / "status").exists, "the batch script has ended")
        result = Result(int(muster.read("status")), muster.read("out"), muster.read("err"))
        assert result.status == status, result.err
        return result


def test_a_world_of_six_is_right(muster: Muster, mpi: mpis.Mpi, programs: Path) -> None:
    batch = Batch(muster, f"muster exec {compile_mpi_hosts(mpi, programs)}")
    assert sorted(batch.wait().lines) == WORLD_OF_SIX


def test_a_workflow_mixes_wide_and_small_steps(muster: Muster, programs: Path) -> None:
    two_cores()
    write_mixed_workflow(muster, programs)
    Batch(muster, "muster run flow.yaml").wait()
    check_mixed_workflow(muster)


def test_only_what_was_allocated_is_used(muster: Muster) -> None:
    """salloc leaves the command on the head, outside its allocation."""
    script = "muster exec hostname && muster exec -n 1 hostname"
    result = muster.spawn("salloc", "--nodelist", "n2,n3", "--nodes", 2, "--ntasks", 3, "sh", "-c", script)
    assert sorted(result.wait().lines) == ["n2", "n2", "n2", "n3"]


@pytest.mark.parametrize("shape", ["-n 5 --gpus-per-task 1", "-n 6 --ntasks-per-gpu 1", "-n 5 --gpus 5"])
def test_all_the_jobs_gpus_are_offered(muster: Muster, shape: str) -> None:
    script = "muster exec -n 5 --gpus-per-task 1 sh -c 'echo $(hostname) $CUDA_VISIBLE_DEVICES'"
    lines = Batch(muster, script, f"--nodes 3 {shape}").wait().lines
    assert sorted(lines) == ["n1 0", "n1 1", "n2 0", "n2 1", "n3 0"]


def test_a_killed_agent_does_not_take_the_others(muster: Muster) -> None:
    muster.write("flow.yaml", 'steps: {a: {count: 3, run: hold "$(hostname)"}}')
    batch = Batch(muster, "muster run flow.yaml", "--nodes 3 --ntasks 3")
    check_loss_of_one_agent(muster, batch.wait)


def test_the_allocations_end_interrupts_the_job(muster: Muster) -> None:
    muster.write("flow.yaml", 'steps: {a: {count: 3, run: hold "$(hostname)"}}')
    batch = Batch(muster, "muster run flow.yaml", "--nodes 3 --ntasks 3")
    muster.holds.wait_started("n1", "n2", "n3")
    muster.shell(f"scancel {batch.id}")
    wait_until(lambda: not muster.processes(), "everything has ended")
    assert job_of(muster)["state"] == "interrupted" and steps_of(muster)["a"] == {"interrupted": "0-2"}


def test_the_network_sees_neither_the_key_nor_the_work(muster: Muster, cluster: Cluster) -> None:
    """Slurm sends srun's stdin and environment in clear."""
    with cluster.capture() as frames:
        result = muster.spawn("salloc", "--nodes", 3, "--ntasks", 3, "sh", "-ec", """
            muster start
            cp .muster/instance/contact .
            VALUE=secret muster exec printenv VALUE
            muster stop""").wait()
    assert result.lines == ["secret"] * 3
    key = max(re.findall(rb"\w{20,}", (muster.folder / "contact").read_bytes()), key=len)
    assert [name for name, text in (("key", key), ("value", b"secret"))
            if any(text in frame for frame in frames)] == []


def test_submit_is_refused_without_a_standing_instance(muster: Muster) -> None:
    muster.write("flow.yaml", "steps: {a: {run: hold}}")
    assert Batch(muster, "muster submit flow.yaml").wait(125).said("muster run")
    assert muster.holds.started() == set()
