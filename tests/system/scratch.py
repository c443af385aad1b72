"""A test's own TMPDIR, and what Muster leaves in it or in /dev/shm."""

from __future__ import annotations

import contextlib
import ctypes
import os
import re
import shutil
import tempfile
from pathlib import Path

_IN_CREATE = 0x100


class Scratch:
    """Muster gives its folder in /dev/shm the same name as the one in TMPDIR. Noting every name that appears
    in TMPDIR, however briefly, therefore tells this test's shared memory from that of tests beside it."""

    def __init__(self) -> None:
        # Muster passes over a TMPDIR that is too long to hold sockets, as pytest's own folders are.
        self.folder = Path(tempfile.mkdtemp(prefix="test-muster-", dir="/tmp"))
        self._names: set[str] = set()
        libc = ctypes.CDLL(None, use_errno=True)
        self._watch = libc.inotify_init1(os.O_NONBLOCK | os.O_CLOEXEC)
        if self._watch < 0 or libc.inotify_add_watch(self._watch, bytes(self.folder), _IN_CREATE) < 0:
            raise OSError(ctypes.get_errno(), f"cannot watch {self.folder}")

    def contents(self) -> list[Path]:
        with contextlib.suppress(BlockingIOError):
            while events := os.read(self._watch, 65536):
                self._names.update(name.decode() for name in re.findall(rb"muster-\w+", events))
        shared = (Path("/dev/shm", name) for name in self._names)
        return [*self.folder.iterdir(), *filter(Path.exists, shared)]

    def remove(self) -> None:
        for path in [*self.contents(), self.folder]:
            shutil.rmtree(path, ignore_errors=True)
        os.close(self._watch)
