"""Work for three hosts of two cores, however they were got, and views of an instance that runs on them."""

from __future__ import annotations

import json
import os
import signal
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pytest

from .. import mpis
from .cluster_machine import Machine
from .harness import HERE, Muster, Result, require
from .jobs import steps_of
from .waiting import wait_until

HOSTS = ("--hosts", "n1,n2,n3", "--node-cores", "2")

# No healthy node is silent for this long, even on a machine that is overloaded.
SHORT_TIMEOUT = "6s"

# What mpi_hosts prints, sorted.
WORLD_OF_SIX = [f"{rank} 6 15 2 n{rank // 2 + 1}" for rank in range(6)]


def compile_mpi_hosts(mpi: mpis.Mpi, programs: Path) -> Path:
    return mpi.compile(HERE / "programs/mpi_hosts.c", programs)


def write_mixed_workflow(muster: Muster, programs: Path) -> None:
    """As flow.yaml. The small indices can end only once all six run at the same time."""
    mpi = mpis.DEBIAN_OPENMPI
    require(mpi.is_installed(), mpi.name)
    muster.env.update(mpi.probes_off)
    program = compile_mpi_hosts(mpi, programs)
    muster.write("flow.yaml", f"""
        steps:
          prepare:
            run: mkdir small
          wide:
            needs: [prepare]
            nodes: 3
            tasks-per-node: 2
            run: [{program}]
            stdout: wide.out
          small:
            needs: [prepare]
            count: 6
            run: |
              hostname > "small/$MUSTER_INDEX"
              until [ "$(ls small | wc -l)" = 6 ]; do sleep 0.02; done
          pairs:
            needs: [wide, small]
            count: 2
            nodes: 2
            tasks: 2
            run: [{program}]
            stdout: pair${{MUSTER_INDEX}}.out
        """)


def check_mixed_workflow(muster: Muster) -> None:
    assert sorted(muster.read("wide.out").splitlines()) == WORLD_OF_SIX
    assert sorted(muster.read(f"small/{index}") for index in range(6)) == sorted(["n1\n", "n2\n", "n3\n"] * 2)
    for index in range(2):
        first, second = sorted(line.rsplit(" ", 1) for line in muster.read(f"pair{index}.out").splitlines())
        assert (first[0], second[0]) == ("0 2 1 1", "1 2 1 1") and first[1] != second[1]


def two_cores() -> tuple[int, int]:
    """A CPU of each of two cores that this process may use."""
    topology = "/sys/devices/system/cpu/cpu{}/topology/thread_siblings_list"
    cores = {Path(topology.format(cpu)).read_text(): cpu for cpu in sorted(os.sched_getaffinity(0))}
    if len(cores) < 2:
        pytest.skip("this machine has one core")
    first, second, *_ = cores.values()
    return first, second


def processes_on(muster: Muster, host: Machine) -> list[int]:
    return [pid for pid in muster.processes() if host.has(pid)]


def instance_of(muster: Muster) -> dict[str, Any]:
    return json.loads(muster("nodes", "--json").out)


def nodes_of(muster: Muster) -> dict[str, dict[str, Any]]:
    """By host name. A node that is up hides a lost one of the same host."""
    nodes = sorted(instance_of(muster)["nodes"], key=lambda node: node["state"] == "up")
    return {node["host"]: node for node in nodes}


def check_loss_of_one_agent(muster: Muster, wait: Callable[[int], Result]) -> None:
    """For a job whose step `a` holds an index on each host, under the host's name. `wait` awaits its end."""
    muster.holds.wait_started("n1", "n2", "n3")
    os.kill(nodes_of(muster)["n2"]["pid"], signal.SIGKILL)
    muster.holds.wait_ended("n2")
    wait_until(lambda: "failed" in steps_of(muster)["a"], "the loss is known")
    muster.holds.release_all()
    assert wait(1).said("n2", "lost") and muster.holds.survived() == {"n1", "n3"}


def wait_for_node(muster: Muster, host: str, state: str) -> None:
    wait_until(lambda: nodes_of(muster).get(host, {}).get("state") == state, f"{host} is {state}")


def wait_for_branch(muster: Muster) -> tuple[str, str]:
    """For three nodes and a fan-out of 2: the hosts of the inner node and of its child."""
    def branches() -> list[tuple[str, str]]:
        hosts = {node["id"]: node for node in nodes_of(muster).values()}
        return [(hosts[node["parent"]]["host"], node["host"])
                for node in hosts.values() if node["parent"] is not None]

    wait_until(branches, "a node has moved under another")
    (branch,) = branches()
    return branch
