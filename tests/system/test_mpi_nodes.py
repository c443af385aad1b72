"""Worlds that span nodes. Local nodes have one host name and one /dev/shm, which is the harder case."""

from __future__ import annotations

import shlex
import subprocess
from pathlib import Path

import pytest

from .. import mpis
from .harness import HERE, Muster
from .test_mpi_dynamic import only, with_each_protocol, with_ports, with_spawn

with_pmix = only(mpis.DEBIAN_OPENMPI, mpis.CONDA_OPENMPI)


@pytest.fixture(autouse=True)
def loopback(muster: Muster) -> None:
    muster.env["OMPI_MCA_btl_tcp_if_include"] = "lo"


@pytest.fixture
def fault(mpi: mpis.Mpi, programs: Path) -> Path:
    return mpi.compile(HERE / "programs/mpi_fault.c", programs)


@pytest.fixture
def dynamic(mpi: mpis.Mpi, programs: Path) -> Path:
    return mpi.compile(HERE / "programs/mpi_dynamic.c", programs)


@pytest.fixture(scope="session")
def client(programs: Path) -> Path:
    flags = subprocess.check_output(["pkg-config", "--cflags", "--libs", "pmix"], text=True)
    program = programs / "mpi_pmix"
    subprocess.run(["cc", "-o", program, HERE / "programs/mpi_pmix.c", *shlex.split(flags)], check=True)
    return program


def spread(nodes: int, each: int = 1) -> tuple[object, ...]:
    return "exec", "--local-nodes", nodes, "--node-cores", each, "-n", nodes * each


def test_one_world_of_three_nodes(muster: Muster, check: Path) -> None:
    assert muster(*spread(3, 2), check, 6, 2).lines == ["a world of 6 is right"]


@with_each_protocol
def test_ranks_dealt_in_turn_and_two_programs_in_a_row(muster: Muster, check: Path) -> None:
    result = muster(*spread(2, 2), "--map-by", "node", "sh", "-c", f"{check} 4 2 && {check} 4 2")
    assert result.lines == ["a world of 4 is right"] * 2


@with_pmix
def test_asynchronous_modex(muster: Muster, check: Path) -> None:
    muster.env.update(OMPI_MCA_pmix_base_async_modex="1", OMPI_MCA_pmix_base_collect_data="0")
    assert muster(*spread(2, 2), check, 4, 2).lines == ["a world of 4 is right"]


def test_abort_on_a_far_node(muster: Muster, fault: Path) -> None:
    assert muster(*spread(2), fault, "abort", 42, status=42).said("rank 1", "42")


@with_each_protocol
def test_a_far_rank_leaves_without_finalize(muster: Muster, fault: Path) -> None:
    assert muster(*spread(2), "--on-failure", "ignore", fault, "leave", status=1).said("rank 1")


@with_each_protocol
def test_a_far_rank_never_joins(muster: Muster, check: Path) -> None:
    result = muster(*spread(2), "sh", "-c", f'[ "$MUSTER_RANK" = 1 ] || exec {check} 2 1', status=1)
    assert result.said("rank 1", "without calling MPI_Init")


def test_names(muster: Muster, dynamic: Path) -> None:
    assert muster(*spread(2), dynamic, "names", "service").lines == ["found somewhere", "then it was gone"]


@with_ports
def test_connect_accept_and_disconnect(muster: Muster, dynamic: Path) -> None:
    assert muster(*spread(3), dynamic, "connect", "service").lines == ["halves: 3 together"]


@with_spawn
def test_spawn(muster: Muster, dynamic: Path) -> None:
    result = muster(*spread(2), dynamic, "spawn", 2, dynamic, "spawn", 1, dynamic, "attributes", "last")
    assert sorted(result.lines) == ["last: rank 0 of 1, program 0, universe 2", "spawn: 3 together",
                                    "spawn: 4 together"]


@with_spawn
def test_two_nodes_spawn_and_all_their_worlds_meet(muster: Muster, dynamic: Path) -> None:
    assert muster(*spread(2), dynamic, "grow", 2).lines == ["grown to 4"]


@only(mpis.CONDA_OPENMPI, mpis.CONDA_MPICH)
def test_sessions(muster: Muster, mpi: mpis.Mpi, dynamic: Path) -> None:
    if mpi == mpis.CONDA_OPENMPI:
        muster.env["LD_LIBRARY_PATH"] = str(mpis.CACHE / mpi.name / "lib")
    assert muster(*spread(3), dynamic, "session").lines == ["a session of 3"] * 3


def test_a_fence_over_part_of_a_world_carries_its_data(muster: Muster, client: Path) -> None:
    assert sorted(muster(*spread(3, 2), client, "part").lines) == [
        f"{rank}: {9 if rank % 2 else 6}" for rank in range(6)]


def test_each_group_has_one_id_of_its_own(muster: Muster, client: Path) -> None:
    lines = muster(*spread(4), client, "group").lines
    even, odd = sorted(set(lines))
    assert sorted(lines) == [even, even, odd, odd]
    assert even.split()[1] != odd.split()[1]


def test_data_is_fetched_from_its_node(muster: Muster, client: Path) -> None:
    found = sorted(line.split(" on ") for line in muster(*spread(3), client, "fetch").lines)
    assert [numbers for numbers, _ in found] == ["0: 1", "1: 2", "2: 0"]
    assert [host[-2:] for _, host in found] == ["_1", "_2", "_0"]


def test_a_world_spawned_elsewhere_is_found_by_its_name(muster: Muster, client: Path) -> None:
    assert muster(*spread(2), client, "stranger").lines == ["child 0", "child 1", "of 2"]


@with_spawn
@pytest.mark.usefixtures("cluster")
def test_worlds_are_spawned_and_fetched_on_separate_hosts(muster: Muster, dynamic: Path) -> None:
    del muster.env["OMPI_MCA_btl_tcp_if_include"]
    muster.env.update(OMPI_MCA_pmix_base_async_modex="1", OMPI_MCA_pmix_base_collect_data="0")
    assert muster("exec", "--hosts", "n1:1,n2:1,n3:1", dynamic, "grow", 2).lines == ["grown to 5"]


@pytest.mark.usefixtures("cluster")
def test_separate_hosts_keep_their_names(muster: Muster, client: Path) -> None:
    result = muster("exec", "--hosts", "n2:1,n1:1", client, "fetch")
    assert sorted(result.lines) == ["0: 1 on n1", "1: 0 on n2"]
