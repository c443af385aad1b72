"""A test's own TMPDIR, and what Muster leaves in it or in /dev/shm."""

from __future__ import annotations

import ctypes
import functools
import shutil
import tempfile
from pathlib import Path

_CLONE_NEWNS = 0x20000
_MS_REC_PRIVATE = 0x4000 | 0x40000


@functools.lru_cache(maxsize=None)
def has_private_shared_memory() -> bool:
    """Gives this pytest process an empty /dev/shm that only it and its children see, which takes root.
    In the common one, a test's leftovers cannot be told from the folders of jobs that run beside it."""
    libc = ctypes.CDLL(None)
    return (libc.unshare(_CLONE_NEWNS) == 0
            and libc.mount(None, b"/", None, ctypes.c_ulong(_MS_REC_PRIVATE), None) == 0
            and libc.mount(b"tmpfs", b"/dev/shm", b"tmpfs", ctypes.c_ulong(0), None) == 0)


class Scratch:
    def __init__(self) -> None:
        self.watches_shared_memory = has_private_shared_memory()
        self.is_checked = True
        # Muster passes over a TMPDIR that is too long to hold sockets, as pytest's own folders are.
        self.folder = Path(tempfile.mkdtemp(prefix="test-muster-", dir="/tmp"))

    def contents(self) -> list[Path]:
        shared = Path("/dev/shm").glob("muster-*") if self.watches_shared_memory else []
        return [*self.folder.iterdir(), *shared]

    def remove(self) -> None:
        for path in [*self.contents(), self.folder]:
            shutil.rmtree(path, ignore_errors=True)
