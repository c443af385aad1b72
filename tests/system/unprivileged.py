"""The harness, with every command run by a user who has no privilege."""

from __future__ import annotations

import os
import shutil
import tempfile
from pathlib import Path
from typing import Any

from .harness import BUILD, HERE, Muster, Running

NOBODY = 65534


class Unprivileged(Muster):
    """For a pytest that runs as root. The build, and even /tmp, may be closed to other users."""

    def __init__(self, *tools: Path) -> None:
        self._root = Path(tempfile.mkdtemp(prefix="test-nobody-", dir="/var/tmp"))
        super().__init__(self._root)
        self._programs = self._root / "bin"
        self._programs.mkdir()
        for program in (BUILD / "muster", BUILD / "musterd", BUILD / "muster-pmix", *(HERE / "bin").iterdir(),
                        *tools):
            shutil.copy(program, self._programs)
        self.scratch.folder = Path(shutil.move(self.scratch.folder, self._root / "tmp"))
        self.env.update(PATH=f"{self._programs}:/usr/bin:/bin", TMPDIR=str(self.scratch.folder))
        for path in (self._root, *self._root.rglob("*")):
            os.chown(path, NOBODY, NOBODY)

    def spawn(self, *argv: object, **options: Any) -> Running:
        return super().spawn("setpriv", "--reuid", NOBODY, "--regid", NOBODY, "--clear-groups",
                             "--pdeathsig", "keep", *argv, **options)

    def start(self, *arguments: object, **options: Any) -> Running:
        return self.spawn(self._programs / "muster", *arguments, **options)

    def close(self) -> list[str]:
        problems = super().close()
        shutil.rmtree(self._root)
        return problems
