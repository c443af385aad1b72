"""Times the contenders of one row, in turn, so that a change in the machine's load meets them all."""

from __future__ import annotations

import contextlib
import os
import shutil
import signal
import subprocess
import tempfile
import time
from pathlib import Path

from ..system.processes import cpu_seconds, peak_memory_bytes, with_variable
from .row import Row, Timing, Timings
from .setting import TIMEOUT_SECONDS, Bench, words

PEER_TIMEOUT_SECONDS = 15
# A quick contender runs several times in its turn.
TURN_SECONDS = 0.05
MOST_REPEATS = 20
# Every process that the benchmark starts has this variable, set to the benchmark's process id.
MARK = "BENCH_PROCESS"
CUT_OFF, LEFT_OUT = "cut off", "left out"


class Failure(Exception):
    pass


def _end(process: subprocess.Popen[bytes]) -> None:
    """SIGTERM comes first, so that a launcher can end what it has started in other sessions."""
    with contextlib.suppress(ProcessLookupError):
        os.killpg(process.pid, signal.SIGTERM)
        process.wait()
        for _ in range(30):
            time.sleep(0.1)
            os.killpg(process.pid, 0)
        os.killpg(process.pid, signal.SIGKILL)


def _is_peer(name: str) -> bool:
    return name not in ("muster", "floor")


def _run_under(meter: list[object], bench: Bench, row: Row, name: str) -> list[tuple[float, float]]:
    """Returns the seconds and megabytes that the meter printed for each run."""
    command = row.contenders[name]
    program = command and shutil.which(str(command[0]))
    if not program:
        raise Failure("not installed")
    argv = words([*meter, row.statuses.get(name, row.status), program, *command[1:]])
    timeout = PEER_TIMEOUT_SECONDS if _is_peer(name) else row.timeout_seconds
    with tempfile.TemporaryFile() as errors, subprocess.Popen(
            argv, cwd=bench.folder, env={**os.environ, **row.env}, stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE, stderr=errors, start_new_session=True) as process:
        try:
            out = process.communicate(timeout=timeout)[0]
        except subprocess.TimeoutExpired:
            raise Failure(f"{CUT_OFF} after {timeout} s") from None
        finally:
            if process.returncode is None:
                _end(process)
        if process.returncode:
            errors.seek(0)
            said = " ".join(errors.read().decode(errors="replace").split())
            raise Failure(f"failed: {said[-200:] or 'a wrong exit status'}")
    return [(float(seconds), int(kb) / 1024) for seconds, kb in map(bytes.split, out.splitlines())]


def _take_turn(bench: Bench, row: Row, name: str, timing: Timing, repeats: int) -> None:
    contender = row.contenders[name]
    if callable(contender):
        for run in (contender() for _ in range(repeats)):
            timing.add(run if isinstance(run, Timing) else Timing([run]))
        return
    if row.before:
        row.before()
    for seconds, mb in _run_under([bench.program("stopwatch"), repeats], bench, row, name):
        timing.add(Timing([seconds], mb))


def _standing() -> list[int]:
    """Muster's processes that are alive between runs."""
    return [pid for pid, command in with_variable(f"{MARK}={os.getpid()}").items()
            if Path(command.partition(" ")[0]).name.startswith("muster")]


def _census(bench: Bench, row: Row) -> tuple[float, float]:
    """Muster's CPU seconds in one run, with those of a standing instance, and its peak megabytes."""
    if row.before:
        row.before()
    standing = {pid: cpu_seconds(pid) for pid in _standing()}
    ((seconds, mb),) = _run_under([bench.program("census")], bench, row, "muster")
    return seconds + sum(max(0, cpu_seconds(pid) - before) for pid, before in standing.items()), mb


def _is_hopeless(smaller: Timing) -> bool:
    return smaller.absence.startswith((CUT_OFF, LEFT_OUT)) or (smaller.median or 0) > PEER_TIMEOUT_SECONDS / 5


def _has_had_enough(name: str, timing: Timing, spent: float, enough: float) -> bool:
    """Muster and the floor may take longer, to make the three runs that a median needs."""
    return spent > (enough if _is_peer(name) or len(timing.seconds) >= 3 else 3 * enough)


def measure(bench: Bench, row: Row, rounds: int, enough_seconds: float, at_a_tenth: Timings) -> Timings:
    timings = {name: Timing() for name in row.contenders}
    for name, timing in timings.items():
        if _is_peer(name) and _is_hopeless(at_a_tenth.get(name, Timing())):
            timing.absence = f"{LEFT_OUT}: slow at a tenth"
    # The census comes first, and so also warms the caches.
    traced = not callable(row.contenders["muster"]) and row.timeout_seconds <= TIMEOUT_SECONDS
    census = _census(bench, row) if traced else None
    spent = dict.fromkeys(timings, 0.0)
    order = list(timings)
    for _ in range(rounds):
        for name in order:
            timing = timings[name]
            if timing.absence or _has_had_enough(name, timing, spent[name], enough_seconds):
                continue
            fitting = 0 if row.before or not spent[name] else TURN_SECONDS * len(timing.seconds) / spent[name]
            start = time.perf_counter()
            try:
                _take_turn(bench, row, name, timing, min(int(fitting) + 1, MOST_REPEATS))
            except Failure as failure:
                timing.absence = str(failure)
            spent[name] += time.perf_counter() - start
        order.append(order.pop(0))
    ours = timings["muster"]
    if census:
        ours.cpu_seconds, ours.peak_mb = census
    ours.peak_mb = max([ours.peak_mb or 0, *(peak_memory_bytes(pid) / 2**20 for pid in _standing())]) or None
    return timings
