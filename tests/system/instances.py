"""An instance as a test drives it: started, given jobs, crashed, and stopped afterwards."""

from __future__ import annotations

import contextlib
import json
import os
import signal
from collections import Counter
from pathlib import Path
from typing import Any, Iterable, Iterator

import pytest

from .harness import Muster, Running
from .jobs import steps_of
from .processes import is_alive, parent_of, state_of
from .waiting import wait_until

TWO_NODES = ("--local-nodes", "2", "--node-cores", "2")


def freeze(pid: int) -> None:
    assert pid > 1, "that process has gone"
    os.kill(pid, signal.SIGSTOP)
    wait_until(lambda: state_of(pid) == "T", f"{pid} has stopped")


def kill_together(pids: Iterable[int]) -> None:
    """They are stopped first, so that none can tidy up after another."""
    victims = list(pids)
    for pid in victims:
        freeze(pid)
    for pid in victims:
        with contextlib.suppress(ProcessLookupError):
            os.kill(pid, signal.SIGKILL)
    wait_until(lambda: not any(map(is_alive, victims)), f"{victims} have died")


def wait_for_text(command: Running, text: str) -> None:
    wait_until(lambda: text in command.out() + command.err(), f"{command.argv} has written {text!r}")


def tally(muster: Muster, name: str = "ran") -> Counter[str]:
    """How often each line has been added to a file."""
    return Counter(muster.read(name).splitlines() if (muster.folder / name).exists() else [])


class Instance:
    """The state folder's standing instance, or else that of its newest running job."""

    def __init__(self, muster: Muster) -> None:
        self.muster = muster
        self._files = 0

    def start(self, *options: object, settings: str = "{}") -> None:
        self.muster.write("settings.yaml", settings)
        self.muster("start", "--config", "settings.yaml", *(options or TWO_NODES))

    def file(self, workflow: str) -> str:
        self._files += 1
        return self.muster.write(f"flow{self._files}.yaml", workflow).name

    def submit(self, workflow: str) -> int:
        return int(self.muster("submit", self.file(workflow)).out)

    def attach(self, workflow: str, *options: object) -> Running:
        return self.muster.start("run", self.file(workflow), *options)

    def wait_for(self, job: int, step: str, **states: str) -> None:
        wait_until(lambda: steps_of(self.muster, job)[step] == states, f"{job}/{step} has {states}")

    def jobs(self) -> list[tuple[int, str]]:
        jobs = json.loads(self.muster("status", "--json").out)["jobs"]
        return sorted((job["id"], job["state"]) for job in jobs)

    def roster(self) -> dict[str, Any]:
        return json.loads(self.muster("nodes", "--json").out)

    def agents(self) -> dict[int, int]:
        """The pid of each node that is up, by its id."""
        return {node["id"]: node["pid"] for node in self.roster()["nodes"] if node["state"] == "up"}

    def controller(self) -> int:
        return self.roster()["controller"]["pid"]

    @contextlib.contextmanager
    def gap(self, controller: int = 0) -> Iterator[None]:
        """Kills the controller, and keeps its keeper from starting another until the block ends."""
        controller = controller or self.controller()
        keeper = parent_of(controller)
        freeze(keeper)
        try:
            kill_together([controller])
            yield
        finally:
            os.kill(keeper, signal.SIGCONT)

    def crash(self) -> None:
        """Returns once the next controller answers."""
        old = self.controller()
        kill_together([old])
        assert self.controller() != old

    def behead(self) -> None:
        """Kills the keeper and the controller, and leaves the nodes."""
        controller = self.controller()
        kill_together([parent_of(controller), controller])

    def journals(self) -> list[Path]:
        """In shared memory. They are found through the keeper, since other instances may have some there."""
        files = Path(f"/proc/{parent_of(self.controller())}/fd").iterdir()
        return [path for path in map(Path, map(os.readlink, files)) if path.parent == Path("/dev/shm")]


@pytest.fixture
def instance(muster: Muster) -> Iterator[Instance]:
    """Starts nothing by itself. On the test cluster, ask for it after `cluster`."""
    yield Instance(muster)
    muster("stop", "--cancel", status=None)
