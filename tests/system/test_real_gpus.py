"""What NVIDIA's driver shows to tasks. These run only where it finds a GPU."""

from __future__ import annotations

import os
import subprocess
from pathlib import Path

import pytest

from .harness import HERE, ROOMY, Muster
from .instances import Instance
from .jobs import attempts_of

CUDA = "CUDA_VISIBLE_DEVICES"
MB = 1 << 20


@pytest.fixture(scope="module")
def user(programs: Path) -> Path:
    source = HERE / "programs/cuda_user.c"
    subprocess.run(["cc", "-D_GNU_SOURCE", "-o", programs / "cuda_user", source, "-ldl"], check=True)
    return programs / "cuda_user"


@pytest.fixture
def uuids(muster: Muster, user: Path) -> list[str]:
    """Those that this test may use, in the order of the bus."""
    muster.env["PATH"] += f":{user.parent}"
    muster.env.update({CUDA: os.environ[CUDA]} if CUDA in os.environ else {})
    found = muster.spawn("env", "CUDA_DEVICE_ORDER=PCI_BUS_ID", user).wait(None).lines
    if not found:
        pytest.skip("there is no NVIDIA GPU")
    return found


def test_each_task_gets_a_gpu_of_its_own(muster: Muster, uuids: list[str]) -> None:
    assert sorted(muster("exec", *ROOMY, "--gpus-per-task", 1, "cuda_user").lines) == sorted(uuids)
    assert muster("exec", *ROOMY, "-n", len(uuids) + 1, "--gpus-per-task", 1, "cuda_user",
                  status=125).said(f"offers {len(uuids)}")


def test_a_step_sees_only_what_it_reserved(muster: Muster, uuids: list[str]) -> None:
    muster.run(f"""
        steps:
          none: {{run: cuda_user > none}}
          all: {{gpus: {len(uuids)}, run: cuda_user > all}}
        """)
    assert (muster.read("none"), sorted(muster.read("all").split())) == ("", sorted(uuids))


@pytest.mark.parametrize("length", [40, 12])
def test_an_inherited_uuid_is_followed(muster: Muster, uuids: list[str], length: int) -> None:
    muster.env[CUDA] = uuids[-1][:length]
    assert muster("exec", "--gpus-per-task", 1, "cuda_user").lines == uuids[-1:]


@pytest.mark.parametrize("inherited", ["", "-1"])
def test_muster_and_the_driver_agree_on_lists_of_no_gpu(muster: Muster, uuids: list[str],
                                                        inherited: str) -> None:
    muster.env[CUDA] = inherited
    assert muster.spawn("cuda_user").wait().lines == []
    assert muster("exec", "--gpus-per-task", 1, "cuda_user", status=125).said("offers 0")


def test_an_index_waits_for_a_gpu(muster: Muster, uuids: list[str]) -> None:
    muster.env[CUDA] = uuids[0]
    job = muster.start_workflow("steps: {a: {count: 2, gpus: 1, run: cuda_user 64 1 hold}}", *ROOMY)
    muster.holds.wait_started("a.0.0")
    assert "GPU" in muster("status", "last").out and muster.holds.started() == {"a.0.0"}
    muster.holds.release_all()
    assert job.wait().lines == [f"a/{index}: {uuids[0]}" for index in range(2)]


@pytest.mark.parametrize("gatherer", ["auto", "proc", "rusage"])
def test_pinned_memory_counts_and_the_gpus_does_not(muster: Muster, instance: Instance, uuids: list[str],
                                                    gatherer: str) -> None:
    instance.start(*ROOMY, settings=f"accounting: {{gatherer: {gatherer}, interval: 50ms}}")
    instance.attach("""
        defaults: {gpus: 1, memory-limit: 1500M}
        steps:
          small: {run: cuda_user 1 1 sleep 0.3}
          device: {run: cuda_user 2000 1 sleep 0.3}
          pinned: {run: cuda_user 1 500 sleep 0.3}
        """).wait()
    peaks = {attempt["step"]: attempt["peak_memory_bytes"] / MB for attempt in attempts_of(muster)}
    assert peaks["device"] == pytest.approx(peaks["small"], abs=25)
    assert peaks["pinned"] == pytest.approx(peaks["small"] + 500, abs=25)
