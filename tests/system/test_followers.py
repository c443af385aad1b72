"""Steps of very short indices, whose next attempts a node is given ahead of time."""

from __future__ import annotations

from .harness import Muster
from .instances import tally
from .jobs import attempts_of, steps_of, wait_for_indices
from .waiting import wait_until

TWO_CORES = ("--node-cores", 2)


def quick(script: str, **keys: object) -> str:
    more = "".join(f"{key.replace('_', '-')}: {value}, " for key, value in keys.items())
    return f"steps: {{a: {{{more}shell: sh, run: 'echo $MUSTER_INDEX >> ran; {script}'}}}}"


def test_each_index_runs_once_with_its_own_values_and_figures(muster: Muster) -> None:
    muster.write("items", "".join(f"item{number}\n" for number in range(300)))
    result = muster.run(quick("echo $MUSTER_ITEM $MUSTER_ATTEMPT", each_line="items"), *TWO_CORES)
    assert sorted(result.lines) == sorted(f"a/{number}: item{number} 1" for number in range(300))
    assert [(each["index"], each["cause"]) for each in attempts_of(muster)] == [
        (number, "exit") for number in range(300)]


def test_no_index_waits_behind_a_slow_one_or_exceeds_max_running(muster: Muster) -> None:
    script = "case $MUSTER_INDEX in 100|200) hold;; esac"
    job = muster.start_workflow(quick(script, count=300, max_running=2), "--node-cores", 4)
    muster.holds.wait_started("a.100.0", "a.200.0")
    wait_for_indices(muster, "a", done="0-99,101-199", running="100,200", waiting="201-299")
    muster.holds.release("a.200.0")
    wait_for_indices(muster, "a", done="0-99,101-299", running="100")
    muster.holds.release("a.100.0")
    job.wait()
    assert set(tally(muster).values()) == {1}


def test_nothing_starts_after_a_failure_that_kills_the_step(muster: Muster) -> None:
    workflow = quick("test $MUSTER_INDEX != 100", count=300, max_running=1, on_failure="kill-step")
    muster.run(workflow, status=1)
    assert muster.read("ran").split() == [str(number) for number in range(101)]
    assert steps_of(muster)["a"] == {"done": "0-99", "failed": "100", "cancelled": "101-299"}


def test_a_resize_holds_for_the_indices_that_start_after_it(muster: Muster) -> None:
    script = "[ $MUSTER_CORES = 1 ] || exit 3"
    job = muster.start_workflow(quick(script, count=10**9, max_running=1, max_failures=0), *TWO_CORES)
    wait_until(lambda: len(tally(muster)) > 100, "the job is under way")
    muster("resize", "1/a", "--cores", 2)
    job.wait(3)
    assert set(tally(muster).values()) == {1}


def test_every_index_that_ran_before_a_cancellation_has_its_record(muster: Muster) -> None:
    job = muster.start_workflow(quick("true", count=10**9), *TWO_CORES)
    wait_until(lambda: len(tally(muster)) > 100, "the job is under way")
    muster("cancel", "1/a")
    job.wait(130)
    assert set(map(int, tally(muster))) <= {each["index"] for each in attempts_of(muster)}


def test_indices_are_not_skipped_when_the_last_need_ends_while_they_start(muster: Muster) -> None:
    job = muster.start_workflow("""
        defaults: {shell: sh}
        steps:
          a: {count: 400, run: '[ $MUSTER_INDEX != 0 ] || hold'}
          gate: {run: hold}
          b: {needs: {a: each, gate: success}, run: 'echo $MUSTER_INDEX >> ran'}
        """, "--node-cores", 3)
    muster.holds.wait_started("a.0.0", "gate.0.0")
    wait_for_indices(muster, "a", running="0", done="1-399")
    muster.holds.release("gate.0.0")
    wait_until(lambda: len(tally(muster)) > 50, "b is under way")
    muster.holds.release("a.0.0")
    job.wait()
    assert steps_of(muster)["b"] == {"done": "0-399"}
