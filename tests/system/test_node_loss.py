"""A node that is killed, frozen or cut off in mid-job."""

from __future__ import annotations

import contextlib
import os
import signal
from typing import Iterable

import pytest

from .cluster import Cluster
from .cluster_work import (HOSTS, SHORT_TIMEOUT, instance_of, nodes_of, processes_on, wait_for_branch,
                           wait_for_node)
from .harness import Muster, Running
from .jobs import members, steps_of
from .processes import parent_of
from .waiting import wait_until

ALL = {"n1", "n2", "n3"}


def signal_all(pids: Iterable[int], number: int) -> None:
    for pid in pids:
        with contextlib.suppress(ProcessLookupError):
            os.kill(pid, number)


def start_on_every_host(muster: Muster, node_timeout: str, victim: str) -> tuple[Running, str]:
    """Returns the job, and the host of the "inner" node or of the "leaf" beneath it."""
    muster.write("tree.yaml", f"{{fan-out: 2, node-timeout: {node_timeout}}}")
    muster("start", *HOSTS, "--config", "tree.yaml")
    inner, leaf = wait_for_branch(muster)
    job = muster.start_workflow("""
        steps:
          a:
            count: 3
            cores: 2
            run: setsid hold "detached-$HOSTNAME" >/dev/null & hold "$HOSTNAME"; echo "$HOSTNAME is done"
        """)
    muster.holds.wait_started(*ALL, *(f"detached-{host}" for host in ALL))
    return job, inner if victim == "inner" else leaf


def finish_without(muster: Muster, job: Running, host: str) -> None:
    wait_for_node(muster, host, "lost")
    others = ALL - {host}
    for other in others:
        muster.holds.release(other)
    result = job.wait(1)
    assert result.said(host, "lost")
    assert sorted(line.split(": ")[1] for line in result.lines) == [f"{h} is done" for h in sorted(others)]
    assert {state: len(members(indices)) for state, indices in steps_of(muster)["a"].items()} == {
        "done": 2, "failed": 1}
    assert {name for name, node in nodes_of(muster).items() if node["state"] == "up"} == others


@pytest.mark.parametrize("victim", ["leaf", "inner"])
@pytest.mark.parametrize("part", ["agent", "keeper", "everything"])
def test_a_killed_node_is_lost(muster: Muster, cluster: Cluster, victim: str, part: str) -> None:
    """A survivor reports the other's death, so that takes no timeout."""
    job, host = start_on_every_host(muster, SHORT_TIMEOUT if part == "everything" else "1h", victim)
    agent = nodes_of(muster)[host]["pid"]
    if part == "everything":
        signal_all(processes_on(muster, cluster[host]), signal.SIGSTOP)
        signal_all(processes_on(muster, cluster[host]), signal.SIGKILL)
        muster.scratch.is_checked = False
    else:
        os.kill(agent if part == "agent" else parent_of(agent), signal.SIGKILL)
    finish_without(muster, job, host)
    wait_until(lambda: not processes_on(muster, cluster[host]), "nothing is left on the host")
    muster("stop")


@pytest.mark.parametrize("victim", ["leaf", "inner"])
@pytest.mark.parametrize("fault", ["frozen", "cut-off"])
def test_a_silent_node_is_lost_and_joins_afresh(muster: Muster, cluster: Cluster, victim: str,
                                                fault: str) -> None:
    job, host = start_on_every_host(muster, SHORT_TIMEOUT, victim)
    if fault == "frozen":
        signal_all(processes_on(muster, cluster[host]), signal.SIGSTOP)
    else:
        cluster.partition(cluster[host])
    finish_without(muster, job, host)
    assert host in muster.holds.alive()
    cluster.heal(cluster[host])
    signal_all(processes_on(muster, cluster[host]), signal.SIGCONT)
    muster.holds.wait_ended(host, f"detached-{host}")
    wait_for_node(muster, host, "up")
    assert set(muster("exec", "-ppn", 1, "hostname").lines) == ALL
    muster("stop")


def test_a_short_partition_costs_nothing(muster: Muster, cluster: Cluster) -> None:
    job, host = start_on_every_host(muster, "1h", "inner")
    cluster.partition(cluster[host])
    for name in ALL:
        muster.holds.release(name)
    muster.holds.wait_ended(*ALL)
    cluster.heal(cluster[host])
    assert sorted(line.split(": ")[1] for line in job.wait().lines) == [f"{h} is done" for h in sorted(ALL)]
    muster("stop")


def test_a_launch_that_lost_a_host_ends_and_leaves_no_orphan(muster: Muster, cluster: Cluster) -> None:
    muster.write("short.yaml", f"node-timeout: {SHORT_TIMEOUT}")
    job = muster.start("exec", *HOSTS, "--config", "short.yaml", "-ppn", 1, "sh", "-c", 'hold "$(hostname)"')
    muster.holds.wait_started(*ALL)
    cluster.partition(cluster["n2"])
    assert job.wait(1).said("n2", "lost")
    assert muster.holds.alive() <= {"n2"}
    cluster.heal(cluster["n2"])
    wait_until(lambda: not muster.processes(), "the host has cleaned up")


@pytest.mark.parametrize("keys, retried", [("", False), ("on-node-loss: retry", True), ("retries: 1", True)])
def test_on_node_loss_rules_a_world(muster: Muster, cluster: Cluster, keys: str, retried: bool) -> None:
    job = muster.start_workflow(f"""
        steps:
          a:
            nodes: 2
            tasks: 2
            run: hold "$MUSTER_ATTEMPT.$MUSTER_RANK"
            {keys}
        """, *HOSTS)
    muster.holds.wait_started("1.0", "1.1")
    (host,) = (host for host in cluster.hosts if host.has(muster.holds.pid("1.1")))
    os.kill(nodes_of(muster)[host.name]["pid"], signal.SIGKILL)
    muster.holds.wait_ended("1.0", "1.1")
    muster.holds.release_all()
    job.wait(0 if retried else 1)
    assert muster.holds.survived() == ({"2.0", "2.1"} if retried else set())


def test_only_three_losses_are_free(muster: Muster) -> None:
    job = muster.start_workflow("""
        steps:
          a: {on-node-loss: retry, run: echo $MUSTER_NODE_ID >node; hold $MUSTER_ATTEMPT}
        """, "--local-nodes", 5, "--node-cores", 1)
    for attempt in "1234":
        muster.holds.wait_started(attempt)
        agents = {node["id"]: node["pid"] for node in instance_of(muster)["nodes"]}
        os.kill(agents[int(muster.read("node"))], signal.SIGKILL)
    assert job.wait(1).said("lost") and muster.holds.started() == set("1234")


def test_a_job_ends_when_its_last_node_is_lost(muster: Muster, cluster: Cluster) -> None:
    job = muster.start_workflow("steps: {a: {count: 5, run: hold}}", "--hosts", "n1", "--node-cores", 1)
    muster.holds.wait_started("a.0.0")
    os.kill(nodes_of(muster)["n1"]["pid"], signal.SIGKILL)
    assert job.wait(1).said("n1", "lost")
