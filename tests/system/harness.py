"""Runs the built `muster` in a folder and an environment that belong to one test."""

from __future__ import annotations

import contextlib
import functools
import json
import os
import re
import shutil
import signal
import subprocess
import textwrap
import uuid
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pytest

from ..mpis import PROJECT
from . import processes
from .holds import Holds
from .scratch import Scratch
from .waiting import eventually

HERE = Path(__file__).resolve().parent
BUILD = Path(os.environ.get("TEST_BUILD", PROJECT / "build")).resolve()

# With this, a test behaves alike on machines of every size.
ROOMY = ("--node-cores", "16")

# How often the tests of crashes at seeded moments strike.
CRASHES = int(os.environ.get("TEST_CRASHES", 100))

# A command ends if pytest is killed, and does not inherit the ignored SIGINT of a run in the background.
_WRAPPERS = ("setpriv", "--pdeathsig", "TERM", "env", "--default-signal")


def require(present: object, what: str) -> None:
    """Skips the test for want of something that can be installed, except where everything should be."""
    if not present:
        (pytest.fail if os.environ.get("TEST_REQUIRE_ALL") else pytest.skip)(f"{what} is not installed")


@dataclass
class Result:
    status: int
    out: str
    err: str

    @property
    def lines(self) -> list[str]:
        return self.out.splitlines()

    @property
    def messages(self) -> list[str]:
        """Muster's own lines."""
        return [line for line in self.err.splitlines() if line.startswith("muster: ")]

    def said(self, *words: str) -> bool:
        """Whether one of Muster's own lines has all of these."""
        return any(all(word in line for word in words) for line in self.messages)


class Running:
    """A command in its own session. Its output goes to files, which never block it and outlive it."""

    def __init__(self, argv: list[str], log: Path, **options: Any) -> None:
        self._out, self._err = log.with_suffix(".out"), log.with_suffix(".err")
        with self._out.open("wb") as out, self._err.open("wb") as err:
            options = {"stdin": subprocess.DEVNULL, "stdout": out, "stderr": err, **options}
            self.process = subprocess.Popen([*_WRAPPERS, *argv], start_new_session=True, **options)
        self.argv = argv
        self.pid = self.process.pid

    def out(self) -> str:
        return self._out.read_bytes().decode(errors="surrogateescape")

    def err(self) -> str:
        return self._err.read_bytes().decode(errors="surrogateescape")

    def wait(self, status: int | None = 0) -> Result:
        """Waits for the end, and checks the exit status unless that is None."""
        assert eventually(lambda: self.process.poll() is not None), f"{self.argv} hangs:\n{self.err()}"
        result = Result(self.process.returncode, self.out(), self.err())
        assert status in (None, result.status), f"{self.argv} gave {result.status}:\n{result.err}"
        return result


class Muster:
    def __init__(self, root: Path) -> None:
        self.folder = root / "work"
        self._logs = root / "logs"
        self.folder.mkdir()
        self._logs.mkdir()
        self.holds = Holds(root / "holds")
        self.scratch = Scratch()
        self._commands: list[Running] = []
        self.env = {
            "PATH": f"{BUILD}:{HERE / 'bin'}:{os.environ['PATH']}",
            "LD_LIBRARY_PATH": os.environ.get("LD_LIBRARY_PATH", ""),
            "HOME": str(root),
            "TMPDIR": str(self.scratch.folder),
            "TEST_HOLDS": str(self.holds.folder),
            "TEST_MARKER": uuid.uuid4().hex,
            "ASAN_OPTIONS": f"detect_leaks=1:log_path={self._logs}/sanitizer",
            "UBSAN_OPTIONS": f"print_stacktrace=1:log_path={self._logs}/sanitizer",
        }

    def write(self, name: str, text: str, mode: int = 0o644) -> Path:
        """Writes indented text, without its indent and its first newline."""
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(textwrap.dedent(text).lstrip("\n"))
        path.chmod(mode)
        return path

    def read(self, name: str) -> str:
        return (self.folder / name).read_text()

    def spawn(self, *argv: object, **options: Any) -> Running:
        """Starts any program, with further options for Popen."""
        log = self._logs / str(len(self._commands))
        command = Running([str(word) for word in argv], log, cwd=self.folder, env=self.env, **options)
        self._commands.append(command)
        return command

    def start(self, *arguments: object, **options: Any) -> Running:
        return self.spawn(BUILD / "muster", *arguments, **options)

    def __call__(self, *arguments: object, status: int | None = 0) -> Result:
        return self.start(*arguments).wait(status)

    def shell(self, script: str, status: int | None = 0) -> Result:
        return self.spawn("bash", "-c", script).wait(status)

    def start_workflow(self, workflow: str, *arguments: object, **options: Any) -> Running:
        self.write("flow.yaml", workflow)
        return self.start("run", "flow.yaml", *arguments, **options)

    def run(self, workflow: str, *arguments: object, status: int | None = 0) -> Result:
        return self.start_workflow(workflow, *arguments).wait(status)

    def plan(self, workflow: str, *arguments: object) -> dict[str, dict[str, Any]]:
        """The planned steps, by name."""
        self.write("flow.yaml", workflow)
        plan = json.loads(self("plan", "flow.yaml", "--json", *arguments).out)
        return {step["name"]: step for step in plan["steps"]}

    def processes(self) -> dict[int, str]:
        """Everything alive that this test started, however indirectly."""
        return processes.with_variable(f"TEST_MARKER={self.env['TEST_MARKER']}")

    def named(self, program: str) -> list[int]:
        """Those of them whose command line starts with this program."""
        return [pid for pid, line in self.processes().items() if Path(line.partition(" ")[0]).name == program]

    def leftovers(self) -> list[str]:
        return [*(f"process {pid}: {command}" for pid, command in self.processes().items()),
                *(f"file {path}" for path in self.scratch.contents() if self.scratch.is_checked)]

    def _sanitizer_reports(self) -> list[str]:
        """Found apart from exit statuses, which a test may expect to be bad. gcc's UBSan ignores log_path."""
        reports = [path.read_text(errors="replace") for path in self._logs.glob("sanitizer.*")]
        errors = (command.err() for command in self._commands)
        return [*reports, *filter(re.compile(r": runtime error: |ERROR: \w+Sanitizer").search, errors)]

    def close(self) -> list[str]:
        """Returns what went wrong behind the test's back, and cleans up after it."""
        # After SIGKILL, the clean-up outlasts the command that the test waited for.
        is_clean = eventually(lambda: not self.leftovers(), seconds=15)
        problems = ([] if is_clean else self.leftovers()) + self._sanitizer_reports()
        eventually(lambda: is_clean or self._kill_remaining())
        for command in self._commands:
            command.process.wait()
        self.scratch.remove()
        return problems

    def _kill_remaining(self) -> bool:
        remaining = self.processes()
        for pid in remaining:
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
        return not remaining


@functools.lru_cache(maxsize=None)
def is_sanitized() -> bool:
    return b"__asan_init" in (BUILD / "muster").read_bytes()


def assert_small(pid: int, limit_bytes: int) -> None:
    """The sanitizers hold on to freed memory, so their builds are not held to a size."""
    if not is_sanitized():
        assert 0 < processes.peak_memory_bytes(pid) < limit_bytes


def require_program(name: str) -> None:
    require(shutil.which(name), name)
