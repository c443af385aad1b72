"""Nodes that Muster asks a provider for, by hand and by itself."""

from __future__ import annotations

import contextlib
import json
import os
import random
import re
import shutil
import signal
import time
from pathlib import Path

import pytest

from .. import mpis
from .cluster import Cluster
from .cluster_groups import ON_LOOPBACK, ONE_CORE, nodes_by_id, wait_for_ids, wait_for_subtree
from .cluster_slurm import Slurm
from .harness import Muster
from .instances import Instance, tally
from .waiting import wait_until

# A provider whose allocations are local nodes. Each has a file in "live" until it is stopped.
PROVIDER = """
    #!/bin/sh
    cd "$(dirname "$0")"
    case $1 in
    start)
        echo "$MUSTER_BURST_NODES from $MUSTER_BURST_OFFSET" >> asked
        [ ! -e broken ] || { cat broken >&2; exit 1; }
        [ ! -e slow ] || hold "start$(wc -l < asked)"
        : >> "live/$MUSTER_BURST"
        [ -e queued ] || "$MUSTER_PROGRAM" join --ticket "$MUSTER_TICKET_FILE" --node-cores 1 \\
            --offset "$MUSTER_BURST_OFFSET" --local-nodes "$MUSTER_BURST_NODES" &
        ;;
    check) [ -e "live/$MUSTER_BURST" ] ;;
    stop) rm -f "live/$MUSTER_BURST" ;;
    esac
    """
BACKLOG = "steps: {a: {count: %d, run: 'hold node$MUSTER_NODE_ID.$MUSTER_INDEX'}}"


def cloud(muster: Muster, **keys: object) -> str:
    """Settings with the burst "cloud", which comes from PROVIDER."""
    provider = str(muster.write("provider", PROVIDER, 0o755))
    (muster.folder / "live").mkdir(exist_ok=True)
    commands = {verb: [provider, verb] for verb in ("start", "check", "stop")}
    keys = {key.replace("_", "-"): value for key, value in keys.items()}
    return json.dumps({"bursts": {"cloud": {"provider": "command", **commands, **keys}}})


def start(muster: Muster, instance: Instance, **keys: object) -> None:
    instance.start(*ONE_CORE, *ON_LOOPBACK, settings=cloud(muster, **keys))


def live(muster: Muster) -> list[str]:
    return os.listdir(muster.folder / "live")


def asked(muster: Muster) -> list[str]:
    return list(tally(muster, "asked").elements())


def wait_for_work_on(muster: Muster, *ids: int) -> None:
    wait_until(lambda: {name.split(".")[0] for name in muster.holds.started()} >= {f"node{id}" for id in ids},
               f"nodes {ids} have work")


def assert_nothing_is_left(muster: Muster) -> None:
    assert live(muster) == [] and list(muster.folder.rglob("*.ticket*")) == []


@pytest.mark.parametrize("keys, requests", [("nodes: 5", []), ("cores: 3", ["2 from 1"])])
def test_a_private_run_gives_up_what_no_burst_could_hold(muster: Muster, keys: str,
                                                         requests: list[str]) -> None:
    muster.write("settings.yaml", cloud(muster, nodes=2, max_nodes=4, auto=True))
    result = muster.run(f"steps: {{a: {{{keys}, run: 'true'}}, b: {{run: 'true'}}}}",
                        "--config", "settings.yaml", *ONE_CORE, *ON_LOOPBACK, status=125)
    assert result.said("a failed", "automatic bursts") and result.said("1 done, 1 failed")
    assert asked(muster) == requests
    assert_nothing_is_left(muster)


def test_a_plan_admits_what_a_burst_could_hold(muster: Muster) -> None:
    muster.write("settings.yaml", cloud(muster, nodes=3, auto=True))
    flow = "steps: {a: {nodes: 3, run: 'true'}}"
    assert list(muster.plan(flow, "--config", "settings.yaml", *ONE_CORE)) == ["a"]
    muster.shell("muster plan flow.yaml --node-cores 1 --config <(cat settings.yaml)")
    assert muster("plan", "flow.yaml", *ONE_CORE, status=125).said("can never start")
    muster.run(flow, "--config", "settings.yaml", *ONE_CORE, *ON_LOOPBACK)


