"""Groups of nodes that join a running instance at an offset, and leave it."""

from __future__ import annotations

import itertools
import os
import shutil
import signal
import socket
import time
from pathlib import Path

import pytest

from .. import mpis
from .cluster import Cluster
from .cluster_groups import (ON_LOOPBACK, ONE_CORE, issue, join, nodes_by_id, start_joining, wait_for_ids,
                             wait_for_subtree)
from .cluster_work import SHORT_TIMEOUT
from .harness import Muster, Running
from .instances import Instance, freeze, tally
from .jobs import why
from .waiting import wait_until

ON_EACH_NODE = "steps: {a: {count: %d, run: 'hold node$MUSTER_NODE_ID'}}"


def join_as_namesakes(muster: Muster, cluster: Cluster, instance: Instance) -> list[Running]:
    """The instance has head and n1. Two other machines have those names too, and none of its files."""
    ticket = issue(muster, "cloud")
    members = []
    for index, (host, name) in enumerate({"n2": "head", "n3": "n1"}.items()):
        cluster.rename(cluster[host], name)
        cluster.cover(cluster[host], muster.folder)
        with ticket.open() as text, cluster[host].entered():
            members.append(muster.start("join", "--ticket", "-", "--offset", 10, "--index", index, *ONE_CORE,
                                        stdin=text))
    wait_for_ids(instance, 0, 1, 10, 11)
    return members


def test_a_walled_in_group_with_the_same_names_runs_indices(muster: Muster, cluster: Cluster,
                                                            instance: Instance) -> None:
    instance.start("--hosts", "head,n1", *ONE_CORE, settings=f"munge-socket: {cluster.munge_socket()}")
    address = instance.roster()["controller"]["address"]
    port = int(address.rpartition(":")[2])
    cluster.wall_in(cluster["n2"], cluster["n3"], port=port)
    with pytest.raises(OSError):
        socket.create_connection((cluster["n2"].address, 22), timeout=0.2)
    muster.write("away.yaml", f"munge-socket: {cluster.munge_socket('away')}")
    with cluster["n2"].entered():
        assert muster("join", f"{cluster.head.address}:{port}", "--config", "away.yaml", "--state", "empty",
                      status=125).said("MUNGE")

    members = join_as_namesakes(muster, cluster, instance)
    wait_for_subtree(instance, "cloud")
    assert [(node["host"], node["group"]) for node in instance.roster()["nodes"]] == [
        ("head", "home"), ("n1", "home"), ("head", "cloud"), ("n1", "cloud")]
    job = instance.attach("""
        steps:
          a:
            count: 4
            run: |
              hold node$MUSTER_NODE_ID
              echo $MUSTER_NODE_ID $(hostname) $(ls settings.yaml 2>/dev/null)
        """)
    muster.holds.wait_started("node0", "node1", "node10", "node11")
    muster.holds.release_all()
    assert sorted(line.split(": ")[1] for line in job.wait().lines) == [
        "0 head settings.yaml", "1 n1 settings.yaml", "10 head", "11 n1"]
    muster("stop")
    for member in members:
        member.wait()


def test_one_world_spans_two_groups_with_the_same_names(muster: Muster, cluster: Cluster, instance: Instance,
                                                        check: Path) -> None:
    instance.start("--hosts", "head,n1", *ONE_CORE)
    join_as_namesakes(muster, cluster, instance)
    assert muster("exec", "--span-groups", "-n", 4, check, 4, 1).lines == ["a world of 4 is right"]
    world = f"steps: {{a: {{tasks: 4, span-groups: true, run: [{check}, '4', '1']}}}}"
    assert muster.run(world).lines == ["a[0]: a world of 4 is right"]


