"""Real MPI libraries are wired up with no flag from the user."""

from __future__ import annotations

import os
import signal
from pathlib import Path

import pytest

from .. import mpis
from .harness import HERE, Muster
from .waiting import wait_until


@pytest.fixture
def fault(mpi: mpis.Mpi, programs: Path) -> Path:
    return mpi.compile(HERE / "programs/mpi_fault.c", programs)


@pytest.mark.parametrize("ranks", [1, 2, 5])
def test_exec_makes_one_world(muster: Muster, check: Path, ranks: int) -> None:
    assert muster("exec", "-n", ranks, check, ranks).lines == [f"a world of {ranks} is right"]


def test_stock_settings_work(muster: Muster, mpi: mpis.Mpi, check: Path) -> None:
    for name in mpi.probes_off:
        del muster.env[name]
    assert muster("exec", "-n", 2, check, 2).lines == ["a world of 2 is right"]


def test_the_check_notices_a_wrong_world(muster: Muster, check: Path) -> None:
    assert "size is 2, not 3" in muster("exec", "-n", 2, check, 3, status=1).err


def test_each_index_is_its_own_world(muster: Muster, check: Path) -> None:
    result = muster.run(f"""
        steps:
          solve:
            indices: 10-19
            tasks: 2
            run: [{check}, 2]
        """, "--node-cores", 4)
    assert sorted(result.lines) == [f"solve/{index}[0]: a world of 2 is right" for index in range(10, 20)]


def test_a_wrapper_script_may_run_two_programs_in_turn(muster: Muster, check: Path) -> None:
    result = muster("exec", "-n", 2, "sh", "-c", f"{check} 2 && {check} 2")
    assert result.lines == ["a world of 2 is right"] * 2


def test_another_launchers_variables_are_not_inherited(muster: Muster, check: Path) -> None:
    muster.env.update(PMI_FD="99", PMI_RANK="7", PMI_SIZE="9", PMIX_RANK="7", PMIX_NAMESPACE="outer")
    assert muster("exec", "-n", 2, check, 2).lines == ["a world of 2 is right"]


@pytest.mark.parametrize("action", ["kill-index", "ignore"])
def test_abort_always_ends_the_world_with_its_code(muster: Muster, fault: Path, action: str) -> None:
    result = muster("exec", "-n", 2, "--on-failure", action, fault, "abort", 42, status=42)
    assert result.said("rank 1", "42")


def test_a_crash_is_reported_and_not_its_consequences(muster: Muster, fault: Path) -> None:
    assert muster("exec", "-n", 2, fault, "segfault", status=139).said("rank 1", "SIGSEGV")


def test_a_rank_that_leaves_without_finalize_ends_the_world(muster: Muster, fault: Path) -> None:
    assert muster("exec", "-n", 2, "--on-failure", "ignore", fault, "leave", status=1).said("rank 1")


def test_a_rank_leaves_before_the_others_join(muster: Muster, check: Path) -> None:
    script = f'[ "$MUSTER_RANK" = 1 ] && exec hold early; hold late; exec {check} 2'
    job = muster.start("exec", "-n", 2, "sh", "-c", script)
    muster.holds.wait_started("early", "late")
    leaver = Path("/proc", os.readlink(muster.holds.folder / "early.pid"))
    muster.holds.release("early")
    wait_until(lambda: not leaver.exists(), "rank 1 has gone")
    muster.holds.release("late")
    assert job.wait(1).said("rank 1", "without calling MPI_Init")


def test_a_rank_leaves_while_the_others_wait_for_it(muster: Muster, check: Path) -> None:
    script = f'[ "$MUSTER_RANK" = 0 ] && exec {check} 2; echo "${{PMI_PORT#*:}}" >port; exec hold late'
    job = muster.start("exec", "-n", 2, "sh", "-c", script)
    muster.holds.wait_started("late")
    established = f":{int(muster.read('port')):04X} 01 "
    wait_until(lambda: established in Path("/proc/net/tcp").read_text(), "rank 0 is in MPI_Init")
    muster.holds.release("late")
    assert job.wait(1).said("rank 1", "without calling MPI_Init")


def test_the_line_before_an_abort_is_never_lost(muster: Muster, fault: Path) -> None:
    for _ in range(int(os.environ.get("TEST_REPEATS", "3"))):
        assert "last words" in muster("exec", "-n", 2, fault, "abort", 42, status=42).err.splitlines()


@pytest.mark.parametrize("outer, inner", [("own", "muster"), ("muster", "own"), ("muster", "muster")])
def test_a_launch_inside_a_launch(muster: Muster, mpi: mpis.Mpi, check: Path, outer: str, inner: str) -> None:
    muster.env.update(mpis.OPENMPI_RUNS_ANYWHERE)
    launchers = {"own": mpi.launcher, "muster": "muster-mpirun"}
    result = muster.shell(f"{launchers[outer]} -n 1 {launchers[inner]} -n 3 {check} 3")
    assert result.lines == ["a world of 3 is right"]


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL], ids=lambda ending: ending.name)
def test_a_wired_world_leaves_nothing(muster: Muster, check: Path, ending: signal.Signals) -> None:
    job = muster.start("exec", "-n", 2, "sh", "-c", f'{check} 2 && hold "$MUSTER_RANK"')
    muster.holds.wait_started("0", "1")
    job.process.send_signal(ending)
    job.wait(130 if ending == signal.SIGINT else -ending)
    wait_until(lambda: not muster.leftovers(), "nothing is left")
