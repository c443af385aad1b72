"""One machine of the test cluster: a network, UTS and mount namespace, held by nothing but descriptors."""

from __future__ import annotations

import contextlib
import ctypes
import os
import socket
import subprocess
from pathlib import Path
from typing import Iterator

SYSTEM_PATH = "/usr/sbin:/usr/bin:/sbin:/bin"

_KINDS = {"net": 0x40000000, "uts": 0x04000000, "mnt": 0x00020000}
_CLONE_FS = 0x200
_MS_BIND = 0x1000
_MS_REC_PRIVATE = 0x4000 | 0x40000
_MNT_DETACH = 2


def _call(function: str, *arguments: object) -> None:
    if getattr(ctypes.CDLL(None, use_errno=True), function)(*arguments) != 0:
        raise OSError(ctypes.get_errno(), f"{function}{arguments}: {os.strerror(ctypes.get_errno())}")


def _mount(source: object, target: object, kind: bytes | None, flags: int) -> None:
    _call("mount", str(source).encode(), str(target).encode(), kind, ctypes.c_ulong(flags), None)


def _open_namespaces() -> dict[str, int]:
    return {kind: os.open(f"/proc/thread-self/ns/{kind}", os.O_RDONLY) for kind in _KINDS}


def _move_to(namespaces: dict[str, int]) -> None:
    folder = os.getcwd()
    _call("unshare", _CLONE_FS)  # A thread that shares its working folder cannot change its mounts.
    for descriptor in namespaces.values():
        _call("setns", descriptor, 0)
    os.chdir(folder)


@contextlib.contextmanager
def _coming_back() -> Iterator[None]:
    before = _open_namespaces()
    try:
        yield
    finally:
        _move_to(before)
        for descriptor in before.values():
            os.close(descriptor)


def has_privilege() -> bool:
    try:
        with _coming_back():
            _call("unshare", sum(_KINDS.values()))
    except PermissionError:
        return False
    return os.geteuid() == 0


class Machine:
    def __init__(self, name: str, address: str) -> None:
        self.name, self.address = name, address
        with _coming_back():
            _call("unshare", sum(_KINDS.values()))
            _mount("none", "/", None, _MS_REC_PRIVATE)
            socket.sethostname(name)
            self._namespaces = _open_namespaces()
            self._root = os.open("/", os.O_PATH)
        self.network = self._namespaces["net"]

    @contextlib.contextmanager
    def entered(self) -> Iterator[None]:
        """Meanwhile this thread is on the machine. The processes and sockets that it makes stay there."""
        with _coming_back():
            _move_to(self._namespaces)
            yield

    def path(self, path: object) -> Path:
        """Leads from anywhere to what the machine has at this absolute path."""
        return Path(f"/proc/{os.getpid()}/fd/{self._root}{path}")

    def has(self, pid: int) -> bool:
        try:
            return os.path.samestat(os.stat(f"/proc/{pid}/ns/net"), os.fstat(self.network))
        except OSError:
            return False

    def run(self, *argv: object, text: str = "") -> str:
        """Runs a system command to a good end, with `text` as its input, and returns its output."""
        with self.entered():
            done = subprocess.run([str(word) for word in argv], input=text, capture_output=True, text=True,
                                  env={"PATH": SYSTEM_PATH}, timeout=90)
        assert done.returncode == 0, f"{argv} failed on {self.name}: {done.stderr}"
        return done.stdout

    def ip(self, *commands: str) -> None:
        self.run("ip", "-batch", "-", text="\n".join([*commands, ""]))

    def mount_empty(self, folder: object) -> None:
        with self.entered():
            _mount("tmpfs", folder, b"tmpfs", 0)

    def mount(self, source: object, target: object) -> None:
        with self.entered():
            _mount(source, target, None, _MS_BIND)

    def unmount(self, target: object) -> None:
        with self.entered():
            _call("umount2", str(target).encode(), _MNT_DETACH)

    def close(self) -> None:
        for descriptor in (*self._namespaces.values(), self._root):
            os.close(descriptor)
