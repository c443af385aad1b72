"""What /proc says about processes."""

from __future__ import annotations

import os
import re
import time
from pathlib import Path


def _read(pid: int, name: str) -> bytes:
    try:
        return Path(f"/proc/{pid}/{name}").read_bytes()
    except OSError:
        return b""


def state_of(pid: int) -> str:
    """The letter that ps shows, or "" for a process that has gone."""
    return _read(pid, "stat").rpartition(b")")[2][1:2].decode()


def is_alive(pid: int) -> bool:
    """A zombie counts as dead: whether anyone reaps an orphan depends on the machine's init."""
    return state_of(pid) not in ("", "Z", "X")


def with_variable(entry: str) -> dict[int, str]:
    """The command line of every process that has NAME=VALUE in its environment."""
    pids = (int(name) for name in os.listdir("/proc") if name.isdigit())
    return {pid: _read(pid, "cmdline").replace(b"\0", b" ").decode(errors="replace")
            for pid in pids if entry.encode() in _read(pid, "environ").split(b"\0")}


def parent_of(pid: int) -> int:
    fields = _read(pid, "stat").rpartition(b")")[2].split()
    return int(fields[1]) if fields else 0


def _number(pid: int, name: str, field: str) -> int:
    found = re.search(rf"^{field}:\s*(\d+)", _read(pid, name).decode(), re.MULTILINE)
    return int(found[1]) if found else 0


def peak_memory_bytes(pid: int) -> int:
    return _number(pid, "status", "VmHWM") * 1024


def is_blocked_writing(pid: int) -> bool:
    """For a program that does nothing but write: whether it sleeps, and has just written nothing."""
    before = _number(pid, "io", "wchar")
    time.sleep(0.1)
    return state_of(pid) == "S" and before == _number(pid, "io", "wchar")


def cpu_seconds(pid: int) -> float:
    """Of the threads that are alive, without that of any child."""
    threads = Path(f"/proc/{pid}/task").glob("*")
    return sum(int(_read(int(thread.name), "schedstat").partition(b" ")[0] or 0) for thread in threads) / 1e9