def test_bursts_by_hand_take_free_ids_until_stop_releases_them(muster: Muster, instance: Instance) -> None:
    start(muster, instance, nodes=2, offset=10, max_nodes=4)
    assert muster("burst", "cloud").said("2 nodes, from id 10")
    assert muster("burst", "cloud", "--offset", 11, status=125).said("11-12 are taken", "free offset is 12")
    assert muster("burst", "cloud", "--nodes", 3, status=125).said("max-nodes of 4")
    assert muster("burst", "clod", status=125).said('did you mean "cloud"')
    assert muster("burst", "cloud", "--nodes", 1).said("1 node, from id 12")
    muster("burst", "cloud", "--nodes", 1, "--offset", 40)
    wait_for_ids(instance, 0, 10, 11, 12, 40)
    assert {node["group"] for node in instance.roster()["nodes"][1:]} == {"cloud"}
    assert {path.stat().st_mode & 0o777 for path in muster.folder.rglob("*.ticket")} == {0o600}
    muster("drain", 40)
    wait_until(lambda: len(live(muster)) == 2, "the request whose node has left is released")
    instance.behead()
    start(muster, instance, nodes=2, offset=10, max_nodes=4)
    muster("stop")
    assert asked(muster) == ["2 from 10", "1 from 12", "1 from 40"]
    assert_nothing_is_left(muster)


def test_absurd_requests_are_refused(muster: Muster, instance: Instance) -> None:
    start(muster, instance, nodes=2)
    controller = instance.controller()
    assert "limit" in muster("burst", "cloud", "--nodes", 1_000_000, status=125).err
    assert muster("burst", "cloud", "--offset", 2**63 - 1, status=125).said("limit")
    assert asked(muster) == [] and instance.controller() == controller


def test_a_dry_run_shows_each_submission_and_makes_none(muster: Muster, instance: Instance) -> None:
    instance.start(*ONE_CORE, *ON_LOOPBACK, settings=cloud(muster, nodes=2, offset=10))
    expected = {
        "{provider: slurm, nodes: 2, args: [--partition=gpu]}":
            ["sbatch", "--partition=gpu", "--nodes=2", "srun", "--offset 10 --group other"],
        "{provider: flux, nodes: 2}": ["flux", "submit", "--nodes=2", "--offset 10 --group other"],
        "{provider: ssh, nodes: 2, hosts: 'a[1-2].test'}": ["a1.test", "a2.test", "# node 11"]}
    for settings, words in expected.items():
        muster("config", "set", "bursts.other", settings)
        shown = muster("burst", "other", "--offset", 10, "--dry-run").out
        assert [word for word in words if word not in shown] == [] and "muster-ticket-" not in shown
    assert "provider start" in muster("burst", "cloud", "--dry-run").out
    assert asked(muster) == [] and json.loads(muster("ticket", "--list", "--json").out)["tickets"] == []
    assert_nothing_is_left(muster)


def test_a_backlog_grows_the_instance_up_to_max_nodes(muster: Muster, instance: Instance) -> None:
    start(muster, instance, nodes=2, max_nodes=3, auto=True, idle="300ms")
    job = instance.attach(BACKLOG % 10)
    wait_for_work_on(muster, 0, 1, 2, 3)
    instance.crash()
    assert muster("burst", "cloud", "--nodes", 1, status=125).said("has 3 nodes", "max-nodes")
    assert asked(muster) == ["2 from 1", "1 from 3"]
    muster.holds.release_all()
    assert job.wait().said('asking the burst "cloud" for 2 nodes')
    wait_until(lambda: not live(muster), "the idle nodes are released")
    assert list(nodes_by_id(instance)) == [0]


