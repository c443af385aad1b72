"""The test's side of bin/hold: see which tasks started, and decide when and how each one ends."""

from __future__ import annotations

import os
from pathlib import Path

from .processes import is_alive
from .waiting import wait_until


class Holds:
    def __init__(self, folder: Path) -> None:
        folder.mkdir()
        self.folder = folder

    def started(self) -> set[str]:
        return {path.stem for path in self.folder.glob("*.pid")}

    def survived(self) -> set[str]:
        """Those that lived until they were released."""
        return {path.stem for path in self.folder.glob("*.survived")}

    def pid(self, name: str) -> int:
        return int(os.readlink(self.folder / f"{name}.pid"))

    def alive(self) -> set[str]:
        return {name for name in self.started() if is_alive(self.pid(name))}

    def wait_started(self, *names: str) -> None:
        wait_until(lambda: self.started() >= set(names), f"{names} have started")

    def wait_ended(self, *names: str) -> None:
        wait_until(lambda: not self.alive() & set(names), f"{names} have ended")

    def release(self, name: str, status: int = 0) -> None:
        (self.folder / f"{name}.status").symlink_to(str(status))

    def release_all(self) -> None:
        """Releases those that have yet to start, too."""
        (self.folder / "release-all").touch()
