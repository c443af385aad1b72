"""What /proc says about processes."""

from __future__ import annotations

import os
from pathlib import Path


def _read(pid: int, name: str) -> bytes:
    try:
        return Path(f"/proc/{pid}/{name}").read_bytes()
    except OSError:
        return b""


def is_alive(pid: int) -> bool:
    """A zombie counts as dead: whether anyone reaps an orphan depends on the machine's init."""
    state = _read(pid, "stat").rpartition(b")")[2].split()[:1]
    return state not in ([], [b"Z"], [b"X"])


def with_variable(entry: str) -> dict[int, str]:
    """The command line of every process that has NAME=VALUE in its environment."""
    pids = (int(name) for name in os.listdir("/proc") if name.isdigit())
    return {pid: _read(pid, "cmdline").replace(b"\0", b" ").decode(errors="replace")
            for pid in pids if entry.encode() in _read(pid, "environ").split(b"\0")}


def parent_of(pid: int) -> int:
    fields = _read(pid, "stat").rpartition(b")")[2].split()
    return int(fields[1]) if fields else 0
