"""submit, status, wait, logs and cancel, on live and ended jobs."""

from __future__ import annotations

import json
import os
import random
import signal
import stat

import pytest

from .harness import ROOMY, Muster
from .jobs import job_of, steps_of, wait_for_indices
from .processes import state_of
from .waiting import wait_until


def submit(muster: Muster, workflow: str, *arguments: object) -> str:
    """Through a command substitution, which a job that held on to the pipe would hang."""
    muster.write("flow.yaml", workflow)
    return muster.shell(f"echo $(muster submit flow.yaml {' '.join(map(str, arguments))} 2>&1 9>&1)").out


def test_a_submitted_job_outlives_its_command_and_wait_gives_its_status(muster: Muster) -> None:
    assert submit(muster, "name: sweep\nsteps: {solve: {indices: 10-19, run: hold}}", *ROOMY) == "1\n"
    waiter = muster.start("wait", 1)
    muster.holds.release("solve.13.0", 3)
    wait_for_indices(muster, "solve", running="10-12,14-19", failed="13")
    assert job_of(muster)["state"] == "running" and job_of(muster)["exit_code"] is None
    muster.holds.release_all()
    assert waiter.wait(3).said("solve/13 failed") and muster("wait", "last", status=3).said("solve/13 failed")
    job = job_of(muster, 1)
    assert [job[key] for key in ("id", "name", "state", "exit_code", "steps")] == [1, "sweep", "failed", 3, [
        {"name": "solve", "state": "failed", "indices": {"done": "10-12,14-19", "failed": "13"}}]]
    assert steps_of(muster, "1/solve/12-14") == {"solve": {"done": "12,14", "failed": "13"}}


def test_submit_is_refused_inside_an_allocation(muster: Muster) -> None:
    muster.write("flow.yaml", "steps: {a: {run: touch ran}}")
    muster.env["SLURM_JOB_ID"] = "1"
    assert muster("submit", "flow.yaml", status=125).said("SLURM_JOB_ID", "muster run")


def test_status_lists_every_job(muster: Muster) -> None:
    assert json.loads(muster("status", "--json").out) == {"jobs": []}
    assert not (muster.folder / ".muster").exists()
    muster.run("steps: {a: {run: 'true'}}")
    muster.run("steps: {a: {run: exit 4}}", status=4)
    assert [line.split()[:4] for line in muster("status").lines[1:]] == [["1", "flow", "done", "0"],
                                                                         ["2", "flow", "failed", "4"]]


@pytest.mark.parametrize("command", ["status", "logs", "cancel"])
@pytest.mark.parametrize("target, words", [("9", "no job 9"), ("x", "not a job"), ("1/slove", '"solve"'),
                                           ("1/solve/7", "none of those"), ("1/solve/a", "not a number")])
def test_a_bad_target_is_explained(muster: Muster, command: str, target: str, words: str) -> None:
    muster.run("steps: {solve: {count: 2, run: 'true'}}")
    assert muster(command, target, status=125).said(words)


def test_one_index_comes_back_byte_for_byte(muster: Muster) -> None:
    data = random.Random(3).randbytes(5_000_000) + b"x" * 300_000
    (muster.folder / "data").write_bytes(data)
    muster.run("steps: {a: {count: 2, run: 'cat data; printf unfinished >&2'}}", *ROOMY)
    stored = muster("logs", "last/a/1")
    assert (stored.out.encode(errors="surrogateescape"), stored.err) == (data, "unfinished")


def test_several_indices_are_labelled_and_come_in_order(muster: Muster) -> None:
    muster.run("""
        steps:
          a: {indices: 1-3, run: seq 200000}
          b: {tasks: 2, run: printf x}
        """, *ROOMY)
    expected = [f"a/{index}: {n}" for index in (1, 2, 3) for n in range(1, 200001)]
    assert muster("logs", "1/a/1,3").lines == expected[:200000] + expected[400000:]
    lines = muster("logs", 1).lines
    assert lines[:-2] == expected and sorted(lines[-2:]) == ["b[0]: x", "b[1]: x"]


def test_follow_shows_output_as_it_comes_and_ends_with_its_target(muster: Muster) -> None:
    submit(muster, "steps: {a: {run: echo one; hold; echo two}, b: {run: hold}}", *ROOMY)
    follower = muster.start("logs", "--follow", "1/a")
    wait_until(lambda: follower.out() == "one\n", "the first line shows")
    muster.holds.release("a.0.0")
    assert follower.wait().out == "one\ntwo\n"
    muster("cancel", 1)


