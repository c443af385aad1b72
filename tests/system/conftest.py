from __future__ import annotations

import os
from pathlib import Path
from typing import Iterator

import pytest

from .. import mpis
from .cluster_fixtures import cluster, shared_cluster, shared_slurm, slurm  # noqa: F401
from .harness import BUILD, Muster, require
from .instances import instance  # noqa: F401

CHOSEN_MPIS = os.environ.get("TEST_MPIS", "").split()


def pytest_sessionstart() -> None:
    if not (BUILD / "muster").exists():
        raise pytest.UsageError(f"{BUILD} has no muster: build it, or name another folder in TEST_BUILD")


@pytest.fixture
def muster(tmp_path: Path) -> Iterator[Muster]:
    """Fails the test if it leaves a process, a temporary file or a sanitizer's report behind."""
    harness = Muster(tmp_path)
    yield harness
    problems = harness.close()
    if problems:
        pytest.fail("left behind:\n" + "\n".join(problems), pytrace=False)


@pytest.fixture(scope="session")
def programs(tmp_path_factory: pytest.TempPathFactory) -> Path:
    return tmp_path_factory.mktemp("programs")


@pytest.fixture(params=[mpi for mpi in mpis.ALL if not CHOSEN_MPIS or mpi.name in CHOSEN_MPIS],
                ids=lambda mpi: mpi.name)
def mpi(request: pytest.FixtureRequest, muster: Muster) -> mpis.Mpi:
    """Repeats the test for each MPI."""
    require(request.param.is_installed(), request.param.name)
    muster.env.update(request.param.probes_off)
    return request.param


@pytest.fixture
def check(mpi: mpis.Mpi, programs: Path) -> Path:
    return mpi.compile(mpis.PROJECT / "examples/mpi_check.c", programs)
