"""Tasks are bound to cores of their own. Launches are confined to two, so all machines agree."""

from __future__ import annotations

import os
from pathlib import Path

import pytest

from .harness import Muster, Result, Running
from .placing import parse_cpus

Cpus = frozenset


def reported(result: Result) -> list[Cpus]:
    """What bin/cpus printed in each task."""
    return [parse_cpus(line.split()[-1]) for line in result.lines]


def confined(muster: Muster, cpus: Cpus, *arguments: object) -> Running:
    return muster.spawn("taskset", "-c", ",".join(map(str, cpus)), "muster", *arguments)


@pytest.fixture
def cores(muster: Muster) -> list[Cpus]:
    """The CPUs of two cores."""
    allowed = os.sched_getaffinity(0)
    lists = (Path(f"/sys/devices/system/cpu/cpu{cpu}/topology/thread_siblings_list") for cpu in allowed)
    found = sorted({parse_cpus(path.read_text()) & allowed for path in lists}, key=min)
    if len(found) < 2 or muster.plan("steps: {a: {count: 2, run: cpus}}")["a"]["at_once"] < 2:
        pytest.skip("this machine offers fewer than two cores")
    return found[:2]


@pytest.fixture
def both(cores: list[Cpus]) -> Cpus:
    return cores[0] | cores[1]


def test_concurrent_indices_get_disjoint_cores(muster: Muster, cores: list[Cpus], both: Cpus) -> None:
    muster.write("flow.yaml", "steps: {a: {count: 3, run: hold}}")
    job = confined(muster, both, "run", "flow.yaml")

    def binding(name: str) -> Cpus:
        muster.holds.wait_started(name)
        return Cpus(os.sched_getaffinity(muster.holds.pid(name)))

    first, second = binding("a.0.0"), binding("a.1.0")
    assert {first, second} == set(cores)
    assert muster.holds.started() == {"a.0.0", "a.1.0"}
    muster.holds.release("a.1.0")
    assert binding("a.2.0") == second
    muster.holds.release_all()
    job.wait()


def test_an_indexs_tasks_get_a_core_each(muster: Muster, cores: list[Cpus], both: Cpus) -> None:
    muster.write("flow.yaml", "steps: {a: {tasks: 2, run: cpus}}")
    assert set(reported(confined(muster, both, "run", "flow.yaml").wait())) == set(cores)


def test_a_task_gets_all_the_cores_that_it_reserved(muster: Muster, both: Cpus) -> None:
    muster.write("flow.yaml", "steps: {a: {cores: 2, run: cpus}}")
    assert reported(confined(muster, both, "run", "flow.yaml").wait()) == [both]


def test_exec_gives_equal_shares(muster: Muster, cores: list[Cpus], both: Cpus) -> None:
    assert set(reported(confined(muster, both, "exec", "-n", 2, "cpus").wait())) == set(cores)
    assert reported(confined(muster, both, "exec", "-n", 1, "cpus").wait()) == [both]


def test_exec_without_a_count_fills_the_slots(muster: Muster, cores: list[Cpus], both: Cpus) -> None:
    assert sorted(reported(confined(muster, both, "exec", "cpus").wait()), key=min) == cores


def test_exec_leaves_too_many_tasks_unbound(muster: Muster, both: Cpus) -> None:
    assert reported(confined(muster, both, "exec", "-n", 3, "cpus").wait()) == [both] * 3


def test_offering_more_cores_than_exist_unbinds(muster: Muster, both: Cpus) -> None:
    muster.write("flow.yaml", "steps: {a: {count: 3, run: cpus}}")
    assert reported(confined(muster, both, "run", "flow.yaml", "--node-cores", 3).wait()) == [both] * 3
    assert reported(confined(muster, both, "exec", "-n", 2, "--node-cores", 3, "cpus").wait()) == [both] * 2


def test_offering_fewer_cores_uses_only_those(muster: Muster, cores: list[Cpus], both: Cpus) -> None:
    muster.write("flow.yaml", "steps: {a: {count: 4, run: cpus}}")
    [used] = set(reported(confined(muster, both, "run", "flow.yaml", "--node-cores", 1).wait()))
    assert used in cores


def test_tasks_stay_inside_the_callers_cpus(muster: Muster, cores: list[Cpus]) -> None:
    muster.write("flow.yaml", "steps: {a: {count: 2, run: cpus}}")
    assert reported(confined(muster, cores[1], "run", "flow.yaml").wait()) == [cores[1]] * 2
    assert reported(confined(muster, cores[1], "exec", "cpus").wait()) == [cores[1]]