def test_cancel_ends_a_job_and_returns_when_it_has(muster: Muster) -> None:
    job = muster.start_workflow("steps: {a: {count: 9, max-running: 2, run: hold}}", *ROOMY)
    muster.holds.wait_started("a.0.0", "a.1.0")
    muster("cancel", "last")
    assert muster.holds.alive() == set() and job_of(muster)["state"] == "cancelled"
    assert job.wait(130).said("was cancelled")
    assert steps_of(muster) == {"a": {"cancelled": "0-8"}}
    assert muster("cancel", 1).said("already ended")


def test_cancel_may_take_only_some_indices(muster: Muster) -> None:
    submit(muster, "steps: {a: {indices: '0-90:10', max-running: 2, retries: 1, run: hold}}", *ROOMY)
    muster.holds.wait_started("a.0.0", "a.10.0")
    muster("cancel", "1/a/10-90:20")
    muster.holds.wait_started("a.20.0")
    muster.holds.release_all()
    muster("wait", 1, status=130)
    assert steps_of(muster) == {"a": {"done": "0,20,40,60,80", "cancelled": "10,30,50,70,90"}}


def test_cancel_may_only_send_a_signal(muster: Muster) -> None:
    submit(muster, """
        steps: {a: {count: 2, run: 'trap "echo got; exit 9" USR1; hold & wait'}}
        """, *ROOMY)
    muster.holds.wait_started("a.0.0", "a.1.0")
    muster("cancel", "--signal", "usr1", "1/a/1")
    wait_for_indices(muster, "a", running="0", failed="1")
    assert muster("logs", 1).lines == ["a/1: got"]
    assert muster("cancel", "--signal", "NOPE", 1, status=125).said("not a signal")
    muster("cancel", 1)


def test_a_task_reaches_its_own_job_from_any_folder(muster: Muster) -> None:
    result = muster.run("steps: {a: {workdir: elsewhere, run: 'muster status $MUSTER_JOB'}}", "--state", "s")
    assert "a: job 1 (flow): running" in result.lines


def test_ctrl_z_stops_an_attached_jobs_tasks(muster: Muster) -> None:
    muster.write("flow.yaml", "steps: {a: {run: hold}}")
    shell = muster.spawn("bash", "-c", "set -m; muster run flow.yaml & set +m; hold shell")
    muster.holds.wait_started("a.0.0")
    (command,) = muster.named("muster")
    os.kill(command, signal.SIGTSTP)
    task = muster.holds.pid("a.0.0")
    # A shell that is stopped just as it starts a program waits for that, in state D.
    wait_until(lambda: state_of(command) == "T" and state_of(task) in "TD", "both have stopped")
    os.kill(command, signal.SIGCONT)
    muster.holds.release("a.0.0")
    muster("wait", 1)
    muster.holds.release_all()
    shell.wait()


def test_plan_draws_the_graph(muster: Muster) -> None:
    muster.write("flow.yaml", "steps: {a: {count: 3, run: x}, b-1: {needs: {a: each}, run: x}}")
    out = muster("plan", "flow.yaml", "--dot").out
    assert out.startswith("digraph") and '"a" -> "b-1" [label="each"' in out and 'label="a\\n0-2"' in out


def test_the_state_is_private_and_is_found_as_documented(muster: Muster) -> None:
    muster.env["MUSTER_STATE"] = "by-variable"
    muster.run("steps: {a: {run: 'true'}}")
    assert muster.run("steps: {a: {run: 'false'}}", "--state", "a/b", status=1).said("resume --state a/b 1")
    for folder in ("by-variable", "a/b"):
        assert stat.S_IMODE((muster.folder / folder).stat().st_mode) == 0o700
    assert job_of(muster)["state"] == "done"


def test_a_suggested_command_can_be_pasted(muster: Muster) -> None:
    result = muster.run("steps: {a: {run: test -e fixed}}", "--state", "it's $(here)", status=1)
    muster.write("fixed", "")
    assert muster.shell(result.messages[-1].partition("run the rest: ")[2]).said("job 1 (flow) done")


def test_another_users_state_is_never_used(muster: Muster) -> None:
    theirs = muster.folder / "theirs" if os.geteuid() == 0 else "/usr"
    if os.geteuid() == 0:
        os.mkdir(theirs)
        os.chown(theirs, 12345, 12345)
    assert muster.run("steps: {a: {run: 'true'}}", "--state", theirs, status=125).said("another user")
    assert muster("status", "--state", theirs, status=125).said("another user")


def test_twenty_runs_share_one_state_folder(muster: Muster) -> None:
    muster.write("flow.yaml", "steps: {a: {run: 'echo $MUSTER_JOB; hold $MUSTER_JOB'}}")
    runs = [muster.start("run", "flow.yaml") for _ in range(20)]
    muster.holds.wait_started(*map(str, range(1, 21)))
    muster.holds.release_all()
    assert sorted(int(run.wait().out[3:]) for run in runs) == list(range(1, 21))
    assert [job["state"] for job in json.loads(muster("status", "--json").out)["jobs"]] == ["done"] * 20
