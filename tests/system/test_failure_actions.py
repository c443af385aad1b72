"""Which processes each failure action kills, where the action comes from, and what Muster says."""

from __future__ import annotations

import os
import signal
import socket

import pytest

from .harness import ROOMY, Muster, Result

WORKFLOW = """
    steps:
      solve:
        indices: 0-2
        tasks: 2
        max-running: 2
        run: hold
        on-failure: {action}
      other:
        run: hold
      later:
        needs: [other]
        run: hold
    """

FAILING = "solve.0.0"
RUNNING = {FAILING, "solve.0.1", "solve.1.0", "solve.1.1", "other.0.0"}

# The last two columns each have tasks that are running, and tasks that are waiting, at the failure.
COLUMNS = {
    "other-tasks": {"solve.0.1"},
    "other-indices": {"solve.1.0", "solve.1.1", "solve.2.0", "solve.2.1"},
    "other-steps": {"other.0.0", "later.0.0"},
}
GO_ON = {
    "ignore": {"other-tasks", "other-indices", "other-steps"},
    "kill-index": {"other-indices", "other-steps"},
    "kill-step": {"other-steps"},
    "kill-job": set(),
}


def spared_by(action: str) -> set[str]:
    return {task for column in GO_ON[action] for task in COLUMNS[column]}


def fail_one_task(muster: Muster, action: str, by_signal: bool = False) -> Result:
    """Fails a task while the others are held, and releases them only once the action has had its effect."""
    job = muster.start_workflow(WORKFLOW.format(action=action), *ROOMY)
    muster.holds.wait_started(*RUNNING)
    if by_signal:
        os.kill(muster.holds.pid(FAILING), signal.SIGKILL)
    else:
        muster.holds.release(FAILING, 3)
    muster.holds.wait_ended(*RUNNING - spared_by(action))
    muster.holds.release_all()
    return job.wait(137 if by_signal else 3)


@pytest.mark.parametrize("column", COLUMNS)
@pytest.mark.parametrize("action", GO_ON)
def test_cell(muster: Muster, action: str, column: str) -> None:
    fail_one_task(muster, action)
    tasks = COLUMNS[column]
    if column in GO_ON[action]:
        assert muster.holds.survived() & tasks == tasks
    else:
        assert muster.holds.survived() & tasks == set()
        assert muster.holds.started() & tasks == tasks & RUNNING


@pytest.mark.parametrize("action", GO_ON)
def test_a_signal_sets_off_the_action(muster: Muster, action: str) -> None:
    fail_one_task(muster, action, by_signal=True)
    assert muster.holds.survived() == spared_by(action)


def test_a_timeout_sets_off_the_action(muster: Muster) -> None:
    muster.run("""
        steps:
          slow: {run: sleep 1000, timeout: 100ms, on-failure: kill-job}
          other: {run: hold}
        """, *ROOMY, status=124)
    assert muster.holds.survived() == set()


def test_the_last_message_names_the_failure_the_action_and_its_origin(muster: Muster) -> None:
    failure, action = fail_one_task(muster, "kill-step").messages[-3:-1]
    for words in ("solve/0 failed", "rank 0", socket.gethostname().split(".")[0], "status 3"):
        assert words in failure
    for words in ("kill-step", "flow.yaml:7", "1 running", "1 waiting"):
        assert words in action


def test_the_first_failure_is_the_one_reported(muster: Muster) -> None:
    job = muster.start_workflow("steps: {solve: {indices: 1-2, tasks: 2, run: hold}}", *ROOMY)
    muster.holds.wait_started("solve.1.0", "solve.1.1", "solve.2.0", "solve.2.1")
    muster.holds.release("solve.2.1", 7)
    muster.holds.wait_ended("solve.2.0")
    muster.holds.release("solve.1.0", 9)
    failure = job.wait(7).messages[-3]
    assert "solve/2 failed" in failure and "rank 1" in failure


@pytest.mark.parametrize("action", GO_ON)
def test_what_needs_a_failed_step_is_skipped(muster: Muster, action: str) -> None:
    result = muster.run("""
        steps:
          first: {count: 2, run: 'exit "$MUSTER_INDEX"'}
          second: {needs: [first], run: echo ran}
          third: {needs: [second], run: echo ran}
        """, "--on-failure", action, status=1)
    assert result.out == ""


@pytest.mark.parametrize("options, survivors", [
    ([], {"0"}),
    (["--on-failure", "kill-index"], {"0"}),
    (["--on-failure", "ignore"], {"0", "1"}),
])
def test_exec_follows_its_action(muster: Muster, options: list[str], survivors: set[str]) -> None:
    job = muster.start("exec", "-n", 2, *options, "sh", "-c", 'exec hold "$MUSTER_RANK"')
    muster.holds.wait_started("0", "1")
    muster.holds.release("0", 3)
    muster.holds.wait_ended(*{"0", "1"} - (survivors - {"0"}))
    muster.holds.release_all()
    assert job.wait(3).said("rank 0", "status 3")
    assert muster.holds.survived() == survivors


def test_a_task_that_exits_0_kills_nothing(muster: Muster) -> None:
    job = muster.start_workflow("steps: {a: {tasks: 2, run: hold, grace: 0, on-failure: kill-job}}", *ROOMY)
    muster.holds.wait_started("a.0.0", "a.0.1")
    muster.holds.release("a.0.0")
    muster.holds.wait_ended("a.0.0")
    muster.holds.release("a.0.1")
    job.wait()
    assert muster.holds.survived() == {"a.0.0", "a.0.1"}


@pytest.mark.parametrize("defaults, step, options, action, origin", [
    ("", "", [], "kill-index", "the default"),
    ("on-failure: ignore", "", [], "ignore", "flow.yaml:1"),
    ("on-failure: ignore", "on-failure: kill-step", [], "kill-step", "flow.yaml:5"),
    ("on-failure: ignore", "on-failure: kill-step", ["kill-job"], "kill-job", "--on-failure"),
    ("", "on-failure: kill-step", ["solve=ignore"], "ignore", "--on-failure"),
    ("", "on-failure: kill-step", ["other=ignore"], "kill-step", "flow.yaml:5"),
    ("", "", ["solve=kill-step", "kill-job"], "kill-step", "--on-failure"),
    ("", "", ["kill-job", "solve=kill-step"], "kill-step", "--on-failure"),
])
def test_precedence(muster: Muster, defaults: str, step: str, options: list[str], action: str,
                    origin: str) -> None:
    workflow = f"""
        defaults: {{{defaults}}}
        steps:
          solve:
            run: exit 3
            {step}
          other: {{run: "true"}}
        """
    arguments = [word for option in options for word in ("--on-failure", option)]
    planned = muster.plan(workflow, *arguments)["solve"]
    assert (planned["on_failure"], planned["on_failure_origin"]) == (action, origin)
    assert muster.run(workflow, *arguments, status=3).said(action, origin)
