"""Mapping, ranking and binding, on described machines."""

from __future__ import annotations

import shlex
from pathlib import Path

import pytest

from .harness import Muster
from .placing import SMALL, column, dry_run, parse_cpus, real_topology, refusal, write_machine


@pytest.mark.parametrize("line, cpus", [
    ("-n 1", "0-23"),
    ("-n5", "0-3 4-7 8-11 14-17 18-21"),
    ("-n 2 --map-by SOCKET", "0-11 12-23"),
    ("-n 3 --map-by package", "0-5 6-11 12-23"),
    ("-n 3 --bind-to socket", "0-11 0-11 12-23"),
    ("-n 3 --map-by l3cache --bind-to core", "0-1 6-7 12-13"),
    ("-n 3 --map-by numa --bind-to core --rank-by span", "0-1 12-13 2-3"),
    ("-n 2 -bind-to core:2", "0-3 4-7"),
    ("-n 2 -bind-to hwthread:3", "0-2 3-5"),
    ("-n 2 --map-by core --bind-to hwthread", "0 2"),
    ("-n 2 --map-by core:PE=2", "0-3 4-7"),
    ("-n 3 --map-by hwthread", "0 1 2"),
    ("--cpus-per-task 5", "0-9 10-19"),
    ("--cpus-per-rank 12 --use-hwthread-cpus", "0-11 12-23"),
    ("--cpu-list 7,2-3", "4-5 6-7 14-15"),
    ("-n 2 --cpu-set 7,2-3 --bind-to cpu-list:ordered", "14-15 4-5"),
    ("-n 2 --map-by pe-list=7,2:ordered", "14-15 4-5"),
    ("-n 2 --cpu-list 1,2 --bind-to none", "2-5 2-5"),
    ("-n 3 --cpu-list 1,2", "2-5 2-5 2-5"),
    ("-n 3 --cpu-list 1,2 --bind-to core:overload-allowed", "2-3 4-5 2-3"),
    ("-n 1 --bind-to core a : -n 2 --bind-to core", "0-1 2-3 4-5"),
])
def test_options_give_these_cpus(muster: Muster, line: str, cpus: str) -> None:
    assert column(dry_run(muster, line), "cpus") == cpus


def test_lines_from_real_scripts(muster: Muster) -> None:
    def cpus(line: str) -> str:
        return column(dry_run(muster, line, "package:2 core:18 pu:1"), "cpus")

    assert cpus("--map-by ppr:2:socket:PE=9") == "0-8 9-17 18-26 27-35"
    assert cpus("-n 4 --map-by socket:pe=6") == "0-5 6-11 18-23 24-29"
    assert column(dry_run(muster, "-n 2 -bind-to none -map-by slot"), "bound") == "False False"
    tasks = dry_run(muster, "-H a:4,b:4 -x HOME -x B=1 -mca btl ^openib -n5")
    assert column(tasks, "host") == "a a a a b"


@pytest.mark.parametrize("line, words", [
    ("--map-by socket:nolocal", '"nolocal" is not supported'),
    ("--map-by seq", '"seq" is not supported'),
    ("--map-by ppr:0:core", "ppr:N:OBJECT"),
    ("--map-by :", "empty"),
    ("--map-by l2cache", "has no l2cache"),
    ("--bind-to socket:2", '"2" is not supported'),
    ("--rank-by socket", "fill or span"),
    ("--map-by slot:pe=2 --cpus-per-task 3", "conflicts"),
    ("-n 4 --cpus-per-task 4", "4 tasks of 4 cores do not fit"),
    ("--map-by ppr:2:socket:PE=4", "do not fit by package"),
    ("-n 5 --map-by ppr:2:socket", "has places for 4"),
    ("-n 13 --map-by core:nooversubscribe", "12 slots"),
    ("--cpu-list 12", "cores 0 to 11"),
    ("--cpu-list 3-", "not a list"),
    ("a : --bind-to core", "before the first"),
])
def test_what_cannot_be_done_is_refused(muster: Muster, line: str, words: str) -> None:
    assert words in refusal(muster, line)


@pytest.mark.parametrize("line", ["--json", "--topology core:2"])
def test_options_for_a_dry_run_need_one(muster: Muster, line: str) -> None:
    assert muster("exec", *line.split(), "true", status=125).said("needs --dry-run")


def assert_sound(muster: Muster, topology: Path, cores: int) -> None:
    allowed = parse_cpus(dry_run(muster, "-n 1", topology)[0]["cpus"])
    assert len(dry_run(muster, "", topology)) == cores
    for options in ("", "--map-by numa", "--map-by package --bind-to core", "--use-hwthread-cpus"):
        for count in (2, 3, cores):
            masks = [parse_cpus(task["cpus"]) for task in dry_run(muster, f"-n {count} {options}", topology)]
            assert all(mask and mask <= allowed for mask in masks)
            assert sum(map(len, masks)) == len(frozenset().union(*masks))


