"""Commands on other machines that share the state folder."""

from __future__ import annotations

import pytest

from .cluster import Cluster
from .harness import Muster
from .instances import Instance, tally, wait_for_text
from .jobs import steps_of

TWO_HOSTS = ("--hosts", "n1,n2", "--node-cores", "2")


def test_every_command_reaches_a_distant_instance(muster: Muster, cluster: Cluster,
                                                  instance: Instance) -> None:
    instance.start(*TWO_HOSTS)
    with cluster["n3"].entered():
        assert [node["host"] for node in instance.roster()["nodes"]] == ["n1", "n2"]
        assert sorted(muster("exec", "hostname").lines) == ["n1", "n1", "n2", "n2"]
        assert muster.shell("seq 50000 | muster exec -n 1 wc -l").out == "50000\n"
        muster("config", "set", "defaults.env.WORD", "far")
        job = instance.submit("steps: {a: {run: 'echo $WORD; [ $MUSTER_ATTEMPT = 2 ] || hold'}}")
        follower = muster.start("logs", "--follow", f"{job}/a")
        wait_for_text(follower, "far")
        muster.holds.wait_started("a.0.0")
        muster("cancel", job)
        muster("wait", job, status=130)
        assert follower.wait().out == "far\n" and muster("resume", job).out == "a: far\n"
        muster("stop")
    assert muster("nodes", status=125).said("no standing instance")


@pytest.mark.parametrize("victims", ["controller", "keeper-too"])
def test_distant_commands_outlast_a_crash(muster: Muster, cluster: Cluster, instance: Instance,
                                          victims: str) -> None:
    instance.start(*TWO_HOSTS)
    with cluster["n3"].entered():
        job = instance.attach("steps: {a: {count: 6, run: 'echo $MUSTER_INDEX | tee -a ran; hold'}}")
        muster.holds.wait_started("a.0.0", "a.1.0", "a.2.0", "a.3.0")
        waiter = muster.start("wait", 1)
    agents = instance.agents()
    if victims == "controller":
        with instance.gap(), cluster["n3"].entered():
            late = muster.start("exec", "-n", 1, "true")
    else:
        instance.behead()
        instance.start(*TWO_HOSTS)
        late = muster.start("exec", "-n", 1, "true")
    muster.holds.release_all()
    assert sorted(job.wait().lines) == [f"a/{index}: {index}" for index in range(6)]
    waiter.wait()
    late.wait()
    assert tally(muster) == dict.fromkeys("012345", 1) and instance.agents() == agents


def test_a_private_run_on_several_hosts_is_reached(muster: Muster, cluster: Cluster,
                                                   instance: Instance) -> None:
    job = instance.attach("steps: {a: {count: 2, run: 'echo out; hold'}}", *TWO_HOSTS)
    muster.holds.wait_started("a.0.0", "a.1.0")
    wait_for_text(job, "a/0: out")
    with cluster["n3"].entered():
        instance.crash()
        assert steps_of(muster) == {"a": {"running": "0-1"}}
        assert muster("logs", "1/a/0").out == "out\n"
        muster("cancel", 1)
    job.wait(130)


def test_an_instance_that_listens_on_loopback_says_so(muster: Muster, cluster: Cluster,
                                                      instance: Instance) -> None:
    instance.start()
    flow = instance.file("steps: {a: {run: 'true'}}")
    with cluster["n3"].entered():
        for command in (["submit", flow], ["exec", "true"], ["nodes"], ["stop"]):
            assert muster(*command, status=125).said("on head", "--listen")
    assert instance.jobs() == []


def test_another_machine_takes_over_from_the_copy(muster: Muster, cluster: Cluster,
                                                  instance: Instance) -> None:
    with cluster["n1"].entered():
        instance.start("--node-cores", 1, settings="{controller-timeout: 6s, node-timeout: 6s}")
        first = instance.submit("steps: {a: {on-node-loss: retry, run: '[ $HOSTNAME = head ] || hold'}}")
        muster.holds.wait_started("a.0.0")
        second = instance.submit("steps: {b: {run: hostname}}")
        journals = instance.journals()
        instance.behead()
        for path in journals:
            path.unlink()
    instance.start("--force", "--node-cores", 1)
    muster("wait", first)
    muster("wait", second)
    assert muster("logs", f"{second}/b").out == "head\n"
