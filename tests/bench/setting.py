"""What a row is given to set itself up with."""

from __future__ import annotations

from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from ..mpis import Mpi

TRUE = "/bin/true"
PEERS = ("Hydra", "mpirun (Debian)", "mpirun 5")
MPIRUN_AS_ROOT = {"OMPI_ALLOW_RUN_AS_ROOT": "1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1"}


class Unavailable(Exception):
    """Something that the whole row needs is missing."""


@dataclass
class Bench:
    muster: Path
    floor: Path
    folder: Path
    # Only checks that the rows work, so sizes may be small.
    smoke: bool
    # Unwound once the row has been measured.
    cleanup: ExitStack

    def write(self, name: str, text: str) -> Path:
        path = self.folder / name
        path.write_text(text)
        return path

    def compile(self, mpi: Mpi, source: str) -> Path:
        if not mpi.is_installed():
            raise Unavailable(f"{mpi.name} is not installed")
        return mpi.compile(Path(__file__).with_name(source), self.folder)
