"""Waiting on conditions. The deadline only turns a hang into a failure, so it is far above any real time."""

from __future__ import annotations

import os
import time
from typing import Callable

DEADLINE_SECONDS = float(os.environ.get("TEST_DEADLINE", 90))


def eventually(condition: Callable[[], object], seconds: float = DEADLINE_SECONDS) -> bool:
    """The pauses grow with the wait, since a condition may run a command, and other tests need the cores."""
    start = time.monotonic()
    while not condition():
        waited = time.monotonic() - start
        if waited > seconds:
            return False
        time.sleep(min(0.005 + waited / 10, 0.2))
    return True


def wait_until(condition: Callable[[], object], what: str) -> None:
    assert eventually(condition), f"gave up waiting until {what}"
