"""The controller is killed, its keeper starts another, and nothing is lost."""

from __future__ import annotations

import os
import signal
import subprocess
from pathlib import Path
from typing import Callable

import pytest

from .harness import HERE, Muster, Running
from .instances import TWO_NODES, Instance, freeze, kill_together, tally, wait_for_text
from .jobs import job_of, steps_of
from .waiting import eventually, wait_until

Attach = Callable[[str], Running]


@pytest.fixture(params=["standing", "private"])
def attach(request: pytest.FixtureRequest, instance: Instance) -> Attach:
    """Runs a workflow on two nodes, in each kind of instance."""
    if request.param == "private":
        return lambda workflow: instance.attach(workflow, *TWO_NODES)
    instance.start()
    return instance.attach


def test_a_restart_needs_no_core_or_licence(muster: Muster, instance: Instance) -> None:
    instance.start(settings="licenses: {seat: 4}")
    job = instance.submit("steps: {a: {count: 5, licenses: {seat: 1}, run: hold}}")
    muster.holds.wait_started("a.0.0", "a.1.0", "a.2.0", "a.3.0")
    before = instance.roster()
    instance.crash()
    after = instance.roster()
    assert after["controller"]["address"] == before["controller"]["address"]
    assert [(node["pid"], node["free_cores"]) for node in after["nodes"]] == [
        (node["pid"], 0) for node in before["nodes"]]
    assert steps_of(muster)["a"] == {"running": "0-3", "waiting": "4"}
    muster.holds.release_all()
    muster("wait", job)
    assert len(muster.holds.survived()) == 5


def test_results_and_output_from_the_gap_arrive_once(muster: Muster, instance: Instance,
                                                     attach: Attach) -> None:
    job = attach("""
        steps:
          a: {count: 4, run: 'echo before; hold; echo during; exit $((MUSTER_INDEX == 3 ? 7 : 0))'}
          b: {needs: {a: each}, run: echo after}
        """)
    wait_until(lambda: job.out().count("before") == 4, "all have begun")
    follower, waiter = muster.start("logs", "--follow", "1/a/0"), muster.start("wait", 1)
    wait_for_text(follower, "before")
    with instance.gap():
        muster.holds.release_all()
        wait_until(lambda: len(muster.holds.survived()) == 4, "all have gone on")
    expected = sorted([*(f"a/{index}: {word}" for index in range(4) for word in ("before", "during")),
                       *(f"b/{index}: after" for index in range(3))])
    assert sorted(job.wait(7).lines) == sorted(muster("logs", 1).lines) == expected
    assert follower.wait().out == "before\nduring\n" and waiter.wait(7).said("a/3")
    assert steps_of(muster) == {"a": {"done": "0-2", "failed": "3"}, "b": {"done": "0-2", "skipped": "3"}}


def test_commands_in_the_gap_wait(muster: Muster, instance: Instance) -> None:
    instance.start()
    doomed = instance.submit("steps: {a: {run: hold}}")
    flow = instance.file("steps: {a: {run: 'echo $MUSTER_JOB >> ran'}}")
    with instance.gap():
        commands = [muster.start(*words) for words in (
            ("submit", flow), ("run", flow), ("exec", "-n", 1, "true"), ("status",), ("nodes",),
            ("logs", doomed), ("cancel", doomed), ("config", "get"))]
        wait_until(lambda: all(map(has_socket, commands)), "all have called")
    for command in commands:
        command.wait()
    muster("stop", "--wait")
    assert instance.jobs() == [(1, "cancelled"), (2, "done"), (3, "done"), (4, "done")]
    assert list(tally(muster).values()) == [1, 1]


def has_socket(command: Running) -> bool:
    assert command.process.poll() is None, command.err()
    return any(path.is_socket() for path in Path(f"/proc/{command.pid}/fd").iterdir())


