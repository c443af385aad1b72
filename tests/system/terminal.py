"""A terminal for a test to read and type at."""

from __future__ import annotations

import contextlib
import fcntl
import os
import pty
import struct
import termios

from .harness import Muster, Running
from .waiting import eventually


class Terminal:
    def __init__(self) -> None:
        self._screen, self.device = pty.openpty()
        self.resize(24, 100)
        os.set_blocking(self._screen, False)
        self._text = ""

    def resize(self, rows: int, columns: int) -> None:
        fcntl.ioctl(self._screen, termios.TIOCSWINSZ, struct.pack("4H", rows, columns, 0, 0))

    def text(self) -> str:
        with contextlib.suppress(BlockingIOError):
            while data := os.read(self._screen, 65536):
                self._text += data.decode(errors="replace")
        return self._text

    def type(self, keys: str) -> None:
        os.write(self._screen, keys.encode())

    def expect(self, text: str) -> None:
        assert eventually(lambda: text in self.text()), f"{text!r} is not in {self.text()!r}"

    def foreground_group(self) -> int:
        return os.tcgetpgrp(self._screen)

    def start(self, muster: Muster, *argv: object) -> Running:
        """Starts a program that this terminal controls."""
        return muster.spawn(*argv, stdin=self.device, stdout=self.device, stderr=self.device,
                            preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0))

    def close(self) -> None:
        os.close(self._screen)
        os.close(self.device)
