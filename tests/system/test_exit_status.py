"""Exit statuses, timeouts and the grace period."""

from __future__ import annotations

import json
import os
import signal
from typing import Callable

import pytest

from .harness import Muster, Running
from .waiting import wait_until

Launch = Callable[..., Running]


@pytest.fixture(params=["exec", "run"])
def launch(request: pytest.FixtureRequest, muster: Muster) -> Launch:
    """Repeats the test with each command. Keywords are `exec`'s options and a step's keys alike."""
    def start(*argv: str, **settings: str) -> Running:
        if request.param == "run":
            return muster.start_workflow(json.dumps({"steps": {"a": {"run": argv, **settings}}}))
        options = [word for name, value in settings.items() for word in (f"--{name}", value)]
        return muster.start("exec", "-n", 1, *options, *argv)
    return start


@pytest.mark.parametrize("code", [0, 1, 3, 125, 255])
def test_a_tasks_code_is_passed_on(launch: Launch, code: int) -> None:
    assert launch("sh", "-c", f"exit {code}").wait(None).status == code


@pytest.mark.parametrize("name", ["SEGV", "KILL", "TERM", "PIPE"])
def test_a_signalled_task_gives_128_plus_the_signal(launch: Launch, name: str) -> None:
    result = launch("sh", "-c", f"kill -{name} $$").wait(128 + signal.Signals[f"SIG{name}"])
    assert result.said(f"SIG{name}")


@pytest.mark.parametrize("program", ["no-such-program", "./no-such-program"])
def test_a_missing_program_gives_127(launch: Launch, program: str) -> None:
    assert launch(program).wait(127).said(program)


@pytest.mark.parametrize("program", ["./data", "./folder"])
def test_a_program_that_cannot_run_gives_126(muster: Muster, launch: Launch, program: str) -> None:
    muster.write("data", "text")
    (muster.folder / "folder").mkdir()
    assert launch(program).wait(126).said(program)


def test_a_missing_program_is_reported_once(muster: Muster) -> None:
    result = muster("exec", "-n", 8, "no-such-program", status=127)
    assert sum("no-such-program" in line for line in result.err.splitlines()) == 1


def test_a_timeout_gives_124(launch: Launch) -> None:
    assert launch("sleep", "1000", timeout="100ms").wait(124).said("time")


def test_a_distant_timeout_delays_nothing(launch: Launch) -> None:
    assert launch("true", timeout="1h", grace="1h").wait(None).status == 0


def test_a_timeout_is_for_each_index(muster: Muster) -> None:
    result = muster.run("""
        steps:
          a: {count: 2, max-running: 1, timeout: 2s, run: '((MUSTER_INDEX == 1)) || sleep 1000; echo ran'}
        """, status=124)
    assert result.lines == ["a/1: ran"]


@pytest.mark.parametrize("send", [os.kill, os.killpg], ids=["process", "group"])
@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP], ids=lambda it: it.name)
def test_a_signal_to_muster_gives_128_plus_the_signal(muster: Muster, launch: Launch, ending: int,
                                                      send: Callable[[int, int], None]) -> None:
    job = launch("hold", "task")
    muster.holds.wait_started("task")
    send(job.pid, ending)
    # A shell reports a command that ends by raising the signal in the same way.
    assert job.wait(None).status in (128 + ending, -ending)


def test_a_cancelled_job_starts_nothing_more(muster: Muster) -> None:
    job = muster.start_workflow("""
        steps:
          a: {count: 5, max-running: 1, run: hold}
          b: {needs: [a], run: hold}
        """)
    muster.holds.wait_started("a.0.0")
    job.process.send_signal(signal.SIGINT)
    job.wait(130)
    assert muster.holds.started() == {"a.0.0"}


def test_a_task_may_use_the_grace_period_to_save_its_work(muster: Muster, launch: Launch) -> None:
    job = launch("bash", "-c", "trap 'hold saving; echo saved; exit' TERM; hold working & wait", grace="1h")
    muster.holds.wait_started("working")
    job.process.terminate()
    muster.holds.wait_started("saving")
    muster.holds.release("saving")
    assert job.wait(143).out.endswith("saved\n")


def test_a_task_that_ignores_sigterm_is_killed_after_the_grace_period(muster: Muster, launch: Launch) -> None:
    job = launch("sh", "-c", "trap '' TERM; hold stubborn", grace="100ms")
    muster.holds.wait_started("stubborn")
    job.process.terminate()
    job.wait(143)
    assert muster.holds.alive() == set()


def test_the_status_is_never_that_of_a_task_that_muster_killed(muster: Muster) -> None:
    script = 'trap "echo stopping; exit 9" TERM; hold "$MUSTER_RANK" & wait $!'
    job = muster.start("exec", "-n", 2, "bash", "-c", script)
    muster.holds.wait_started("0", "1")
    muster.holds.release("1", 3)
    wait_until(lambda: "stopping" in job.out(), "rank 0 is told to stop")
    assert job.wait(3).said("rank 1", "status 3")


def test_a_program_that_vanishes_between_two_indices_gives_127(muster: Muster) -> None:
    muster.write("app", "#!/bin/sh\nrm app\n", 0o755)
    result = muster.run("steps: {a: {count: 2, max-running: 1, run: [./app]}}", status=127)
    assert result.said("a/1 failed", '"./app" was not found')