def test_a_request_that_has_lost_a_node_is_replaced(muster: Muster, instance: Instance) -> None:
    start(muster, instance, nodes=2, auto=True, idle="300ms")
    job = instance.attach("""
        steps:
          a: {group: cloud, tasks: 2, run: 'hold node$MUSTER_NODE_ID.$MUSTER_ATTEMPT'}
          b: {needs: [a], group: cloud, tasks: 2, run: 'true'}
        """)
    wait_for_work_on(muster, 1, 2)
    muster("drain", 2)
    muster.holds.release_all()
    job.wait()
    assert sum(tally(muster, "asked").values()) == 2


def test_only_ready_work_that_does_not_fit_asks_for_nodes(muster: Muster, instance: Instance) -> None:
    """The burst "witness" comes second in each review, so its request shows that "cloud" made none."""
    settings = json.loads(cloud(muster, nodes=2, offset=10, auto=True))
    settings["bursts"]["witness"] = {**settings["bursts"]["cloud"], "nodes": 1, "offset": 50}
    instance.start("--node-cores", 4, *ON_LOOPBACK, settings=json.dumps({**settings, "licenses": {"one": 1}}))
    job = instance.attach("""
        steps:
          first: {run: hold}
          second: {needs: [first], count: 6, run: 'hold node$MUSTER_NODE_ID.$MUSTER_INDEX', group: cloud}
          third: {needs: [second], count: 8, run: 'true'}
          paced: {count: 8, max-running: 1, run: hold}
          licensed: {count: 8, licenses: {one: 1}, run: hold}
        """)
    muster.holds.wait_started("first.0.0", "paced.0.0", "licensed.0.0")
    muster("wait", instance.submit("steps: {a: {group: witness, run: 'true'}}"))
    assert asked(muster) == ["1 from 50"]
    muster.holds.release("first.0.0")
    wait_for_work_on(muster, 10, 11)
    muster.holds.release_all()
    job.wait()


def test_a_failing_provider_is_left_alone_and_the_reason_shown(muster: Muster, instance: Instance) -> None:
    start(muster, instance, nodes=1, auto=True)
    broken = muster.write("broken", "the account is overdrawn")
    assert muster("burst", "cloud", status=125).said("overdrawn")
    job = instance.attach(BACKLOG % 2)
    wait_until(lambda: re.search(r"has failed \d+ times, and was paused for (4|8|16|32)s", job.err()),
               "the pause has grown")
    assert "overdrawn" in job.err() and "overdrawn" in muster("nodes").out + muster("status", "last").out
    broken.unlink()
    wait_until(lambda: len(muster.holds.started()) == 2, "a later request has worked")
    assert "overdrawn" not in muster("nodes").out
    muster.holds.release_all()
    job.wait()


def test_a_ticket_that_a_failing_provider_prints_is_not_shown(muster: Muster, instance: Instance) -> None:
    start(muster, instance, nodes=1)
    muster.write("provider", """
        #!/bin/sh
        [ $1 != start ] || { tee "${0%/*}/printed" < "$MUSTER_TICKET_FILE"; exit 1; }
        """, 0o755)
    said = muster("burst", "cloud", status=125).err
    _, name, _, key, *_ = muster.read("printed").split("/")
    assert name in said and key not in said


def test_new_settings_are_tried_after_too_small_nodes(muster: Muster, instance: Instance) -> None:
    start(muster, instance, nodes=1, auto=True, idle="100ms")
    job = instance.submit("steps: {a: {cores: 2, run: 'true'}}")
    wait_until(lambda: asked(muster) and not live(muster) and 1 not in nodes_by_id(instance)
               and not list(muster.folder.rglob("*.ticket")), "a node has been tried and released")
    larger = muster.write("larger", muster.read("provider").replace("cores 1", "cores 2"), 0o755)
    muster("config", "set", "bursts.cloud.start", f"[{larger}, start]")
    muster("wait", job)


def test_a_request_that_dies_in_the_queue_is_reported(muster: Muster, instance: Instance) -> None:
    start(muster, instance, nodes=1)
    muster.write("queued", "")
    muster("burst", "cloud")
    (name,) = live(muster)
    assert name in muster("nodes").out
    (muster.folder / "live" / name).unlink()
    wait_until(lambda: "ended before any node had joined" in muster("nodes").out, "the end is known")
    muster("burst", "cloud")
    muster("stop")
    assert_nothing_is_left(muster)


