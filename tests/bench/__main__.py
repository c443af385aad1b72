"""Compares Muster with its peers and with a bare spawn loop. Fails only if Muster itself does."""

from __future__ import annotations

import argparse
import os
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

from ..mpis import OPENMPI_AS_ROOT
from . import report, results, targets
from .measure import MARK, Failure, measure
from .results import Result
from .row import Timing, Timings
from .series import SERIES, Series
from .setting import Bench, Unavailable


def sizes_chosen(series: Series, options: argparse.Namespace) -> list[int]:
    exact = [int(size) for name, _, size in (row.partition("/") for row in options.rows)
             if name == series.name and size.isdigit()]
    named = series.name.startswith(tuple(options.rows)) if options.rows else series.by_default
    usual = ([series.smoke] if series.smoke else []) if options.smoke else series.sizes
    return sorted({*exact, *(usual if named else [])})


def parse_arguments() -> argparse.Namespace:
    names = ", ".join(series.name for series in SERIES)
    parser = argparse.ArgumentParser(prog="make bench BENCH=", description=__doc__)
    parser.add_argument("build", type=Path, help=argparse.SUPPRESS)
    parser.add_argument("rows", nargs="*", help=f"NAME/SIZE, a name, or its beginning, of: {names}")
    parser.add_argument("--rounds", type=int, default=7)
    parser.add_argument("--seconds", type=float, default=2.5,
                        help="a contender that has run this long sits out the remaining rounds")
    parser.add_argument("--json", type=Path, help="where the results go, from the build folder")
    parser.add_argument("--smoke", action="store_true", help="run tiny rows once, and judge nothing")
    options = parser.parse_intermixed_args()
    for row in options.rows:
        alone = argparse.Namespace(rows=[row], smoke=False)
        if not any(sizes_chosen(series, alone) for series in SERIES):
            parser.error(f"no row is called {row}; there are: {names}")
    if options.rounds < 1 or options.seconds < 0:
        parser.error("--rounds must be 1 or more, and --seconds 0 or more")
    options.json = options.build / (options.json or ("bench-smoke.json" if options.smoke else "bench.json"))
    return options


def run_row(series: Series, size: int, at_a_tenth: Timings, shared: Path,
            options: argparse.Namespace) -> Result:
    result = Result(series.name, size, series.unit)
    start = time.perf_counter()
    try:
        with ExitStack() as cleanup:
            folder = Path(cleanup.enter_context(tempfile.TemporaryDirectory()))
            bench = Bench(options.build, folder, shared, options.smoke, cleanup)
            row = series.make(bench, size)
            result.work = row.work
            result.timings = measure(bench, row, 1 if options.smoke else options.rounds, options.seconds,
                                     at_a_tenth)
            usual = [targets.rule] if len(row.contenders) > 1 else []
            if not result.failed:
                judged_by = usual if row.targets is None else row.targets
                result.figures = [target(result.timings) for target in judged_by]
                if at_a_tenth:
                    result.growth = targets.growth(result.timings, at_a_tenth, series.most_time_growth)
    except Unavailable as reason:
        result.skipped = str(reason)
    except (Failure, RuntimeError, OSError, subprocess.SubprocessError) as error:
        result.timings["muster"] = Timing(absence=str(error))
    result.spent_seconds = time.perf_counter() - start
    return result


def main() -> int:
    options = parse_arguments()
    for inherited in ("MAKEFLAGS", "MAKELEVEL", "MFLAGS", "MUSTER_STATE"):
        os.environ.pop(inherited, None)
    os.environ.update({MARK: str(os.getpid()), **OPENMPI_AS_ROOT})
    machine = results.describe_machine()
    print(report.heading(machine), flush=True)
    done: list[Result] = []
    with tempfile.TemporaryDirectory() as shared:
        for series in SERIES:
            by_size: dict[float, Timings] = {}
            for size in sizes_chosen(series, options):
                done.append(run_row(series, size, by_size.get(size / 10, {}), Path(shared), options))
                by_size[size] = done[-1].timings
                results.save(options.json, machine, done)
                print(report.table(done[-1], judged=not options.smoke), end="\n\n", flush=True)
    print(report.summary(done, judged=not options.smoke), f"The results are in {options.json}", sep="\n")
    return int(any(result.failed for result in done))


if __name__ == "__main__":
    sys.exit(main())
