"""Separate launches that make one world."""

from __future__ import annotations

import itertools
import os
import signal
from pathlib import Path

import pytest

from .. import mpis
from .cluster import Cluster
from .cluster_groups import ON_LOOPBACK, ONE_CORE, issue
from .cluster_work import WORLD_OF_SIX, compile_mpi_hosts
from .harness import HERE, Muster, Running
from .instances import Instance
from .processes import parent_of
from .test_mpi_dynamic import only, with_each_protocol
from .waiting import wait_until

ORDERS = list(itertools.permutations(range(3)))
# With TEST_EVERY_ORDER set, every MPI gets them all.
FEW_ORDERS = ORDERS if os.environ.get("TEST_EVERY_ORDER") else [(2, 0, 1)]


@pytest.fixture
def meeting(muster: Muster, instance: Instance) -> Instance:
    muster.env["OMPI_MCA_btl_tcp_if_include"] = "lo"
    instance.start(*ONE_CORE, *ON_LOOPBACK)
    return instance


def start_slice(muster: Muster, size: int, offset: int, count: int, *rest: object) -> Running:
    cores = () if "--node-cores" in rest else ("--node-cores", count)
    return muster.start("exec", "--world", "w", "--world-size", size, "--rank-offset", offset, "-n", count,
                        *cores, *rest)


def start_in_turn(muster: Muster, size: int, offset: int, count: int, *rest: object) -> Running:
    """Returns once it waits for the others: of two twins, that is when one has been refused."""
    twins = [start_slice(muster, size, offset, count, *rest) for _ in range(2)]
    wait_until(lambda: any(twin.process.poll() is not None for twin in twins), "one twin is refused")
    refused, waiting = sorted(twins, key=lambda twin: twin.process.poll() is None)
    assert refused.wait(125).said("overlap"), refused.err()
    return waiting


@pytest.mark.parametrize("mpi, order", [
    pytest.param(mpi, order, id=f"{mpi.name}-{''.join(map(str, order))}") for mpi in mpis.ALL
    for order in (ORDERS if mpi == mpis.DEBIAN_OPENMPI else FEW_ORDERS)], indirect=["mpi"])
def test_three_slices_make_one_world(muster: Muster, meeting: Instance, mpi: mpis.Mpi, programs: Path,
                                     order: tuple[int, ...]) -> None:
    program = compile_mpi_hosts(mpi, programs)
    ranks = [range(0, 1), range(1, 3), range(3, 4)]
    slices = {which: (start_slice if which == order[-1] else start_in_turn)(
        muster, 4, ranks[which].start, len(ranks[which]), program) for which in order}
    for which, each in slices.items():
        assert sorted(line.rsplit(" ", 1)[0] for line in each.wait().lines) == [
            f"{rank} 4 6 {len(ranks[which])}" for rank in ranks[which]]


@with_each_protocol
def test_slices_on_different_hosts_meet_by_folder_and_by_ticket(muster: Muster, cluster: Cluster,
                                                                instance: Instance, mpi: mpis.Mpi,
                                                                programs: Path) -> None:
    program = compile_mpi_hosts(mpi, programs)
    instance.start(*ONE_CORE, "--listen", cluster.head.address)
    with cluster["n3"].entered():
        far = start_slice(muster, 6, 4, 2, "--state", "elsewhere", "--ticket", issue(muster, "far"), program)
    with cluster["n1"].entered():
        wide = start_slice(muster, 6, 0, 4, "--hosts", "n1,n2", "--node-cores", 2, program)
    assert sorted(wide.wait().lines) + sorted(far.wait().lines) == WORLD_OF_SIX


@with_each_protocol
def test_slices_of_several_nodes_each(muster: Muster, meeting: Instance, check: Path) -> None:
    muster.env.update(OMPI_MCA_pmix_base_async_modex="1", OMPI_MCA_pmix_base_collect_data="0")
    slices = [start_slice(muster, 4, offset, 2, "--local-nodes", 2, *ONE_CORE, check, 4, 1)
              for offset in (2, 0)]
    assert [each.wait().lines for each in slices] == [[], ["a world of 4 is right"]]


def test_tasks_have_their_ranks_in_the_whole_world(muster: Muster, meeting: Instance) -> None:
    """The name can then be used again."""
    for _ in range(2):
        slices = [start_slice(muster, 3, offset, count, "sh", "-c", "echo $MUSTER_RANK/$MUSTER_SIZE")
                  for offset, count in ((0, 1), (1, 2))]
        assert [sorted(each.wait().lines) for each in slices] == [["0/3"], ["1/3", "2/3"]]


def test_an_overlap_and_a_wrong_size_are_refused_alone(muster: Muster, meeting: Instance) -> None:
    first = start_in_turn(muster, 4, 0, 2, "true")
    assert start_slice(muster, 4, 1, 2, "true").wait(125).said("ranks 1-2 overlap", "ranks 0-1")
    assert start_slice(muster, 5, 2, 2, "true").wait(125).said("--world-size 5 differs from the 4")
    assert start_slice(muster, 4, 3, 2, "true").wait(125).said("do not fit in --world-size 4")
    start_slice(muster, 4, 2, 2, "true").wait()
    first.wait()


