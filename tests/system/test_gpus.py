"""GPUs, on described machines and from inherited lists. No test needs a real one."""

from __future__ import annotations

from pathlib import Path

import pytest

from .harness import ROOMY, Muster
from .placing import column, dry_run, gpu, real_topology, refusal, write_machine

CUDA = "CUDA_VISIBLE_DEVICES"
PACKAGES = [[[0], [1], [2], [3]], [[4], [5], [6], [7]]]


@pytest.fixture
def machine(muster: Muster) -> Path:
    """By PCI address, the second package's GPUs come first."""
    return write_machine(muster, PACKAGES, (gpu(0x83) + gpu(0x84), gpu(3) + gpu(4)))


@pytest.fixture
def three(muster: Muster) -> None:
    """UUIDs are believed whatever GPUs this machine has."""
    muster.env[CUDA] = "GPU-x,GPU-y,GPU-z"


@pytest.mark.parametrize("inherited, line, cpus, gpus", [
    (None, "--gpus-per-task 1", "0-1 2-3 4-5 6-7", "2 3 0 1"),
    (None, "--gpus-per-task 2", "0-3 4-7", "2,3 0,1"),
    (None, "--gpus-per-task 1 --bind-to core", "0 1 4 5", "2 3 0 1"),
    ("2,3", "--gpus-per-task 1 --cpus-per-task 1", "0 1", "2 3"),
    ("1,2,1", "--gpus-per-task 1", "0-3 4-7", "2 1"),
    ("0,-1,2", "--gpus-per-task 1 --cpus-per-task 2", "4-5", "0"),
    ("GPU-03aa-bb,GPU-84", "--gpus-per-task 1", "0-3 4-7", "GPU-84 GPU-03aa-bb"),
    ("2,3", "-n 1", "0-7", ""),
])
def test_tasks_get_near_gpus(muster: Muster, machine: Path, inherited: str | None, line: str, cpus: str,
                             gpus: str) -> None:
    muster.env.update({} if inherited is None else {CUDA: inherited})
    tasks = dry_run(muster, line, machine)
    assert (column(tasks, "cpus"), column(tasks, "gpus")) == (cpus, gpus)


def test_too_few_gpus_are_refused(muster: Muster, machine: Path) -> None:
    assert "need 5 GPUs, and it offers 4" in refusal(muster, "-n 5 --gpus-per-task 1", machine)
    muster.env[CUDA] = ""
    assert "offers 0" in refusal(muster, "--gpus-per-task 1", machine)


@pytest.mark.parametrize("pci_type, variable", [("0380 [1002:740c]", "ROCR_VISIBLE_DEVICES"),
                                                ("1200 [1002:74a1]", "HIP_VISIBLE_DEVICES"),
                                                ("0380 [8086:0bd5]", "ZE_AFFINITY_MASK")])
def test_other_vendors(muster: Muster, pci_type: str, variable: str) -> None:
    console = gpu(1, "0300 [1002:515e]")
    machine = write_machine(muster, PACKAGES, (console + gpu(3, pci_type), gpu(0x83, pci_type)))
    assert column(dry_run(muster, "--gpus-per-task 1", machine), "gpus") == "0 1"
    muster.env[variable] = "1"
    tasks = dry_run(muster, "--gpus-per-task 1 --bind-to core", machine)
    assert (column(tasks, "cpus"), column(tasks, "gpus")) == ("4", "1")


@pytest.mark.parametrize("name, line, gpus", [
    ("power8-4gpu", "--gpus-per-task 1", "0 1 2 3"),
    ("dgx2-16gpu", "--gpus-per-task 4", "0,1,2,3 4,5,6,7 8,9,10,11 12,13,14,15"),
    ("xeon-2s6c2t-pci", "--gpus-per-task 1 --bind-to core", "0 1 2"),
])
def test_real_machines(muster: Muster, name: str, line: str, gpus: str) -> None:
    assert column(dry_run(muster, line, real_topology(name)), "gpus") == gpus


def test_a_plan_shows_gpus(muster: Muster, machine: Path) -> None:
    step = muster.plan("steps: {a: {count: 9, tasks: 3, gpus: 1, run: x}}", "--topology", machine)["a"]
    assert (step["cpus"], step["gpus"], step["at_once"]) == (["0", "1", "4"], ["2", "3", "0"], 1)


@pytest.mark.usefixtures("three")
def test_exec_changes_visibility_only_when_asked(muster: Muster) -> None:
    assert muster("exec", "-n", 1, "printenv", CUDA).lines == ["GPU-x,GPU-y,GPU-z"]
    result = muster("exec", *ROOMY, "--gpus-per-task", 1, "-l", "printenv", CUDA)
    assert sorted(result.lines) == ["0: GPU-x", "1: GPU-y", "2: GPU-z"]


@pytest.mark.usefixtures("three")
@pytest.mark.parametrize("keys, seen", [
    ("gpus: 1", ["GPU-x", "GPU-y"]),
    ("gpus: 1, gpu-visibility: index", ["GPU-x,GPU-y"] * 2),
    ("gpus: 0", ["", ""]),
    (f"gpus: 1, env: {{{CUDA}: mine}}", ["mine"] * 2),
])
def test_what_a_steps_tasks_see(muster: Muster, keys: str, seen: list[str]) -> None:
    muster.run(f"steps: {{a: {{tasks: 2, {keys}, run: 'printenv {CUDA} > $MUSTER_RANK'}}}}", *ROOMY)
    assert [muster.read(rank).strip() for rank in "01"] == seen


@pytest.mark.usefixtures("three")
def test_concurrent_indices_get_disjoint_gpus(muster: Muster) -> None:
    flow = f"steps: {{a: {{count: 4, gpus: 1, run: 'printenv {CUDA} > $MUSTER_INDEX; hold'}}}}"
    job = muster.start_workflow(flow, *ROOMY)
    muster.holds.wait_started("a.0.0", "a.1.0", "a.2.0")
    assert len({muster.read(index) for index in "012"}) == len(muster.holds.started()) == 3
    muster.holds.release("a.1.0")
    muster.holds.wait_started("a.3.0")
    assert muster.read("3") == muster.read("1")
    muster.holds.release_all()
    job.wait()
