"""The kernel's masks against the plans, over the whole machine. These run only with eight cores or more."""

from __future__ import annotations

import json
import os
import shlex

import pytest

from .harness import Muster
from .instances import Instance
from .placing import parse_cpus


@pytest.fixture
def cores(muster: Muster) -> int:
    count = len(json.loads(muster("exec", "--dry-run", "--json", "app").out)["tasks"])
    if count < 8:
        pytest.skip("this machine offers fewer than eight cores")
    return count


def assert_disjoint(masks: list[frozenset]) -> None:
    assert sum(map(len, masks)) == len(frozenset().union(*masks))


@pytest.mark.parametrize("line", [
    "", "-n 1", "-n 3", "-n 5", "-n 4 --bind-to core", "-n 2 --cpus-per-task 3", "-n 4 --map-by numa",
    "--map-by ppr:2:package:PE=2", "--use-hwthread-cpus", "-n 3 --map-by l3cache --rank-by fill",
    "-n 2 --cpu-list 1,3,5,7", "-n 3 --map-by slot:PE-LIST=6,2,4:ORDERED"])
def test_a_launch_is_bound_as_planned(muster: Muster, cores: int, line: str) -> None:
    planned = json.loads(muster("exec", "--dry-run", "--json", *shlex.split(line), "cpus").out)["tasks"]
    seen = dict(text.split(": ") for text in muster("exec", "-l", *shlex.split(line), "cpus").lines)
    assert seen == {str(task["rank"]): task["cpus"] for task in planned}
    assert_disjoint([parse_cpus(cpus) for cpus in seen.values()])


def test_mixed_work_keeps_apart_as_it_is_resized(muster: Muster, instance: Instance, cores: int) -> None:
    instance.start("--node-cores", 8)
    instance.submit("""
        steps:
          wide: {cores: 3, run: hold}
          world: {tasks: 3, run: hold}
          small: {count: 2, run: hold}
        """)
    names = ["wide.0.0", "world.0.0", "world.0.1", "world.0.2", "small.0.0", "small.1.0"]
    muster.holds.wait_started(*names)

    def widths() -> list[float]:
        masks = [frozenset(os.sched_getaffinity(muster.holds.pid(name))) for name in names]
        assert_disjoint(masks)
        return [len(mask) / len(masks[-1]) for mask in masks]

    assert widths() == [3, 1, 1, 1, 1, 1]
    muster("resize", "1/wide/0", "--cores", 1)
    muster("resize", "1/small/0", "--cores", 3)
    assert widths() == [1, 1, 1, 1, 3, 1]
    assert muster("resize", "1/world/0", "--cores", 2, status=125).said("core")
    muster("cancel", "1/small/0")
    names.remove("small.0.0")
    muster("resize", "1/world/0", "--cores", 2, "--wait")
    assert widths() == [1, 2, 2, 2, 1]
