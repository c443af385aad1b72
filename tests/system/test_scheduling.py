"""Which indices run, in what order, and how many at once."""

from __future__ import annotations

import signal

import pytest

from .harness import ROOMY, Muster

LARGEST = 2**63 - 1


def indices_run(muster: Muster, keys: str, *arguments: object) -> list[int]:
    result = muster.run(f"steps: {{a: {{run: printenv MUSTER_INDEX, {keys}}}}}", *arguments)
    return sorted(int(line.split()[-1]) for line in result.lines)


@pytest.mark.parametrize("keys, expected", [
    ("", [0]),
    ("indices: 5", [5]),
    ("indices: 10-19", list(range(10, 20))),
    ("indices: '7,3,20-30:5'", [3, 7, 20, 25, 30]),
    ("indices: [9, 1-2, '4,6']", [1, 2, 4, 6, 9]),
    (f"indices: {LARGEST - 1}-{LARGEST}", [LARGEST - 1, LARGEST]),
    ("count: 3", [0, 1, 2]),
    ("count: 3, start: 10", [10, 11, 12]),
    ("count: 500", list(range(500))),
], ids=lambda value: value if isinstance(value, str) else "")
def test_each_index_runs_once(muster: Muster, keys: str, expected: list[int]) -> None:
    assert indices_run(muster, keys) == expected


@pytest.mark.parametrize("keys", ["indices: 10-19", "count: 20"])
def test_the_indices_option_replaces_a_steps_set(muster: Muster, keys: str) -> None:
    assert indices_run(muster, keys, "--indices", "a=12,17-18") == [12, 17, 18]


def test_a_vast_count_starts_at_once(muster: Muster) -> None:
    job = muster.start_workflow("steps: {a: {count: 1000000000000000, max-running: 1, run: hold}}")
    muster.holds.wait_started("a.0.0")
    job.process.send_signal(signal.SIGINT)
    job.wait(130)


@pytest.mark.parametrize("keys, node_cores, at_once", [
    ("max-running: 1", 16, 1),
    ("max-running: 3", 16, 3),
    ("", 3, 3),
    ("cores: 2", 5, 2),
    ("tasks: 2", 5, 2),
    ("tasks: 2, cores: 2", 12, 3),
])
def test_as_many_run_at_once_as_fit(muster: Muster, keys: str, node_cores: int, at_once: int) -> None:
    workflow = f"steps: {{a: {{count: 5, run: '((MUSTER_RANK)) || hold $MUSTER_INDEX', {keys}}}}}"
    assert muster.plan(workflow, "--node-cores", node_cores)["a"]["at_once"] == at_once
    job = muster.start_workflow(workflow, "--node-cores", node_cores)
    for index in range(5):
        expected = {str(running) for running in range(index, min(index + at_once, 5))}
        muster.holds.wait_started(*expected)
        assert muster.holds.alive() == expected
        muster.holds.release(str(index))
        muster.holds.wait_ended(str(index))
    job.wait()


@pytest.mark.parametrize("needs", ["[left, right]", "{left: success, right: success}"])
def test_a_step_waits_for_every_index_of_all_that_it_needs(muster: Muster, needs: str) -> None:
    job = muster.start_workflow(f"""
        steps:
          last: {{needs: {needs}, run: hold}}
          left: {{needs: [first], count: 2, run: hold}}
          right: {{needs: [first], run: hold}}
          first: {{run: hold}}
        """, *ROOMY)
    remaining = [["first.0.0"], ["left.0.0", "right.0.0", "left.1.0"], ["last.0.0"]]
    for wave in remaining:
        muster.holds.wait_started(*wave)
        while wave:
            assert muster.holds.alive() == set(wave)
            name = wave.pop(0)
            muster.holds.release(name)
            muster.holds.wait_ended(name)
    job.wait()


def test_a_long_chain_runs_in_order(muster: Muster) -> None:
    links = [f"  s{number}: {{needs: [s{number - 1}], run: [echo, x]}}" for number in range(200, 0, -1)]
    result = muster.run("\n".join(["steps:", *links, "  s0: {run: [echo, x]}"]))
    assert result.lines == [f"s{number}: x" for number in range(201)]


@pytest.mark.parametrize("keys", ["tasks: 5", "cores: 5", "tasks: 2, cores: 3"])
def test_a_step_that_can_never_fit_is_refused_before_anything_runs(muster: Muster, keys: str) -> None:
    result = muster.run(f"""
        steps:
          first: {{run: touch ran}}
          wide: {{needs: [first], run: "true", {keys}}}
        """, "--node-cores", 4, status=125)
    assert "wide" in result.err and "cores" in result.err
    assert not (muster.folder / "ran").exists()
