from __future__ import annotations

from pathlib import Path
from typing import Iterator

import pytest

from .harness import BUILD, Muster


def pytest_sessionstart() -> None:
    if not (BUILD / "muster").exists():
        raise pytest.UsageError(f"{BUILD} has no muster: build it, or name another folder in TEST_BUILD")


@pytest.fixture
def muster(tmp_path: Path) -> Iterator[Muster]:
    """Fails the test if it leaves a process, a temporary file or a sanitizer's report behind."""
    harness = Muster(tmp_path)
    yield harness
    problems = harness.close()
    if problems:
        pytest.fail("left behind:\n" + "\n".join(problems), pytrace=False)