@pytest.mark.parametrize("packages, everything", [
    ([[[0], [2], [4]], [[6], [8]]], "0,2,4,6,8"),
    ([[[0, 1], [2, 3], [4], [5], [6], [7]]], "0-7"),
    ([[[0, 4], [1, 5]], [[2, 6]], []], "0-2,4-6"),
], ids=["one-thread-of-each-core", "hybrid", "memory-only"])
def test_uneven_machines(muster: Muster, packages: list, everything: str) -> None:
    topology = write_machine(muster, packages)
    assert column(dry_run(muster, "-n 1", topology), "cpus") == everything
    assert len(dry_run(muster, "--map-by ppr:1:numa", topology)) == len(list(filter(None, packages)))
    assert_sound(muster, topology, sum(map(len, packages)))


@pytest.mark.parametrize("name, cores", [("amd64-cpusets-memonly", 10), ("dgx2-16gpu", 4), ("power8-4gpu", 8),
                                         ("raptorlake-hybrid", 14), ("xeon-2s6c2t-pci", 12)])
def test_real_machines(muster: Muster, name: str, cores: int) -> None:
    assert_sound(muster, real_topology(name), cores)


@pytest.mark.parametrize("options, notices", [("", 1), ("--oversubscribe", 0), ("-q", 0),
                                              ("--map-by :OVERSUBSCRIBE", 0)])
def test_too_many_tasks_get_one_notice(muster: Muster, options: str, notices: int) -> None:
    result = muster("exec", "--node-cores", 1, "-n", 2, *options.split(), "true")
    assert len(result.messages) == notices and result.said("unbound") == bool(notices)


def test_bindings_are_drawn(muster: Muster) -> None:
    line = "exec --dry-run --report-bindings --topology 'package:2 core:2 pu:2' -H a:2 --map-by socket:pe=1 x"
    result = muster(*shlex.split(line))
    assert result.messages == ["muster: rank 0 on a: [BB/..][../..] CPUs 0-1",
                               "muster: rank 1 on a: [../..][BB/..] CPUs 4-5"]
    assert result.lines[2].split() == ["1", "0", "0", "a", "4-5", "-"]


@pytest.mark.parametrize("options", ["", "--map-by socket --bind-to hwthread", "--cpu-list 0"])
def test_a_task_gets_the_cpus_that_were_reported(muster: Muster, options: str) -> None:
    result = muster("exec", "-n", 1, "--report-bindings", *options.split(), "cpus")
    assert result.messages[0].endswith(f"CPUs {result.lines[0]}")


def test_threads_are_counted_only_when_cores_were_asked_for(muster: Muster) -> None:
    launch = ("exec", "--node-cores", 16, "-n", 1)
    show = ("sh", "-c", "echo ${OMP_NUM_THREADS-unset}")
    assert muster(*launch, "--bind-to", "core", *show).lines == ["unset"]
    assert muster(*launch, "--map-by", "slot:PE=3", *show).lines == ["3"]


def test_a_bound_task_prefers_local_memory(muster: Muster) -> None:
    maps = Path("/proc/self/numa_maps")
    if not maps.exists() or " default " not in maps.read_text():
        pytest.skip("this kernel shows no default memory policy")
    if "Seccomp:\t0" not in Path("/proc/self/status").read_text():
        pytest.skip("a filter may forbid memory policies here")
    show = ("head", "-1", str(maps))
    assert muster("exec", "-n", 1, "--bind-to", "core", *show).out.split()[1] == "local"
    assert muster("exec", "-n", 1, "--bind-to", "none", *show).out.split()[1] == "default"


@pytest.mark.parametrize("keys, cpus, at_once", [
    ("tasks: 2, map-by: package", ["0-1", "12-13"], 6),
    ("tasks: 2, map-by: 'ppr:1:l3cache:PE=2'", ["0-3", "6-9"], 2),
    ("tasks: 2, bind-to: package", ["0-3", "0-3"], 6),
    ("tasks: 2, bind-to: hwthread", ["0", "2"], 6),
    ("bind-to: none", [None], 12),
])
def test_steps_are_placed_alike(muster: Muster, keys: str, cpus: list, at_once: int) -> None:
    step = muster.plan(f"steps: {{a: {{count: 99, run: x, {keys}}}}}", "--topology", SMALL)["a"]
    assert (step["cpus"], step["at_once"]) == (cpus, at_once)


@pytest.mark.parametrize("keys, words", [
    ("cores: 4, map-by: l3cache", "can never start"),
    ("tasks: 3, map-by: 'ppr:1:package'", "can never start"),
    ("gpus: 1", "needs 1 GPU"),
    ("cores: 2, map-by: 'slot:pe=3'", "conflicts"),
    ("map-by: pe-list=1", "cannot name its cores"),
    ("bind-to: sock", "flow.yaml:1:"),
    ("gpu-visibility: all", "index or task"),
])
def test_a_step_that_cannot_be_placed_is_refused(muster: Muster, keys: str, words: str) -> None:
    muster.write("flow.yaml", f"steps: {{a: {{run: x, {keys}}}}}")
    assert words in muster("plan", "flow.yaml", "--topology", SMALL, status=125).err
