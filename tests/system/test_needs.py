"""Every kind of need, and services."""

from __future__ import annotations

import signal

import pytest

from .harness import ROOMY, Muster, Running
from .jobs import job_of, states_of, steps_of, wait_for_indices, why


def test_each_starts_an_index_as_soon_as_its_own_has_succeeded(muster: Muster) -> None:
    job = muster.start_workflow("""
        steps:
          solve: {indices: 10-12, run: hold}
          plot: {needs: {solve: each}, run: hold}
          send: {needs: {plot: each}, run: "true"}
        """, *ROOMY)
    muster.holds.wait_started("solve.10.0", "solve.11.0", "solve.12.0")
    muster.holds.release("solve.12.0")
    muster.holds.release("solve.11.0", 3)
    wait_for_indices(muster, "plot", waiting="10", skipped="11", running="12")
    assert "solve" in why(muster, "plot")
    muster.holds.release_all()
    job.wait(3)
    assert steps_of(muster)["send"] == {"done": "10,12", "skipped": "11"}


HANDLERS = """
    steps:
      work: {run: hold, on-failure: kill-job}
      beside: {run: hold}
      next: {needs: [work], run: echo ran}
      rescue: {needs: {work: failure}, run: echo ran}
      tidy: {needs: {beside: always}, run: echo ran}
    """


@pytest.mark.parametrize("ending, status, ran", [
    ("success", 0, ["next", "tidy"]),
    ("failure", 3, ["rescue", "tidy"]),
    (signal.SIGINT, 130, ["tidy"]),
    (signal.SIGTERM, 143, []),
])
def test_which_handlers_run(muster: Muster, ending: object, status: int, ran: list[str]) -> None:
    job = muster.start_workflow(HANDLERS, *ROOMY)
    muster.holds.wait_started("work.0.0", "beside.0.0")
    if isinstance(ending, signal.Signals):
        job.process.send_signal(ending)
    elif ending == "failure":
        muster.holds.release("work.0.0", 3)
    else:
        muster.holds.release_all()
    assert sorted(job.wait(status).lines) == [f"{step}: ran" for step in ran]


SERVED = """
    steps:
      first: {run: hold}
      db:
        service: true
        run: echo "$MUSTER_PORT" > "port$MUSTER_ATTEMPT"; hold "db$MUSTER_ATTEMPT"
        ready: test -e "up$MUSTER_ATTEMPT"
        %s
      use:
        needs: [first, db]
        count: 2
        max-running: 1
        run: echo "$MUSTER_SERVICE_DB_ADDRESS:$MUSTER_SERVICE_DB_PORT"; hold
    """


def start_served(muster: Muster, keys: str = "") -> Running:
    job = muster.start_workflow(SERVED % keys, *ROOMY)
    muster.holds.wait_started("first.0.0")
    assert states_of(muster)["db"] == "waiting"
    muster.holds.release("first.0.0")
    muster.holds.wait_started("db1")
    return job


def test_a_service_lives_from_its_first_users_turn_to_its_last_ones_end(muster: Muster) -> None:
    job = start_served(muster)
    assert why(muster, "use") == "needs db to be ready"
    muster.write("up1", "")
    muster.holds.release("use.0.0")
    muster.holds.release("use.1.0")
    assert job.wait().lines == [f"use/{n}: 127.0.0.1:{int(muster.read('port1'))}" for n in range(2)]
    assert "db1" not in muster.holds.survived()
    assert set(states_of(muster).values()) == {"done"}


def test_a_services_failure_cancels_its_users_and_resuming_starts_it_again(muster: Muster) -> None:
    job = start_served(muster)
    muster.write("up1", "")
    muster.holds.release("use.0.0")
    muster.holds.wait_started("use.1.0")
    muster.holds.release("db1", 5)
    assert job.wait(5).said("db failed")
    assert steps_of(muster)["use"] == {"done": "0", "cancelled": "1"}
    muster.write("up2", "")
    (muster.holds.folder / "use.1.0.pid").unlink()
    muster.holds.release("use.1.0")
    assert muster("resume", 1, *ROOMY).lines == [f"use/1: 127.0.0.1:{int(muster.read('port2'))}"]


