"""However a job ends, no task, descendant or temporary file remains."""

from __future__ import annotations

import os
import signal

import pytest

from .harness import ROOMY, Muster, Running
from .processes import parent_of
from .waiting import wait_until

FAMILY = """
    #!/bin/bash
    hold "child-$MUSTER_RANK" &
    sh -c 'hold "grandchild-$MUSTER_RANK"; true' &
    setsid hold "session-$MUSTER_RANK" &
    (setsid hold "daemon-$MUSTER_RANK" </dev/null &>/dev/null &)
    (trap '' INT TERM HUP; hold "stubborn-$MUSTER_RANK") &
    hold "task-$MUSTER_RANK"
    """
MEMBERS = [f"{member}-{rank}" for rank in (0, 1)
           for member in ("child", "grandchild", "session", "daemon", "stubborn", "task")]


@pytest.fixture(params=["exec", "run"])
def job(request: pytest.FixtureRequest, muster: Muster) -> Running:
    """Two running tasks, each with descendants of every awkward kind."""
    muster.write("family", FAMILY, 0o755)
    if request.param == "exec":
        running = muster.start("exec", "-n", 2, "--grace", "200ms", "./family")
    else:
        running = muster.start_workflow("steps: {a: {tasks: 2, grace: 200ms, run: ./family}}", *ROOMY)
    muster.holds.wait_started(*MEMBERS)
    return running


def test_success(muster: Muster, job: Running) -> None:
    muster.holds.release("task-0")
    muster.holds.release("task-1")
    job.wait(0)
    assert muster.leftovers() == []


def test_failure(muster: Muster, job: Running) -> None:
    muster.holds.release("task-1", 3)
    job.wait(3)
    assert muster.leftovers() == []


def test_ctrl_c(muster: Muster, job: Running) -> None:
    os.killpg(job.pid, signal.SIGINT)
    job.wait(130)
    assert muster.leftovers() == []


def test_sigterm(muster: Muster, job: Running) -> None:
    job.process.terminate()
    job.wait(143)
    assert muster.leftovers() == []


def test_sigkill_of_muster(muster: Muster, job: Running) -> None:
    job.process.kill()
    wait_until(lambda: not muster.leftovers(), "nothing is left")


def test_sigkill_of_its_process_group(muster: Muster, job: Running) -> None:
    os.killpg(job.pid, signal.SIGKILL)
    wait_until(lambda: not muster.leftovers(), "nothing is left")


def test_sigkill_of_its_child(muster: Muster, job: Running) -> None:
    [child] = [pid for pid in muster.processes() if parent_of(pid) == job.pid]
    os.kill(child, signal.SIGKILL)
    assert job.wait(None).status != 0
    assert muster.leftovers() == []


def test_a_descendant_that_clears_its_environment_is_ended(muster: Muster) -> None:
    job = muster.start("exec", "-n", 1, "sh", "-c",
                       'setsid env -i PATH="$PATH" TEST_HOLDS="$TEST_HOLDS" hold hidden & hold task')
    muster.holds.wait_started("hidden", "task")
    muster.holds.release("task")
    job.wait()
    alive = muster.holds.alive()
    muster.holds.release_all()
    assert alive == set()


def test_an_indexs_descendants_end_with_it_and_others_are_spared(muster: Muster) -> None:
    job = muster.start_workflow("""
        steps:
          a:
            count: 2
            run: hold "child-$MUSTER_INDEX" & setsid hold "session-$MUSTER_INDEX" & hold
        """, *ROOMY)
    muster.holds.wait_started("a.0.0", "child-0", "session-0", "a.1.0", "child-1", "session-1")
    muster.holds.release("a.0.0")
    muster.holds.wait_ended("child-0", "session-0")
    assert muster.holds.alive() == {"a.1.0", "child-1", "session-1"}
    muster.holds.release_all()
    job.wait()


def test_launches_side_by_side_share_a_tmpdir(muster: Muster) -> None:
    jobs = [muster.start("exec", "-n", 2, "sh", "-c", f"hold {number}-$MUSTER_RANK") for number in range(5)]
    muster.holds.wait_started(*(f"{number}-{rank}" for number in range(5) for rank in (0, 1)))
    muster.holds.release_all()
    assert [job.wait(None).status for job in jobs] == [0] * 5
    assert muster.leftovers() == []


def test_the_leftover_check_sees_shared_memory(muster: Muster) -> None:
    if not muster.scratch.watches_shared_memory:
        pytest.skip("only root can check /dev/shm for leftovers")
    muster.shell("mkdir /dev/shm/muster-planted")
    assert muster.leftovers() == ["file /dev/shm/muster-planted"]
    muster.shell("rmdir /dev/shm/muster-planted")
