"""What a row is given to set itself up with."""

from __future__ import annotations

import os
import random
import select
import shlex
import subprocess
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from typing import Iterable

TRUE = "/bin/true"
# How many cores every workflow runner is told to use.
CORES = 2
TIMEOUT_SECONDS = 180


class Unavailable(Exception):
    """Something that the whole row needs is missing."""


def words(command: Iterable[object]) -> list[str]:
    return [str(word) for word in command]


def in_turn(*commands: list[object] | str) -> list[object]:
    """One command that runs them all, unless one fails. A string is shell code."""
    return ["sh", "-ec", "\n".join(each if isinstance(each, str) else shlex.join(words(each))
                                   for each in commands)]


@dataclass
class Bench:
    build: Path
    # The row's own, in which its commands run.
    folder: Path
    # Lasts for the whole run, for what is slow to make.
    shared: Path
    # Only checks that the rows work.
    smoke: bool
    # Unwound once the row has been measured.
    cleanup: ExitStack
    # Gives a row the same shape in every run.
    random: random.Random = field(default_factory=lambda: random.Random(1))

    @property
    def muster(self) -> Path:
        return self.build / "muster"

    def program(self, name: str) -> Path:
        return self.build / "tests/bench" / name

    def floor(self, count: int, at_once: int = CORES, *command: object) -> list[object]:
        return [self.program("floor"), count, at_once, *(command or [TRUE])]

    def write(self, name: str, text: str) -> Path:
        path = self.folder / name
        path.write_text(text)
        return path

    def lines(self, name: str, lines: Iterable[object]) -> Path:
        return self.write(name, "".join(f"{line}\n" for line in lines))

    def text(self, size: int) -> Path:
        """A file of that many bytes, in lines of 64."""
        return self.write("text", f"{'x' * 63}\n" * (size // 64))

    def word(self) -> str:
        return self.random.randbytes(self.random.randint(1, 30)).hex()

    def variables(self, count: int) -> dict[str, str]:
        return {f"VARIABLE_{n}": self.word() for n in range(count)}

    def workflow(self, steps: dict[str, str], name: str = "workflow") -> Path:
        """Each step's keys are given as they stand between braces."""
        return self.lines(f"{name}.yaml", ["steps:", *(f"  {step}: {{{steps[step]}}}" for step in steps)])

    def muster_run(self, steps: dict[str, str], *options: object, cores: int = CORES) -> list[object]:
        return [self.muster, "run", "--node-cores", cores, *options, self.workflow(steps)]

    def run(self, command: Iterable[object], status: int = 0, seconds: float = TIMEOUT_SECONDS) -> str:
        """Runs a command untimed, and returns its output."""
        done = subprocess.run(words(command), cwd=self.folder, stdin=subprocess.DEVNULL, capture_output=True,
                              text=True, timeout=seconds)
        if done.returncode != status:
            raise RuntimeError(f"{' '.join(done.args)} exited with {done.returncode}: {done.stderr[-300:]}")
        return done.stdout

    def fifo(self, name: str) -> int:
        os.mkfifo(self.folder / name)
        descriptor = os.open(self.folder / name, os.O_RDWR)
        self.cleanup.callback(os.close, descriptor)
        return descriptor


def await_tasks(fifo: int, count: int = 1, seconds: float = TIMEOUT_SECONDS) -> None:
    """Each task writes one byte when it has started."""
    for _ in range(count):
        if not select.select([fifo], [], [], seconds)[0]:
            raise TimeoutError(f"no task started within {seconds} s")
        os.read(fifo, 1)
