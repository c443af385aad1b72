"""A batch step over several hosts, and what launches inside it."""

from __future__ import annotations

import os
import signal
from collections import Counter
from pathlib import Path

import pytest

from .. import mpis
from .cluster import Cluster
from .cluster_work import HOSTS, WORLD_OF_SIX, compile_mpi_hosts, nodes_of, two_cores
from .harness import Muster

pytestmark = pytest.mark.usefixtures("cluster")


def test_the_script_runs_once_and_exec_fills_its_slots(muster: Muster) -> None:
    muster.run("""
        steps:
          a:
            nodes: 2
            tasks-per-node: 2
            batch: |
              hostname >> script
              muster exec hostname > all
              muster exec -ppn 1 hostname > each
              seq 3 | muster exec --stdin 3 cat > input
        """, "--hosts", "n1,n2,n3", "--node-cores", 4)
    (first,) = muster.read("script").split()
    slots = Counter(muster.read("all").split())
    assert first in slots and list(slots.values()) == [2, 2]
    assert sorted(muster.read("each").split()) == sorted(slots)
    assert muster.read("input") == "1\n2\n3\n"


def test_a_nested_world_is_right(muster: Muster, mpi: mpis.Mpi, programs: Path) -> None:
    program = compile_mpi_hosts(mpi, programs)
    muster.run(f"steps: {{a: {{nodes: 3, tasks: 6, batch: muster exec {program} > out}}}}", *HOSTS)
    assert sorted(muster.read("out").splitlines()) == WORLD_OF_SIX


def test_two_scripts_on_the_same_hosts_keep_to_their_own_cores(muster: Muster, cluster: Cluster) -> None:
    for host in cluster.hosts:
        cluster.confine(host, set(two_cores()))
    muster.write("task", """
        #!/bin/sh
        echo "$(hostname) $(cpus)" >> places
        until [ "$(wc -l < places)" -ge 6 ]; do sleep 0.02; done
        """, 0o755)
    muster.run("steps: {a: {count: 2, nodes: 3, tasks: 3, batch: muster exec ./task}}", "--hosts", "n1,n2,n3")
    assert sorted(muster.read("places").splitlines()) == sorted(
        f"{host.name} {cpu}" for host in cluster.hosts for cpu in two_cores())


def test_runs_nest_to_any_depth(muster: Muster) -> None:
    for level, nodes, tasks in ((1, 3, 6), (2, 2, 4), (3, 2, 2)):
        deeper = f"muster run {level + 1}.yaml" if level < 3 else "true"
        muster.write(f"{level}.yaml", f"""
            steps:
              a:
                nodes: {nodes}
                tasks: {tasks}
                batch: muster exec hostname > level{level}; {deeper}
            """)
    muster("run", "1.yaml", "--hosts", "n1,n2,n3", "--node-cores", 4)
    first, second, third = (Counter(muster.read(f"level{level}").split()) for level in (1, 2, 3))
    assert first == {"n1": 2, "n2": 2, "n3": 2}
    assert list(second.values()) == [2, 2] and third == dict.fromkeys(second, 1)


@pytest.mark.parametrize("shape", ["nodes: 3, tasks: 3", "tasks: 3", "cores: 2"])
def test_a_nested_run_cannot_have_more_than_the_step(muster: Muster, shape: str) -> None:
    muster.write("inner.yaml", f"steps: {{wide: {{{shape}, run: hold}}}}")
    result = muster.run("steps: {a: {nodes: 2, tasks: 2, batch: muster run inner.yaml}}", *HOSTS, status=125)
    assert "wide" in result.err and muster.holds.started() == set()


@pytest.mark.parametrize("ending, status", [("cancel", 130), ("script-ends", 0), ("node-lost", 1)])
def test_nested_tasks_end_with_the_step(muster: Muster, ending: str, status: int) -> None:
    muster("start", *HOSTS)
    job = muster.start_workflow("""
        steps:
          a:
            nodes: 3
            tasks: 3
            batch: muster exec sh -c 'hold "$(hostname)"' & hold script
        """)
    muster.holds.wait_started("script", "n1", "n2", "n3")
    if ending == "cancel":
        muster("cancel", "last")
    elif ending == "script-ends":
        muster.holds.release("script")
    else:
        os.kill(nodes_of(muster)["n3"]["pid"], signal.SIGKILL)
    job.wait(status)
    muster.holds.wait_ended("script", "n1", "n2", "n3")
    muster("stop")