def test_a_world_keeps_to_one_group_unless_told(muster: Muster, instance: Instance) -> None:
    instance.start(*ONE_CORE, *ON_LOOPBACK)
    join(muster, "--group", "cloud", "--offset", 10, "--local-nodes", 2)
    wait_for_ids(instance, 0, 10, 11)
    assert muster("exec", "-n", 3, "true", status=125).said("--span-groups")
    assert "span-groups" in muster.run("steps: {a: {tasks: 3, run: 'true'}}", status=125).err
    muster.run("""
        defaults: {env: {SAY: printenv MUSTER_NODE_ID}}
        steps:
          pair: {tasks: 2, run: $SAY >> pair}
          far: {count: 6, group: cloud, run: $SAY >> far}
          near: {count: 6, group: home, run: $SAY >> near}
        """)
    assert tally(muster, "pair") == {"10": 1, "11": 1} and tally(muster, "near") == {"0": 6}
    assert set(tally(muster, "far")) <= {"10", "11"} and tally(muster, "far").total() == 6
    early = instance.submit("steps: {a: {group: later, run: 'true'}}")
    assert "later" in why(muster, "a")
    join(muster, "--group", "later")
    muster("wait", early)


def test_a_group_is_one_subtree_in_any_order_of_arrival(muster: Muster, instance: Instance) -> None:
    instance.start(*ONE_CORE, *ON_LOOPBACK)
    orders = dict(zip(itertools.count(10, 10), [(0, 1, 2), (2, 1, 0), (1, 2, 0)]))
    tickets = {offset: issue(muster, f"from{offset}") for offset in orders}
    for turn in range(3):
        for offset, order in orders.items():
            join(muster, "--ticket", tickets[offset], "--offset", offset, "--index", order[turn])
    for offset in orders:
        wait_for_subtree(instance, f"from{offset}")
    assert sorted(instance.agents()) == [0, 10, 11, 12, 20, 21, 22, 30, 31, 32]


def test_a_group_outlives_the_member_that_it_is_behind(muster: Muster, instance: Instance) -> None:
    instance.start(*ONE_CORE, *ON_LOOPBACK)
    ticket = issue(muster, "cloud")
    for index in range(3):
        join(muster, "--ticket", ticket, "--offset", 10, "--index", index)
    wait_for_subtree(instance, "cloud")
    (top,) = (id for id, node in nodes_by_id(instance).items() if id and node["parent"] is None)
    job = instance.attach(ON_EACH_NODE % 4)
    muster.holds.wait_started("node0", "node10", "node11", "node12")
    muster("drain", top)
    muster.holds.release(f"node{top}")
    wait_until(lambda: top not in nodes_by_id(instance), "it has left")
    wait_for_subtree(instance, "cloud")
    muster.holds.release_all()
    job.wait()


def test_waiting_work_starts_on_new_nodes_while_the_old_are_busy(muster: Muster, instance: Instance) -> None:
    instance.start(*ONE_CORE, *ON_LOOPBACK)
    job = instance.attach(ON_EACH_NODE % 5)
    muster.holds.wait_started("node0")
    join(muster, "--offset", 10, "--index", 3)
    muster.holds.wait_started("node13")
    join(muster)
    muster.holds.wait_started("node14")
    for variable, offset in ("SLURM_NODEID", 20), ("JOB_COMPLETION_INDEX", 1 << 40):
        muster.spawn("env", f"{variable}=2", "muster", "join", "--offset", offset, *ONE_CORE)
        muster.holds.wait_started(f"node{offset + 2}")
    muster.holds.release_all()
    job.wait()


def test_a_taken_offset_is_refused_and_its_holders_work_on(muster: Muster, instance: Instance) -> None:
    instance.start(*ONE_CORE, *ON_LOOPBACK)
    join(muster, "--group", "first", "--offset", 10, "--local-nodes", 2)
    job = instance.attach(ON_EACH_NODE % 3)
    muster.holds.wait_started("node0", "node10", "node11")
    agents = instance.agents()
    refusal = start_joining(muster, "--group", "second", "--offset", 10, "--local-nodes", 3).wait(125)
    assert len(refusal.messages) == 3
    assert refusal.said("node 11 is taken", f"process {agents[11]}", '"first"', "next free offset is 12")
    assert start_joining(muster, "--group", "first", "--offset", 10).wait(125).said("node 10 is taken")
    assert start_joining(muster, "--offset", 0).wait(125).said("node 0 is taken", '"home"')
    assert instance.agents() == agents
    muster.holds.release_all()
    assert job.wait() and len(muster.holds.survived()) == 3


