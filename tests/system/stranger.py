"""The harness for a user with no privilege. The build and pytest's folders may lie where only root can go, so
that user gets copies in this process's own /dev/shm."""

from __future__ import annotations

import os
import shutil
import tempfile
from pathlib import Path
from typing import Any

from .cluster import STRANGER_UID
from .harness import BUILD, HERE, Muster, Running


def publish_programs(*more: Path) -> Path:
    folder = Path(tempfile.mkdtemp(prefix="programs-", dir="/dev/shm"))
    folder.chmod(0o755)
    for program in (BUILD / "muster", BUILD / "musterd", BUILD / "muster-pmix", *(HERE / "bin").iterdir(),
                    *more):
        Path(shutil.copy(program, folder)).chmod(0o755)
    return folder


class StrangersMuster(Muster):
    def __init__(self, programs: Path) -> None:
        self._root = Path(tempfile.mkdtemp(prefix="home-", dir="/dev/shm"))
        self._programs = programs
        super().__init__(self._root)
        self.scratch.folder.rmdir()
        self.scratch.folder = self._root / "tmp"
        self.scratch.folder.mkdir()
        self.env.update(PATH=f"{programs}:/usr/bin:/bin", TMPDIR=str(self.scratch.folder))
        for path in (self._root, *self._root.iterdir()):
            os.chown(path, STRANGER_UID, STRANGER_UID)

    def spawn(self, *argv: object, **options: Any) -> Running:
        return super().spawn(*argv, user=STRANGER_UID, group=STRANGER_UID, extra_groups=[], **options)

    def start(self, *arguments: object, **options: Any) -> Running:
        return self.spawn(self._programs / "muster", *arguments, **options)

    def close(self) -> list[str]:
        problems = super().close()
        shutil.rmtree(self._root)
        return problems
