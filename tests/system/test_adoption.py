"""The keeper dies too, and `muster start` takes up what is left."""

from __future__ import annotations

import signal

import pytest

from .harness import Muster
from .instances import TWO_NODES, Instance, kill_together, tally, wait_for_text
from .jobs import steps_of
from .processes import parent_of
from .waiting import wait_until

FIRST_FOUR = ("a.0.0", "a.1.0", "a.2.0", "a.3.0")
SIX = "steps: {a: {count: 6, run: 'echo $MUSTER_INDEX >> ran; echo before; hold; echo after'}}"


@pytest.mark.parametrize("journal", ["kept", "removed"])
def test_start_adopts_the_waiting_nodes(muster: Muster, instance: Instance, journal: str) -> None:
    instance.start()
    job = instance.attach(SIX)
    muster.holds.wait_started(*FIRST_FOUR)
    queued = instance.submit("steps: {b: {run: echo b >> ran}}")
    agents, journals = instance.agents(), instance.journals()
    instance.behead()
    wait_for_text(job, 'waiting for "muster start"')
    for path in journals if journal == "removed" else []:
        path.unlink()
    muster.holds.release("a.0.0")
    muster.holds.wait_ended("a.0.0")
    instance.start()
    assert instance.agents() == agents
    muster.holds.release_all()
    expected = sorted(f"a/{index}: {word}" for index in range(6) for word in ("before", "after"))
    assert sorted(job.wait().lines) == sorted(muster("logs", 1).lines) == expected
    muster("wait", queued)
    assert tally(muster) == dict.fromkeys("012345b", 1)
    assert instance.submit("steps: {a: {run: 'true'}}") == queued + 1


def test_the_keepers_death_alone_costs_nothing(muster: Muster, instance: Instance) -> None:
    instance.start()
    job = instance.submit(SIX)
    muster.holds.wait_started(*FIRST_FOUR)
    for count in (1, 3):
        kill_together([parent_of(instance.controller())])
        instance.start("--local-nodes", count, "--node-cores", 2)
        instance.crash()
    muster.holds.release_all()
    muster("wait", job)
    assert tally(muster) == dict.fromkeys("012345", 1)
    wait_until(lambda: set(instance.agents()) == {0, 1, 2}, "the third node has joined")


def test_resume_is_refused_while_adoption_is_possible(muster: Muster, instance: Instance) -> None:
    instance.start()
    job = instance.submit(SIX)
    muster.holds.wait_started(*FIRST_FOUR)
    instance.behead()
    assert muster("resume", job, status=125).said("muster start", "--force")
    assert muster("run", "--continue", "flow1.yaml", status=125).said("muster start")
    assert muster.holds.alive() == set(FIRST_FOUR)
    instance.start()


def test_commands_know_that_a_job_awaits_adoption(muster: Muster, instance: Instance) -> None:
    instance.start()
    job = instance.submit("steps: {a: {run: 'echo before; hold; echo after'}}")
    follower, waiter = muster.start("logs", "--follow", f"{job}/a"), muster.start("wait", job)
    wait_for_text(follower, "before")
    instance.behead()
    for command in (follower, waiter):
        wait_for_text(command, 'waiting for "muster start"')
    assert '"muster start" adopts' in muster("status", job).out
    for words in (["cancel", job], ["stop"], ["nodes"]):
        assert muster(*words, status=125).said("was killed", "muster start")
    muster.holds.release_all()
    instance.start()
    waiter.wait()
    assert follower.wait().out == "before\nafter\n"


def test_a_job_that_was_resumed_by_force_is_not_run_again(muster: Muster, instance: Instance) -> None:
    instance.start()
    job = instance.submit("steps: {a: {run: '[ -e again ] || hold'}, b: {needs: a, run: echo b >> ran}}")
    muster.holds.wait_started("a.0.0")
    assert steps_of(muster)["a"] == {"running": "0"}
    instance.behead()
    muster.write("again", "")
    muster("resume", "--force", job)
    instance.start()
    muster("stop", "--wait")
    assert instance.jobs() == [(job, "done")] and tally(muster) == {"b": 1}


@pytest.mark.parametrize("journal", ["kept", "removed"])
def test_jobs_outlive_the_nodes_too(muster: Muster, instance: Instance, journal: str) -> None:
    instance.start()
    job = instance.submit("""
        defaults: {run: 'echo $MUSTER_STEP >> ran'}
        steps:
          a: {}
          b: {needs: a, count: 4, on-node-loss: retry, run: '[ $MUSTER_ATTEMPT = 2 ] || hold'}
          c: {needs: b}
        """)
    muster.holds.wait_started("b.0.0", "b.1.0", "b.2.0", "b.3.0")
    queued = instance.submit("steps: {d: {run: echo d >> ran}}")
    agents, journals = instance.agents(), instance.journals()
    instance.behead()
    kill_together(agents.values())
    wait_until(lambda: not muster.processes(), "all has ended")
    for path in journals if journal == "removed" else []:
        path.unlink()
    instance.start()
    muster("wait", job)
    muster("wait", queued)
    assert tally(muster) == dict.fromkeys("acd", 1) and set(instance.agents()) == {0, 1}


def test_nodes_end_their_tasks_after_controller_timeout(muster: Muster, instance: Instance) -> None:
    instance.start()
    job = instance.attach("steps: {a: {run: '[ $MUSTER_ATTEMPT = 2 ] || hold'}}")
    muster.holds.wait_started("a.0.0")
    muster("config", "set", "controller-timeout", "2s")
    instance.behead()
    wait_until(lambda: not muster.named("musterd"), "the nodes have given up")
    assert muster.holds.alive() == muster.holds.survived() == set()
    job.process.send_signal(signal.SIGINT)
    job.wait(None)
    muster("start", *TWO_NODES)
    muster("config", "set", "controller-timeout", "10m")
    muster("wait", 1, status=None)
    muster("resume", 1)


def test_a_private_run_ends_with_its_keeper(muster: Muster, instance: Instance) -> None:
    job = instance.attach("steps: {a: {count: 4, run: '[ $MUSTER_ATTEMPT = 2 ] || hold'}}", *TWO_NODES)
    muster.holds.wait_started(*FIRST_FOUR)
    assert steps_of(muster) == {"a": {"running": "0-3"}}
    instance.behead()
    assert job.wait(None).status > 0
    muster.holds.wait_ended(*FIRST_FOUR)
    muster("resume", 1)
