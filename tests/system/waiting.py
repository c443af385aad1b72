"""Waiting on conditions. The deadline only turns a hang into a failure, so it is far above any real time."""

from __future__ import annotations

import os
import time
from typing import Callable

DEADLINE_SECONDS = float(os.environ.get("TEST_DEADLINE", 90))


def eventually(condition: Callable[[], object], seconds: float = DEADLINE_SECONDS) -> bool:
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > deadline:
            return False
        time.sleep(0.005)
    return True


def wait_until(condition: Callable[[], object], what: str) -> None:
    assert eventually(condition), f"gave up waiting until {what}"