def test_missing_ranks_are_named_and_nothing_runs(muster: Muster, meeting: Instance) -> None:
    patient = start_in_turn(muster, 8, 2, 2, "hold")
    hasty = start_slice(muster, 8, 5, 1, "--world-timeout", "50ms", "hold")
    assert hasty.wait(125).said("lacks ranks 0-1,4,6-7", "--world-timeout")
    patient.process.send_signal(signal.SIGINT)
    assert patient.wait(None).status in (130, -signal.SIGINT) and muster.holds.started() == set()


def test_slices_need_somewhere_to_meet(muster: Muster) -> None:
    assert start_slice(muster, 2, 0, 1, "true").wait(125).said("muster start", "--ticket")
    assert start_slice(muster, 2, 0, 1, "--ticket", "absent", "true").wait(125).said("absent")
    for stream in "-", "/dev/stdin":
        assert start_slice(muster, 2, 0, 1, "--ticket", stream, "true").wait(125).said("--ticket", "file")


def start_holding(muster: Muster) -> list[Running]:
    slices = [start_slice(muster, 3, rank, 1, "hold", rank) for rank in range(3)]
    muster.holds.wait_started("0", "1", "2")
    return slices


def test_a_failure_in_one_slice_ends_them_all(muster: Muster, meeting: Instance) -> None:
    slices = start_holding(muster)
    muster.holds.release("0")
    muster.holds.wait_ended("0")
    muster.holds.release("1", 7)
    assert all(each.wait(7).said("rank 1", "7") for each in slices)
    assert muster.holds.survived() == {"0", "1"}


def test_a_failure_while_the_meeting_is_down_ends_them_all(muster: Muster, meeting: Instance) -> None:
    slices = start_holding(muster)
    with meeting.gap():
        muster.holds.release("1", 7)
        wait_until(slices[1].err, "its own command has told of the failure")
    assert all(each.wait(7).said("rank 1", "7") for each in slices)


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGTERM], ids=lambda number: number.name)
def test_a_killed_slice_ends_the_others(muster: Muster, meeting: Instance, number: int) -> None:
    first, victim, last = start_holding(muster)
    victim.process.send_signal(number)
    for each in first, last:
        result = each.wait(None)
        assert result.status in (1, 128 + number) and result.said("slice", "rank 1"), result.err
    muster.holds.wait_ended("0", "1", "2")
    assert muster.holds.survived() == set()


@with_each_protocol
def test_a_slice_that_never_calls_mpi_ends_the_world(muster: Muster, meeting: Instance, check: Path) -> None:
    slices = [start_slice(muster, 2, 0, 1, check, 2, 1), start_slice(muster, 2, 1, 1, "true")]
    assert all(each.wait(1).said("rank 1", "left its world early") for each in slices)


@only(mpis.DEBIAN_OPENMPI)
def test_an_abort_gives_every_slice_its_code(muster: Muster, meeting: Instance, mpi: mpis.Mpi,
                                             programs: Path) -> None:
    fault = mpi.compile(HERE / "programs/mpi_fault.c", programs)
    slices = [start_slice(muster, 2, rank, 1, fault, "abort", 42) for rank in range(2)]
    assert all(each.wait(42).said("rank 1", "42") for each in slices)


def test_slices_that_wait_outlast_a_crash_of_the_meeting(muster: Muster, meeting: Instance) -> None:
    first = start_in_turn(muster, 2, 0, 1, "--ticket", issue(muster, "far"), "true")
    with meeting.gap():
        second = start_slice(muster, 2, 1, 1, "true")
    first.wait()
    second.wait()


def own_controller(muster: Muster, launch: Running) -> int:
    """The launch's child is a keeper, whose other child has the local nodes under it."""
    def found() -> list[int]:
        parents = {pid: parent_of(pid) for pid in muster.named("musterd")}
        return [pid for pid, parent in parents.items()
                if parents.get(parent) == launch.pid and pid not in parents.values()]

    wait_until(found, "the slice has a controller")
    (pid,) = found()
    return pid


@with_each_protocol
@pytest.mark.parametrize("victim", ["meeting", "own"])
def test_a_world_outlasts_crashes_around_its_first_fence(muster: Muster, meeting: Instance, mpi: mpis.Mpi,
                                                         programs: Path, victim: str) -> None:
    program = mpi.compile(HERE / "programs/mpi_pauses.c", programs)
    slices = [start_slice(muster, 3, 0, 1, "--ticket", issue(muster, "far"), program),
              start_slice(muster, 3, 1, 2, "--local-nodes", 2, *ONE_CORE, program)]
    muster.holds.wait_started("before.0", "before.1", "before.2")
    for releases in ["before.0", "before.1"], ["before.2"], ["after.0", "after.1", "after.2"]:
        if releases[0] == "after.0":
            muster.holds.wait_started(*releases)
        with meeting.gap(meeting.controller() if victim == "meeting" else own_controller(muster, slices[1])):
            for name in releases:
                muster.holds.release(name)
    assert [each.wait().out for each in slices] == ["3 3\n", ""]
