"""The MPI libraries that the tests and the benchmark use: where each is, and how to compile with it."""

from __future__ import annotations

import os
import shutil
import subprocess
from dataclasses import dataclass, field
from pathlib import Path

PROJECT = Path(__file__).resolve().parent.parent

# Where .ci/conda-mpis installs.
_USER_CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
CACHE = Path(os.environ.get("TEST_MPI_CACHE") or _USER_CACHE / "muster")

# Looking for fabrics that are not there costs every rank up to a second and a half.
OPENMPI_PROBES_OFF = {"OMPI_MCA_mtl": "^ofi,psm,psm2", "OMPI_MCA_btl": "^ofi"}
# Its own launcher otherwise refuses root, and more ranks than cores.
OPENMPI_AS_ROOT = {"OMPI_ALLOW_RUN_AS_ROOT": "1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1"}
OPENMPI_RUNS_ANYWHERE = {**OPENMPI_AS_ROOT, "OMPI_MCA_rmaps_base_oversubscribe": "1",
                         "PRTE_MCA_rmaps_default_mapping_policy": ":oversubscribe"}
# Debian's MPICH hangs with this one, under any launcher.
_UCX_PROBES_OFF = {"UCX_MEM_MMAP_HOOK_MODE": "reloc"}


@dataclass(frozen=True)
class Mpi:
    name: str
    compiler: str
    launcher: str
    probes_off: dict[str, str]
    link_flags: tuple[str, ...] = ()
    compiler_env: dict[str, str] = field(default_factory=dict)

    def is_installed(self) -> bool:
        return shutil.which(self.compiler) is not None

    def compile(self, source: Path, folder: Path) -> Path:
        """Returns the program's path, building it unless `folder` has it already."""
        program = folder / f"{source.stem}-{self.name}"
        if not program.exists():
            command = [self.compiler, "-o", str(program), str(source), *self.link_flags]
            subprocess.run(command, env={**os.environ, **self.compiler_env}, check=True)
        return program


def _from_conda(name: str, probes_off: dict[str, str]) -> Mpi:
    """These wrappers name conda's own C compiler, and do not all record where their libraries are."""
    prefix = CACHE / name
    return Mpi(name, f"{prefix}/bin/mpicc", f"{prefix}/bin/mpiexec", probes_off,
               (f"-Wl,-rpath,{prefix}/lib",), {"OMPI_CC": "gcc", "MPICH_CC": "gcc"})


DEBIAN_OPENMPI = Mpi("debian-openmpi", "mpicc.openmpi", "mpirun.openmpi", OPENMPI_PROBES_OFF)
DEBIAN_MPICH = Mpi("debian-mpich", "mpicc.mpich", "mpiexec.hydra", {})
CONDA_OPENMPI = _from_conda("conda-openmpi", {**OPENMPI_PROBES_OFF, **_UCX_PROBES_OFF})
CONDA_MPICH = _from_conda("conda-mpich", _UCX_PROBES_OFF)
ALL = (DEBIAN_OPENMPI, DEBIAN_MPICH, CONDA_OPENMPI, CONDA_MPICH)
