"""What MPI asks of a launcher beyond one fixed world: attributes, names, ports, spawning and sessions."""

from __future__ import annotations

import signal
from pathlib import Path

import pytest

from .. import mpis
from .harness import HERE, ROOMY, Muster


def only(*libraries: mpis.Mpi) -> pytest.MarkDecorator:
    """The others lack the feature under their own launchers too."""
    return pytest.mark.parametrize("mpi", libraries, ids=lambda mpi: mpi.name, indirect=True)


with_ports = only(mpis.DEBIAN_OPENMPI, mpis.CONDA_OPENMPI)
with_spawn = only(mpis.DEBIAN_OPENMPI, mpis.CONDA_OPENMPI, mpis.CONDA_MPICH)
with_sessions = only(mpis.DEBIAN_MPICH, mpis.CONDA_OPENMPI, mpis.CONDA_MPICH)
# For what the agent does alike, whichever library asks.
with_each_protocol = only(mpis.DEBIAN_OPENMPI, mpis.CONDA_MPICH)


@pytest.fixture
def dynamic(muster: Muster, mpi: mpis.Mpi, programs: Path) -> Path:
    # Open MPI's worlds reach each other over TCP, and leave out the one interface that every machine has.
    muster.env["OMPI_MCA_btl_tcp_if_include"] = "lo"
    return mpi.compile(HERE / "programs/mpi_dynamic.c", programs)


def test_several_programs_know_their_numbers(muster: Muster, dynamic: Path) -> None:
    result = muster("exec", "--node-cores", 3, "-n", 1, dynamic, "attributes", "a", ":",
                    "-n", 2, dynamic, "attributes", "b")
    assert sorted(result.lines) == ["a: rank 0 of 3, program 0, universe 3",
                                    "b: rank 1 of 3, program 1, universe 3",
                                    "b: rank 2 of 3, program 1, universe 3"]


def test_the_universe_is_the_attempts_cores(muster: Muster, dynamic: Path) -> None:
    result = muster.run(f"steps: {{a: {{cores: 5, run: [{dynamic}, attributes, a]}}}}", *ROOMY)
    assert result.out.endswith("rank 0 of 1, program 0, universe 5\n")


def test_each_attempt_has_its_own_names(muster: Muster, dynamic: Path) -> None:
    result = muster.run(f"steps: {{a: {{indices: 0-1, tasks: 2, run: [{dynamic}, names, same]}}}}", *ROOMY)
    assert sorted(result.lines) == [f"a/{index}[1]: {line}" for index in (0, 1)
                                    for line in ("found somewhere", "then it was gone")]


@with_ports
def test_connect_accept_and_disconnect(muster: Muster, dynamic: Path) -> None:
    assert muster("exec", "-n", 3, dynamic, "connect", "service").lines == ["halves: 3 together"]


@with_spawn
def test_a_spawned_world_may_spawn(muster: Muster, dynamic: Path) -> None:
    words = f"{dynamic}, spawn, 2, {dynamic}, spawn, 1, {dynamic}, attributes, last"
    result = muster.run(f"steps: {{a: {{tasks: 2, run: [{words}]}}}}", *ROOMY)
    assert sorted(result.lines) == ["a[0]: spawn: 4 together", "a[2]: spawn: 3 together",
                                    "a[4]: last: rank 0 of 1, program 0, universe 2"]


@with_spawn
def test_each_spawned_program_has_its_own_surroundings(muster: Muster, dynamic: Path) -> None:
    muster.write("inner/input", "for rank 0 alone")
    result = muster.shell(f"muster exec -n 1 -x COLOUR=blue {dynamic} spawn-multiple inner <inner/input")
    assert sorted(result.lines) == [f"b=c: rank 1, program 1, in {muster.folder}/inner, red, no input",
                                    f"b=c: rank 2, program 1, in {muster.folder}/inner, red, no input",
                                    f"one word: rank 0, program 0, in {muster.folder}, blue, no input",
                                    "spawn: 4 together"]


@with_each_protocol
def test_spawned_tasks_have_output_files(muster: Muster, dynamic: Path) -> None:
    muster("exec", "-n", 1, "--output-filename", "out", dynamic, "spawn", 1, dynamic, "attributes", "child")
    assert muster.read("out/1/rank.1/stdout").startswith("child: rank 0 of 1")


@with_each_protocol
def test_spawned_tasks_share_the_attempts_cores(muster: Muster, dynamic: Path) -> None:
    show = "echo $(taskset -cp $$ | cut -d: -f2) yield=$OMPI_MCA_mpi_yield_when_idle"
    muster.write("show", f'#!/bin/sh\n{show}\nexec {dynamic} "$@"\n', 0o755)
    result = muster.run("steps: {a: {run: [./show, spawn, 1, ./show, nothing]}}")
    parent, child = (line.split(": ")[1] for line in result.lines if "yield" in line)
    assert child == parent + "1"


@with_spawn
@pytest.mark.parametrize("how, status, words", [("abort", 42, "MPI_Abort"), ("segfault", 139, "SIGSEGV"),
                                                ("leave", 1, "without calling MPI_Finalize")])
def test_a_spawned_rank_fails_as_any_does(muster: Muster, dynamic: Path, how: str, status: int,
                                          words: str) -> None:
    result = muster("exec", "-n", 1, dynamic, "spawn", 2, dynamic, "fail", how, status=status)
    assert result.said("spawned rank 2", words)


@with_spawn
@pytest.mark.parametrize("program, status, words", [("absent", 127, '"absent" was not found'),
                                                    ("true", 1, "without calling MPI_Init")])
def test_a_spawn_that_cannot_join_ends_the_launch(muster: Muster, dynamic: Path, program: str, status: int,
                                                  words: str) -> None:
    result = muster("exec", "-n", 1, "--on-failure", "ignore", dynamic, "spawn", 1, program, status=status)
    assert result.said("spawned rank 1", words)


@with_each_protocol
def test_a_spawn_is_bounded(muster: Muster, dynamic: Path) -> None:
    result = muster("exec", "-n", 1, dynamic, "spawn", 70000, "true", status=125)
    assert result.said("rank 0 cannot spawn", "more than 65535")


@with_each_protocol
@pytest.mark.parametrize("interrupted", [False, True])
def test_the_attempt_outlasts_what_it_spawned(muster: Muster, dynamic: Path, interrupted: bool) -> None:
    job = muster.start("exec", "-n", 1, dynamic, "spawn", 1, dynamic, "outlive", "hold", "child")
    muster.holds.wait_started("child")
    if interrupted:
        job.process.send_signal(signal.SIGINT)
        job.wait(130)
    else:
        muster.holds.release("child", 7)
        assert job.wait(7).said("spawned rank 1", "status 7")


@with_sessions
def test_sessions(muster: Muster, mpi: mpis.Mpi, dynamic: Path) -> None:
    if mpi == mpis.CONDA_OPENMPI:
        # Debian 12's OpenPMIx cannot make groups for a newer client; see docs/wireup.md.
        muster.env["LD_LIBRARY_PATH"] = str(mpis.CACHE / mpi.name / "lib")
    assert muster("exec", "-n", 3, dynamic, "session").lines == ["a session of 3"] * 3
