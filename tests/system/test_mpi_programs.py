"""Programs and tools that were written for mpirun, and that check their own results."""

from __future__ import annotations

import re
import shutil
from pathlib import Path

import pytest

from .. import mpis
from .harness import BUILD, Muster, require, require_program


@pytest.fixture(autouse=True)
def no_probes(muster: Muster) -> None:
    muster.env.update(mpis.OPENMPI_PROBES_OFF)


def test_hpcc_passes_its_own_checks(muster: Muster) -> None:
    sample = Path("/usr/share/doc/hpcc/examples/_hpccinf.txt")
    require_program("hpcc")
    require(sample.exists(), str(sample))
    shutil.copy(sample, muster.folder / "hpccinf.txt")
    muster.shell("muster-mpirun -np 4 hpcc")
    assert {"Success=1", "CommWorldProcs=4"} <= set(muster.read("hpccoutf.txt").splitlines())


def test_scalapack_factorises(muster: Muster) -> None:
    found = sorted(Path("/usr/lib").glob("*/scalapack/openmpi-tests/xdlu"))
    require(found, "scalapack-mpi-test")
    shutil.copy(found[0].with_name("LU.dat"), muster.folder)
    counts = re.findall(r"(\d+) tests (?:completed and )?(passed|failed|skipped)",
                        muster.shell(f"muster-mpirun -np 4 {found[0]}").out)
    assert counts == [("240", "passed"), ("0", "failed"), ("0", "skipped")]


def test_ctest_runs_mpi_tests_side_by_side(muster: Muster) -> None:
    require_program("cmake")
    require(mpis.DEBIAN_OPENMPI.is_installed(), mpis.DEBIAN_OPENMPI.name)
    muster.write("CMakeLists.txt", f"""
        cmake_minimum_required(VERSION 3.10)
        project(worlds C)
        find_package(MPI REQUIRED)
        add_executable(worlds {mpis.PROJECT}/examples/mpi_check.c)
        target_link_libraries(worlds MPI::MPI_C)
        enable_testing()
        foreach(ranks 1 2 3 4)
          add_test(NAME world-${{ranks}} COMMAND ${{MPIEXEC_EXECUTABLE}} ${{MPIEXEC_NUMPROC_FLAG}} ${{ranks}}
                   ${{MPIEXEC_PREFLAGS}} $<TARGET_FILE:worlds> ${{MPIEXEC_POSTFLAGS}} ${{ranks}})
        endforeach()
        add_test(NAME wrong COMMAND ${{MPIEXEC_EXECUTABLE}} -n 2 $<TARGET_FILE:worlds> 3)
        set_tests_properties(wrong PROPERTIES WILL_FAIL TRUE)
        """)
    result = muster.shell(f"cmake -B build -DMPI_C_COMPILER={mpis.DEBIAN_OPENMPI.compiler} "
                          f"-DMPIEXEC_EXECUTABLE={BUILD}/muster-mpirun && "
                          "cmake --build build && cd build && ctest -j 4 --output-on-failure")
    assert "100% tests passed, 0 tests failed out of 5" in result.lines