def test_nodes_too_short_lived_for_the_work_are_not_held(muster: Muster, instance: Instance) -> None:
    settings = json.loads(cloud(muster, nodes=1, max_nodes=3, auto=True, idle="300ms"))
    settings["bursts"]["cloud"]["start"][:0] = ["env", "SLURM_JOB_ID=1",
                                                f"SLURM_JOB_END_TIME={int(time.time()) + 3600}"]
    instance.start(*ONE_CORE, *ON_LOOPBACK, settings=json.dumps(settings))
    job = instance.attach("steps: {a: {count: 2, timeout: 2h, run: 'echo $MUSTER_NODE_ID >> ran; hold'}}")
    wait_until(lambda: asked(muster), "nodes are asked for")
    wait_until(lambda: len(asked(muster)) > 1 or not list(muster.folder.rglob("*.ticket")),
               "they are released")
    muster.holds.release_all()
    job.wait()
    assert tally(muster) == {"0": 2} and asked(muster) == ["1 from 1"]


def test_a_crash_while_the_provider_is_being_asked(muster: Muster, instance: Instance) -> None:
    start(muster, instance, nodes=1)
    muster.write("slow", "")
    request = muster.start("burst", "cloud")
    muster.holds.wait_started("start1")
    instance.crash()
    muster.holds.release_all()
    assert request.wait().said("from id 1")
    wait_for_ids(instance, 0, 1)
    muster("stop")
    assert set(asked(muster)) == {"1 from 1"}
    assert_nothing_is_left(muster)


def test_a_release_does_not_overtake_a_slow_start(muster: Muster, instance: Instance) -> None:
    start(muster, instance, nodes=1)
    muster.write("slow", "")
    muster.write("queued", "")
    request = muster.start("burst", "cloud")
    muster.holds.wait_started("start1")
    instance.crash()
    stopping = muster.start("stop")
    (lock,) = muster.folder.rglob("errands.lock")
    waiter = re.compile(rf"->.*:{lock.stat().st_ino} ")
    wait_until(lambda: waiter.search(Path("/proc/locks").read_text()), "the next errand waits its turn")
    muster.holds.release_all()
    stopping.wait()
    request.wait(None)
    assert muster.holds.survived() == {"start1"}
    assert_nothing_is_left(muster)


@pytest.mark.parametrize("seed", range(int(os.environ.get("TEST_SEEDS", 2))))
def test_crashes_around_a_request_and_its_release_leak_nothing(muster: Muster, instance: Instance,
                                                               seed: int) -> None:
    """The pauses only scatter the crashes."""
    chance = random.Random(seed)
    start(muster, instance, nodes=2, offset=10)
    for command in ("burst", "cloud"), ("drain", "10-11"), ("burst", "cloud", "--offset", 20), ("stop",):
        controller = instance.controller()
        running = muster.start(*command)
        time.sleep(chance.expovariate(1 / 0.02))
        with contextlib.suppress(ProcessLookupError):
            os.kill(controller, signal.SIGKILL)
        running.wait()
        if command == ("burst", "cloud"):
            wait_for_ids(instance, 0, 10, 11)
            assert len(live(muster)) == 1
    assert_nothing_is_left(muster)


@pytest.mark.parametrize("is_killed", [False, True], ids=["done", "killed"])
def test_a_private_run_bursts_and_gives_all_back(muster: Muster, is_killed: bool) -> None:
    muster.write("settings.yaml", cloud(muster, nodes=2, offset=10, auto=True))
    job = muster.start_workflow(BACKLOG % 3, "--config", "settings.yaml", *ONE_CORE, *ON_LOOPBACK)
    wait_for_work_on(muster, 0, 10, 11)
    if is_killed:
        job.process.kill()
        wait_until(lambda: not muster.processes(), "everything has ended")
    else:
        muster.holds.release_all()
        job.wait()
    assert_nothing_is_left(muster)