def test_of_two_groups_that_race_one_gets_the_whole_offset(muster: Muster, instance: Instance) -> None:
    instance.start(*ONE_CORE, *ON_LOOPBACK)
    job = instance.attach(ON_EACH_NODE % 1)
    muster.holds.wait_started("node0")
    tickets = {group: issue(muster, group) for group in ("left", "right")}
    racers = {group: start_joining(muster, "--ticket", ticket, "--offset", 10, "--local-nodes", 4)
              for group, ticket in tickets.items()}
    wait_for_ids(instance, 0, 10, 11, 12, 13)
    (winner,) = {node["group"] for node in instance.roster()["nodes"][1:]}
    (loser,) = set(racers) - {winner}
    refusals = racers[loser].wait(125).messages
    assert len(refusals) == 4 and all("is taken" in line and f'"{winner}"' in line for line in refusals)
    muster.holds.release_all()
    job.wait()
    muster("stop")
    racers[winner].wait()


@pytest.mark.parametrize("fate", ["terminated", "killed", "frozen"])
def test_a_replaced_member_gets_its_id_back(muster: Muster, instance: Instance, fate: str) -> None:
    instance.start(*ONE_CORE, *ON_LOOPBACK, settings=f"node-timeout: {SHORT_TIMEOUT}")
    place = ("--ticket", issue(muster, "cloud"), "--offset", 10, "--index", 1)
    old = join(muster, *place)
    agent = instance.agents()[11]
    if fate == "terminated":
        old.process.terminate()
        old.wait(128 + signal.SIGTERM)
    elif fate == "killed":
        os.kill(agent, signal.SIGKILL)
        old.wait(None)
    else:
        freeze(agent)
    join(muster, *place)
    successor = instance.agents()[11]
    assert successor != agent
    if fate == "frozen":
        os.kill(agent, signal.SIGCONT)
        assert old.wait(125).said("node 11 is taken", f"process {successor}")
    assert muster.run("steps: {a: {group: cloud, run: printenv MUSTER_NODE_ID}}").lines == ["a: 11"]


def test_the_wait_for_a_silent_holder_or_controller_ends(muster: Muster, instance: Instance) -> None:
    instance.start(*ONE_CORE, *ON_LOOPBACK, settings="node-timeout: 10m")
    place = ("--ticket", issue(muster, "cloud"), "--offset", 10)
    join(muster, *place)
    agents = instance.agents()
    freeze(agents[10])
    # An overloaded machine may not even reach the controller in that time.
    wait_until(lambda: start_joining(muster, *place, "--join-timeout", "300ms").wait(125).said(
        "could not join within", "held by a node that is silent"), "the holder is given as the reason")
    os.kill(agents[10], signal.SIGCONT)
    with instance.gap():
        patient = start_joining(muster, *place, "--index", 1)
        hasty = start_joining(muster, *place, "--index", 2, "--join-timeout", "200ms")
        assert hasty.wait(125).said("could not join within")
    wait_for_ids(instance, 0, 10, 11)
    assert instance.agents()[10] == agents[10]
    muster("stop")
    patient.wait()


def test_a_drained_node_finishes_its_work_and_takes_no_more(muster: Muster, instance: Instance) -> None:
    instance.start(*ONE_CORE, *ON_LOOPBACK)
    busy = join(muster, "--offset", 10)
    job = instance.attach("steps: {a: {count: 4, run: 'echo $MUSTER_NODE_ID >> ran; hold'}}")
    muster.holds.wait_started("a.0.0", "a.1.0")
    muster("drain", "10-19")
    instance.crash()
    assert nodes_by_id(instance)[10]["state"] == "draining" and busy.process.poll() is None
    muster.holds.release_all()
    job.wait()
    busy.wait()
    assert tally(muster) == {"0": 3, "10": 1} and list(nodes_by_id(instance)) == [0]
    assert muster("drain", "10-19", status=125).said("no node has such an id")
    idle = join(muster, "--offset", 10)
    muster("drain", 10)
    idle.wait()