def test_a_retried_service_keeps_its_port_and_holds_new_users_back(muster: Muster) -> None:
    job = start_served(muster, "retries: 1")
    muster.write("up1", "")
    muster.holds.wait_started("use.0.0")
    muster.holds.release("db1", 5)
    muster.holds.wait_started("db2")
    muster.holds.release("use.0.0")
    wait_for_indices(muster, "use", done="0", waiting="1")
    muster.write("up2", "")
    muster.holds.release("use.1.0")
    job.wait()
    assert muster.read("port1") == muster.read("port2")


@pytest.mark.parametrize("keys, status, words", [
    ("run: sleep 1000, ready: sleep 1000, ready-timeout: 200ms", 124, "had not succeeded after 200ms"),
    ("run: 'true', ready: 'false'", 1, "before the service was ready"),
])
def test_a_service_that_never_gets_ready_fails(muster: Muster, keys: str, status: int, words: str) -> None:
    workflow = f"steps: {{db: {{service: true, {keys}}}, use: {{needs: db, run: touch ran}}}}"
    assert muster.run(workflow, *ROOMY, status=status).said("db failed", words)
    assert not (muster.folder / "ran").exists()


def test_a_service_that_leaves_no_room_is_refused(muster: Muster) -> None:
    result = muster.run("""
        steps:
          other: {run: touch ran}
          db: {service: true, cores: 3, run: touch ran}
          use: {needs: db, tasks: 2, run: touch ran}
        """, "--node-cores", 4, status=125)
    assert result.said('"use"', '"db"', "no room", "5 cores")
    assert not (muster.folder / "ran").exists() and not (muster.folder / ".muster").exists()


def test_services_that_do_not_fit_together_take_turns(muster: Muster) -> None:
    muster.run("""
        steps:
          one: {service: true, run: sleep 1000}
          two: {service: true, run: sleep 1000}
          a: {needs: one, run: "true"}
          b: {needs: two, run: "true"}
        """, "--node-cores", 2)
    assert job_of(muster)["state"] == "done"


@pytest.mark.parametrize("needs, words", [("[early]", "leaves it no room"), ("[gate]", "services hold")])
def test_work_that_a_service_shuts_out_never_hangs(muster: Muster, needs: str, words: str) -> None:
    """Only in the first is that certain beforehand."""
    result = muster.run(f"""
        steps:
          db: {{service: true, run: touch up; sleep 1000}}
          early: {{needs: db, run: "true"}}
          gate: {{run: 'until [ -e up ]; do sleep 0.01; done'}}
          wide: {{needs: {needs}, tasks: 2, run: "true"}}
          late: {{needs: [db, wide], run: "true"}}
        """, "--node-cores", 2, status=125)
    assert result.said("wide", words)


def test_a_handler_keeps_its_service_after_kill_job(muster: Muster) -> None:
    result = muster.run("""
        steps:
          a: {run: exit 3, on-failure: kill-job}
          db: {service: true, run: sleep 1000}
          report: {needs: {a: always, db: ready}, run: echo ran}
        """, *ROOMY, status=3)
    assert result.lines == ["report: ran"]


def test_a_world_has_a_leader_and_a_free_port(muster: Muster) -> None:
    lines = muster.run("""
        steps: {a: {count: 2, tasks: 2, run: 'echo $MUSTER_LEADER_ADDRESS $MUSTER_PORT'}}
        """, *ROOMY).lines
    told = {line.split(": ")[0]: line.split(": ")[1] for line in lines}
    assert told["a/0[0]"] == told["a/0[1]"] != told["a/1[0]"] == told["a/1[1]"]
    assert told["a/0[0]"].startswith("127.0.0.1 ")