def test_the_example_bursts_by_itself(muster: Muster) -> None:
    shutil.copytree(mpis.PROJECT / "examples/bursting", muster.folder, dirs_exist_ok=True)
    (muster.folder / "output").mkdir(exist_ok=True)
    result = muster("run", "work.yaml", "--config", "settings.yaml", "--local-nodes", 10, *ONE_CORE,
                    *ON_LOOPBACK)
    assert result.lines == ["tally: nodes 0-9 ran 10 indices", "tally: nodes 10-19 ran 10 indices"]


def test_an_ssh_burst_leaves_a_node_on_each_host(muster: Muster, cluster: Cluster,
                                                 instance: Instance) -> None:
    instance.start(*ONE_CORE,
                   settings="bursts: {lab: {provider: ssh, hosts: 'n[1-3]', nodes: 2, offset: 10}}")
    muster("burst", "lab")
    muster("burst", "lab", "--nodes", 1)
    wait_for_ids(instance, 0, 10, 11, 12)
    assert [node["host"] for node in instance.roster()["nodes"]] == ["head", "n1", "n2", "n3"]
    assert muster("burst", "lab", "--nodes", 1, status=125).said("hosts")
    assert sorted(muster.run("steps: {a: {group: lab, nodes: 3, run: hostname}}").out.split()[1::2]) == [
        "n1", "n2", "n3"]
    muster("stop")


def start_with_slurm(instance: Instance, idle: str) -> None:
    instance.start(*ONE_CORE, settings=f"""
        bursts:
          farm: {{provider: slurm, nodes: 2, auto: true, idle: {idle}, join-args: [--node-cores=1]}}
        """)


def test_a_backlog_is_worked_off_in_a_slurm_job(muster: Muster, slurm: Slurm, instance: Instance) -> None:
    start_with_slurm(instance, "1s")
    job = instance.attach(BACKLOG % 6)
    wait_for_work_on(muster, 0, 1, 2)
    wait_for_subtree(instance, "farm")
    assert len(slurm.queue("muster-farm-")) == 1
    muster.holds.release_all()
    job.wait()
    wait_until(lambda: not slurm.queue(), "Slurm's queue is empty")
    assert list(nodes_by_id(instance)) == [0]


def test_scancel_is_node_loss_and_stop_empties_the_queue(muster: Muster, slurm: Slurm,
                                                         instance: Instance) -> None:
    start_with_slurm(instance, "1h")
    job = instance.attach("""
        steps:
          a: {group: farm, count: 2, on-node-loss: retry, run: 'hold node$MUSTER_NODE_ID.$MUSTER_ATTEMPT'}
        """)
    muster.holds.wait_started("node1.1", "node2.1")
    (name,) = slurm.queue("muster-farm-")
    muster.shell(f"scancel --name={name}")
    muster.holds.wait_started("node3.2", "node4.2")
    muster.holds.release_all()
    assert job.wait().said("node 1", "lost") and muster.holds.survived() == {"node3.2", "node4.2"}
    muster("config", "set", "bursts.queued", "{provider: slurm, nodes: 1, args: [--hold]}")
    muster("burst", "queued")
    muster("config", "set", "bursts.wrong", "{provider: slurm, nodes: 1, args: [--partition=absent]}")
    assert muster("burst", "wrong", status=125).said("partition")
    muster("stop")
    wait_until(lambda: not slurm.queue(), "Slurm's queue is empty")


@pytest.mark.skipif(not shutil.which("flux"), reason="flux is not on PATH")
def test_a_flux_burst(muster: Muster) -> None:
    muster.write("settings.yaml", """
        bursts: {farm: {provider: flux, nodes: 2, offset: 10, auto: true, join-args: [--node-cores=1]}}
        """)
    muster.write("flow.yaml", BACKLOG % 3)
    job = muster.spawn("flux", "start", "--test-size=2", "sh", "-ec", """
        muster run flow.yaml --config settings.yaml --local-nodes 1 --node-cores 1 --listen 127.0.0.1
        flux queue drain""")
    wait_for_work_on(muster, 0, 10, 11)
    muster.holds.release_all()
    job.wait()