def test_a_timeout_strikes_in_the_gap(muster: Muster, instance: Instance, attach: Attach) -> None:
    job = attach("steps: {other: {run: hold}, a: {timeout: 1s, run: hold}}")
    muster.holds.wait_started("other.0.0")
    wait_until(lambda: "a.0.0" in muster.holds.started() or "failed" in steps_of(muster)["a"], "it has begun")
    with instance.gap():
        muster.holds.wait_ended("a.0.0")
    instance.wait_for(1, "a", failed="0")
    muster.holds.release_all()
    job.wait(124)
    assert muster.holds.survived() == {"other.0.0"}


def test_retries_and_their_delays_carry_on(muster: Muster, instance: Instance, attach: Attach) -> None:
    job = attach("""
        steps:
          slow: {retries: 1, retry-delay: 1h, run: 'echo slow >> ran; false'}
          quick: {retries: 2, retry-delay: 300ms, run: 'echo quick >> ran; hold try$MUSTER_ATTEMPT; false'}
        """)
    for attempt in ("try1", "try2", "try3"):
        muster.holds.wait_started(attempt)
        muster.holds.release(attempt)
        muster.holds.wait_ended(attempt)
        instance.crash()
    instance.wait_for(1, "quick", failed="0")
    instance.wait_for(1, "slow", waiting="0")
    muster("cancel", 1)
    job.wait(None)
    assert tally(muster) == {"slow": 1, "quick": 3}


def test_a_failure_in_the_gap_has_its_action(muster: Muster, instance: Instance, attach: Attach) -> None:
    job = attach("""
        steps:
          a: {count: 4, on-failure: kill-job, run: hold}
          never: {needs: a, run: echo never}
          tidy: {needs: {a: always}, run: echo tidied}
        """)
    muster.holds.wait_started("a.0.0", "a.1.0", "a.2.0", "a.3.0")
    with instance.gap():
        muster.holds.release("a.1.0", 5)
        muster.holds.wait_ended("a.1.0")
    result = job.wait(5)
    assert result.lines == ["tidy: tidied"] and result.said("kill-job")
    assert muster.holds.survived() == {"a.1.0"}


@pytest.mark.parametrize("cause, status", [("failure", 5), ("cancel", 130), ("ctrl-c", 130)])
def test_a_kill_in_progress_carries_on(muster: Muster, instance: Instance, cause: str, status: int) -> None:
    instance.start()
    job = instance.attach("""
        steps:
          trigger: {on-failure: kill-job, run: hold}
          a:
            count: 4
            max-running: 2
            grace: 1h
            run: |
              trap 'trap "" TERM; hold tidying$MUSTER_INDEX; exit 1' TERM
              hold & wait
        """)
    muster.holds.wait_started("trigger.0.0", "a.0.0", "a.1.0")
    cancel = muster.start("cancel", 1) if cause == "cancel" else None
    if cause == "failure":
        muster.holds.release("trigger.0.0", 5)
    elif cause == "ctrl-c":
        job.process.send_signal(signal.SIGINT)
    muster.holds.wait_started("tidying0", "tidying1")
    instance.crash()
    muster.holds.release_all()
    job.wait(status)
    assert not cancel or cancel.wait().status == 0
    assert steps_of(muster)["a"] == {"cancelled": "0-3"}
    assert muster.holds.survived() >= {"tidying0", "tidying1"} and "a.2.0" not in muster.holds.started()


def test_a_signal_in_the_gap_arrives(muster: Muster, instance: Instance, attach: Attach) -> None:
    job = attach("steps: {a: {count: 4, run: hold}}")
    muster.holds.wait_started("a.0.0", "a.3.0")
    with instance.gap():
        job.process.send_signal(signal.SIGINT)
    job.wait(130)
    assert job_of(muster)["state"] == "cancelled" and muster.holds.survived() == set()