def test_a_drained_node_that_missed_its_dismissal_leaves(muster: Muster, instance: Instance) -> None:
    instance.start(*ONE_CORE, *ON_LOOPBACK, settings=f"node-timeout: {SHORT_TIMEOUT}")
    member = join(muster, "--offset", 10)
    agent = instance.agents()[10]
    freeze(agent)
    instance.crash()
    muster("drain", 10)
    wait_until(lambda: 10 not in nodes_by_id(instance), "it is given up and dismissed")
    instance.crash()
    os.kill(agent, signal.SIGCONT)
    assert not member.wait().said("afresh") and list(nodes_by_id(instance)) == [0]


def test_a_crash_costs_a_drained_node_no_output(muster: Muster, instance: Instance) -> None:
    instance.start(*ONE_CORE, *ON_LOOPBACK)
    for node in range(10, 13):
        member = join(muster, "--offset", node, "--group", "away")
        job = instance.submit(f"steps: {{a: {{group: away, run: 'hold {node}; echo last'}}, "
                              "b: {group: home, run: sleep inf}}")
        muster.holds.wait_started(str(node))
        muster("drain", node)
        controller = instance.controller()
        muster.holds.release(str(node))
        member.wait()
        os.kill(controller, signal.SIGKILL)
        muster("cancel", job)
        assert muster("logs", f"{job}/a").lines == ["last"]


def test_work_does_not_start_where_its_timeout_outlasts_the_allocation(muster: Muster,
                                                                       instance: Instance) -> None:
    instance.start(*ONE_CORE, *ON_LOOPBACK)
    muster.spawn("env", "SLURM_JOB_ID=1", f"SLURM_JOB_END_TIME={int(time.time()) + 3600}",
                 "muster", "join", "--offset", 10, *ONE_CORE)
    wait_for_ids(instance, 0, 10)
    job = instance.attach("""
        steps:
          long: {count: 2, timeout: 2h, run: 'echo $MUSTER_NODE_ID >> long; hold'}
          short: {timeout: 10m, run: 'echo $MUSTER_NODE_ID >> short'}
        """)
    wait_until(lambda: tally(muster, "short"), "the short step has run")
    instance.wait_for(1, "short", done="0")
    assert "outlast" in why(muster, "long")
    muster.holds.release_all()
    job.wait()
    assert tally(muster, "long") == {"0": 2} and tally(muster, "short") == {"10": 1}


@pytest.mark.parametrize("options, words", [
    (("--join-timeout", "200ms"), "no standing instance has started"),
    (("--group", "a/b"), "a group's name"),
    (("--offset", "-1"), "--offset"),
    (("--ticket", "absent"), "absent"),
    (("--ticket", "muster-ticket-1/a/b/c/127.0.0.1:1/end"), "takes a file")])
def test_bad_requests_to_join_say_why(muster: Muster, options: tuple[str, ...], words: str) -> None:
    assert words in muster("join", *options, status=125).err


def test_a_join_waits_for_an_instance_to_start(muster: Muster, instance: Instance) -> None:
    member = muster.start("join", "--offset", 10, *ONE_CORE)
    wait_until(lambda: "no standing instance" in member.err(), "it says that it waits")
    instance.start(*ONE_CORE, *ON_LOOPBACK)
    wait_for_ids(instance, 0, 10)
    muster("stop")
    member.wait()


def test_the_example_tells_its_story(muster: Muster, instance: Instance) -> None:
    shutil.copytree(mpis.PROJECT / "examples/bursting", muster.folder, dirs_exist_ok=True)
    assert muster.spawn("./story.sh").wait().lines[-2:] == [
        "nodes 0-9 ran 10 indices", "nodes 10-19 ran 10 indices"]
