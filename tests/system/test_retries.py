"""Retries, exit codes and max-failures."""

from __future__ import annotations

import pytest

from .harness import ROOMY, Muster
from .jobs import steps_of, wait_for_indices, why
from .waiting import wait_until


def test_only_the_index_that_always_fails_is_retried_and_resumed(muster: Muster) -> None:
    result = muster.run("""
        steps:
          solve:
            indices: 10-19
            retries: 2
            run: echo "try $MUSTER_ATTEMPT"; [ "$MUSTER_INDEX" != 11 -o -e fixed ] || exit 3
        """, status=3)
    assert result.said("solve/11 failed", "attempt 3 of 3") and result.said("muster logs 1/solve/11")
    assert steps_of(muster) == {"solve": {"done": "10,12-19", "failed": "11"}}
    for attempt in (1, 2, 3):
        assert muster("logs", "1/solve/11", "--attempt", attempt).out == f"try {attempt}\n"
    assert muster("resume", 1, status=3).lines == [f"solve/11: try {attempt}" for attempt in (4, 5, 6)]
    muster.write("fixed", "")
    assert muster("resume", 1).lines == ["solve/11: try 7"]
    assert muster("logs", "1/solve/11").out == "try 7\n"


@pytest.mark.parametrize("action", ["ignore", "kill-job"])
def test_a_failure_with_retries_left_ends_only_its_attempt(muster: Muster, action: str) -> None:
    job = muster.start_workflow(f"""
        steps:
          a: {{count: 2, tasks: 2, retries: 1, on-failure: {action},
               run: 'exec hold $MUSTER_INDEX.$MUSTER_RANK.$MUSTER_ATTEMPT'}}
        """, *ROOMY)
    muster.holds.wait_started("0.0.1", "0.1.1", "1.0.1", "1.1.1")
    muster.holds.release("0.0.1", 3)
    muster.holds.wait_started("0.0.2", "0.1.2")
    muster.holds.release_all()
    job.wait()
    assert muster.holds.started() - muster.holds.survived() == {"0.1.1"}


def test_a_retry_waits_out_its_delay_and_holds_nothing_meanwhile(muster: Muster) -> None:
    job = muster.start_workflow("""
        steps: {a: {count: 2, retries: 1, retry-delay: 1h, run: 'touch ran; exit $((1 - MUSTER_INDEX))'}}
        """, "--node-cores", 1)
    wait_until((muster.folder / "ran").exists, "the job has started")
    wait_for_indices(muster, "a", waiting="0", done="1")
    assert "retry-delay" in why(muster, "a")
    muster("cancel", "last")
    job.wait(130)


def test_a_retry_comes_after_its_delay(muster: Muster) -> None:
    first, second = muster.run("""
        steps:
          a:
            retries: 1
            retry-delay: 300ms
            run: cut -d " " -f 1 /proc/uptime; [ "$MUSTER_ATTEMPT" = 2 ]
        """).lines
    assert float(second[3:]) - float(first[3:]) >= 0.28


def test_exit_codes_may_mean_success_or_no_retry(muster: Muster) -> None:
    result = muster.run("""
        steps:
          a:
            indices: 3,64,90
            retries: 1
            max-running: 1
            exit-codes: {3: success, 64-78: no-retry}
            run: echo "$MUSTER_ATTEMPT"; exit "$MUSTER_INDEX"
        """, status=64)
    assert result.lines == ["a/3: 1", "a/64: 1", "a/90: 1", "a/90: 2"]
    assert steps_of(muster) == {"a": {"done": "3", "failed": "64,90"}}


@pytest.mark.parametrize("limit, failed, cancelled", [("0", "0", "1-9"), ("2", "0-2", "3-9"),
                                                      ("35%", "0-3", "4-9")])
def test_one_more_than_max_failures_kills_the_step(muster: Muster, limit: str, failed: str,
                                                   cancelled: str) -> None:
    workflow = f"steps: {{a: {{count: 10, max-running: 1, max-failures: {limit}, run: exit 3}}}}"
    assert muster.run(workflow, status=3).said("max-failures")
    assert steps_of(muster) == {"a": {"failed": failed, "cancelled": cancelled}}