def test_a_service_and_a_list_carry_on(muster: Muster, instance: Instance, attach: Attach) -> None:
    muster.write("list", "x\ny\nz\n")
    job = attach("""
        steps:
          server: {service: true, ready: 'test -e up', run: hold}
          a: {needs: server, each-line: list, max-running: 1, run: 'hold; echo $MUSTER_ITEM'}
        """)
    muster.holds.wait_started("server.0.0")
    with instance.gap():
        muster.write("up", "")
    muster.holds.wait_started("a.0.0")
    with instance.gap():
        muster.write("list", "changed\n")
        for index in range(3):
            muster.holds.release(f"a.{index}.0")
    assert job.wait().lines == ["a/0: x", "a/1: y", "a/2: z"]


def test_a_node_that_dies_in_the_gap_is_lost(muster: Muster, instance: Instance) -> None:
    instance.start(settings="node-timeout: 6s")
    job = instance.attach("""
        steps: {a: {count: 2, cores: 2, retries: 1, run: 'hold on$MUSTER_NODE_ID.$MUSTER_ATTEMPT'}}
        """)
    muster.holds.wait_started("on0.1", "on1.1")
    agent = instance.agents()[1]
    with instance.gap():
        os.kill(agent, signal.SIGKILL)
        muster.holds.wait_ended("on1.1")
    muster.holds.release_all()
    job.wait()
    assert muster.holds.survived() == {"on0.1", "on0.2"}


def test_a_submission_that_the_controller_never_read_is_made_once(muster: Muster, instance: Instance) -> None:
    instance.start()
    controller = instance.controller()
    freeze(controller)
    submit = muster.start("submit", instance.file("steps: {a: {run: echo a >> ran}}"))
    wait_until(lambda: has_socket(submit), "it has called")
    os.kill(controller, signal.SIGKILL)
    muster("wait", submit.wait().out.strip())
    assert instance.jobs() == [(1, "done")] and tally(muster) == {"a": 1}


def test_stop_does_not_wait_for_a_command_that_died_in_the_gap(muster: Muster, instance: Instance) -> None:
    instance.start()
    job = instance.attach("steps: {a: {run: hold}}")
    muster.holds.wait_started("a.0.0")
    freeze(job.pid)
    with instance.gap():
        kill_together([job.pid])
    stop = muster.start("stop", "--cancel")
    # Less than the minute for which a running job waits for its command.
    assert eventually(lambda: stop.process.poll() == 0, seconds=50)
    assert instance.jobs() == [(1, "cancelled")]


@pytest.fixture
def doom(muster: Muster, programs: Path) -> Path:
    """Once this is a link to a signal's number, each new controller dies of that signal."""
    library = programs / "doom.so"
    if not library.exists():
        subprocess.run(["cc", "-D_GNU_SOURCE", "-shared", "-fPIC", "-o", library, HERE / "programs/doom.c"],
                       check=True)
    muster.env.update(LD_PRELOAD=str(library), TEST_DOOM=str(muster.folder / "doom"))
    muster.env["ASAN_OPTIONS"] += ":verify_asan_link_order=0"
    return muster.folder / "doom"


@pytest.mark.parametrize("fault, times", [(signal.SIGSEGV, "5 times"), (signal.SIGKILL, "50 times")])
def test_a_crash_loop_ends_the_instance_and_its_jobs_can_be_resumed(
        muster: Muster, doom: Path, instance: Instance, attach: Attach, fault: signal.Signals,
        times: str) -> None:
    job = attach("""
        steps: {a: {run: echo a >> ran}, b: {needs: a, run: '[ $MUSTER_ATTEMPT != 1 ] || hold'}}
        """)
    muster.holds.wait_started("b.0.0")
    assert steps_of(muster) == {"a": {"done": "0"}, "b": {"running": "0"}}
    with instance.gap():
        doom.symlink_to(str(fault.value))
    result = job.wait(125)
    assert result.said("instance has ended", fault.name, times) and result.said("muster resume 1")
    wait_until(lambda: not muster.processes(), "all has ended")
    doom.unlink()
    assert steps_of(muster) == {"a": {"done": "0"}, "b": {"interrupted": "0"}}
    muster("resume", 1)
    assert tally(muster) == {"a": 1}
