"""Rows for one step of many indices."""

from __future__ import annotations

import itertools
from pathlib import Path

from . import peers
from .row import Contender, Row
from .setting import CORES, TIMEOUT_SECONDS, TRUE, Bench
from .targets import megabytes, milliseconds, times

# It reads the index's own variable, so bash cannot be left out.
SCRIPT = 'for n in 1 2 3; do [[ ${MUSTER_INDEX-0} != x$n ]]; done'
# Flux starts some forty tasks a second.
MOST_FOR_FLUX = 100


def _parallel(*arguments: object) -> list[object]:
    return ["parallel", "-j", CORES, *arguments]


def _xargs(items: Path, *arguments: object) -> list[object]:
    return ["xargs", "-a", items, "-P", CORES, *arguments]


def _same_command(bench: Bench, count: int, run: str, *command: object) -> dict[str, Contender]:
    """Leaves the file "numbers", with a line for each index."""
    return {"muster": bench.muster_run({"a": f"count: {count}, run: {run}"}),
            "xargs": _xargs(bench.lines("numbers", range(count)), "-I", "{}", *command),
            "floor": bench.floor(count, CORES, *command)}


def _task_variables(bench: Bench) -> list[str]:
    bench.run(bench.muster_run({"a": "run: [env], stdout: variables"}))
    entries = (bench.folder / "variables").read_text().splitlines()
    return [entry for entry in entries if entry.startswith(("MUSTER_", "PMI", "OMP", "MPI"))]


def indices(bench: Bench, count: int) -> Row:
    variables = _task_variables(bench)
    contenders = _same_command(bench, count, TRUE, TRUE)
    contenders["GNU parallel"] = _parallel("-a", "numbers", TRUE)
    contenders["floor + variables"] = ["env", *variables, *bench.floor(count)]
    flux = {}
    if count <= MOST_FOR_FLUX:
        flux = peers.start_flux(bench)
        contenders["Flux"] = ["flux", "submit", "--quiet", "--wait", f"--cc=1-{count}", TRUE] if flux else []
    return Row(f"N indices of `{TRUE}`", contenders, [times(1.15, "floor")], env=flux)


def scripts(bench: Bench, count: int) -> Row:
    return Row("N indices of a script that needs bash",
               _same_command(bench, count, f"'{SCRIPT}'", "/bin/bash", "-euo", "pipefail", "-c", SCRIPT))


def environment(bench: Bench, count: int) -> Row:
    return Row("100 indices, with N variables", _same_command(bench, 100, TRUE, TRUE),
               env=bench.variables(count))


def printing(bench: Bench, count: int) -> Row:
    """GNU parallel is the peer that also keeps each task's output apart."""
    text = bench.text(4096)
    contenders = _same_command(bench, count, f"[/bin/cat, {text}]", "/bin/cat", text)
    contenders["GNU parallel"] = _parallel("-a", "numbers", "-N0", "/bin/cat", text)
    return Row("N indices print 4 KB each; only Muster stores it", contenders)


def torrent(bench: Bench, size: int) -> Row:
    return Row("two indices print N MB in all, which is stored",
               {"muster": bench.muster_run({"a": f"count: 2, run: [cat, {bench.text(size << 19)}]"})})


def matrix(bench: Bench, count: int) -> Row:
    axes = {"mesh": range(count // 10), "order": range(5), "solver": ["cg", "gmres"]}
    lists = ", ".join(f"{name}: [{', '.join(map(str, values))}]" for name, values in axes.items())
    arguments = ", ".join(f"'${{{name}}}'" for name in axes)
    combinations = (" ".join(map(str, values)) for values in itertools.product(*axes.values()))
    return Row("a matrix of N combinations of three names", {
        "muster": bench.muster_run({"a": f"matrix: {{{lists}}}, run: [{TRUE}, {arguments}]"}),
        "xargs": _xargs(bench.lines("combinations", combinations), "-L", 1, TRUE),
        "GNU parallel": _parallel(TRUE, *(word for values in axes.values() for word in (":::", *values))),
        "floor": bench.floor(count)})


def sheet(bench: Bench, count: int) -> Row:
    columns = ["sample", "lane", "reads", "mates", "group"]
    rows = [[bench.word() for _ in columns] for _ in range(count)]
    table = bench.lines("samples.csv", map(",".join, [columns, *rows]))
    arguments = ", ".join(f"'${{{name}}}'" for name in columns)
    return Row("a sample sheet of N rows and five columns", {
        "muster": bench.muster_run({"a": f"each-row: {table}, run: [{TRUE}, {arguments}]"}),
        "xargs": _xargs(bench.lines("samples", map(" ".join, rows)), "-L", 1, TRUE),
        "GNU parallel": _parallel("--colsep", ",", "--header", ":", "-a", table, TRUE),
        "floor": bench.floor(count)})


def retries(bench: Bench, attempts: int) -> Row:
    count = attempts // 3
    return Row("N attempts, all failing: three at each index", {
        "muster": bench.muster_run({"a": f"count: {count}, retries: 2, run: /bin/false"}),
        "GNU parallel": _parallel("--retries", 3, "-a", bench.lines("numbers", range(count)), "/bin/false"),
        "floor": bench.floor(3 * count),
    }, statuses={"muster": 1, "GNU parallel": min(count, 101)})


def first_index(bench: Bench, digits: int) -> Row:
    """The time includes the job's end, so it bounds that to the first index's start."""
    return Row("a count of 10^N, whose first index fails and ends the job",
               {"muster": bench.muster_run({"a": f"count: {10**digits}, on-failure: kill-job, run: exit 3"})},
               [milliseconds(50)], status=3)


def campaign(ragged: bool, bench: Bench, count: int) -> Row:
    """When every third index fails, the sets of indices are as ragged as they get."""
    program = f"[{bench.program('third')}, a line of output]" if ragged else TRUE
    return Row(f"N indices{', which print a line, and of which every third fails' if ragged else ''}",
               {"muster": bench.muster_run({"a": f"count: {count}, run: {program}"})}, [megabytes(50)],
               status=int(ragged), timeout_seconds=max(TIMEOUT_SECONDS, count // 500))
