"""Stands between a joining node and the test's own instance, to record or hold back what the node sends."""

from __future__ import annotations

import contextlib
import re
import socket
import threading
from typing import Callable

CREDENTIAL = re.compile(rb"MUNGE:[A-Za-z0-9+/=]+:")


class Relay:
    """Make it on the machine where it is to listen. `intercept` sees each credential before it goes on."""

    def __init__(self, target: tuple[str, int], intercept: Callable[[bytes], object]) -> None:
        self.recordings: list[bytearray] = []
        self._target, self._intercept = target, intercept
        self._listener = socket.create_server((target[0], 0))
        self.address = f"{target[0]}:{self._listener.getsockname()[1]}"
        threading.Thread(target=self._accept, daemon=True).start()

    def close(self) -> None:
        self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()

    def _accept(self) -> None:
        with contextlib.suppress(OSError):
            while True:
                threading.Thread(target=self._carry, args=[self._listener.accept()[0]], daemon=True).start()

    def _carry(self, node: socket.socket) -> None:
        with node, socket.create_connection(self._target) as instance:
            recording = bytearray()
            self.recordings.append(recording)
            upwards = threading.Thread(target=self._copy, args=[node, instance, recording], daemon=True)
            upwards.start()
            self._copy(instance, node, bytearray())
            upwards.join()

    def _copy(self, source: socket.socket, sink: socket.socket, recording: bytearray) -> None:
        with contextlib.suppress(OSError):
            while data := source.recv(65536):
                recording += data
                for credential in CREDENTIAL.findall(data):
                    self._intercept(credential)
                sink.sendall(data)
        with contextlib.suppress(OSError):
            sink.shutdown(socket.SHUT_WR)
