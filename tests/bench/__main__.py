"""Compares Muster with its peers and with a bare spawn loop. Fails only if Muster itself does."""

from __future__ import annotations

import argparse
import sys
import tempfile
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

from . import report
from .measure import measure
from .rows import ROWS
from .setting import Bench, Unavailable


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="make bench BENCH=", description=__doc__)
    parser.add_argument("build", type=Path, help=argparse.SUPPRESS)
    parser.add_argument("rows", nargs="*", help=f"names, or their beginnings, of: {', '.join(ROWS)}")
    parser.add_argument("--rounds", type=int, default=7)
    parser.add_argument("--smoke", action="store_true", help="run each command once, and no large row")
    options = parser.parse_intermixed_args()
    for start in options.rows:
        if not any(name.startswith(start) for name in ROWS):
            parser.error(f"no row is called {start}; there are: {', '.join(ROWS)}")
    if options.rounds < 1:
        parser.error("--rounds must be 1 or more")
    return options


def run_row(name: str, cleanup: ExitStack, options: argparse.Namespace) -> bool:
    """Prints the row's table, and returns whether Muster worked."""
    programs = options.build / "tests/bench"
    folder = Path(cleanup.enter_context(tempfile.TemporaryDirectory()))
    try:
        row = ROWS[name](Bench(options.build / "muster", programs / "floor", folder, options.smoke, cleanup))
    except Unavailable as reason:
        print(f"{name}: skipped: {reason}\n")
        return True
    row, rounds = (replace(row, repeats=1), 1) if options.smoke else (row, options.rounds)
    timings = measure(programs / "stopwatch", folder, row, rounds)
    print(report.table(name, row, timings), end="\n\n", flush=True)
    return timings["muster"].median is not None


def main() -> int:
    options = parse_arguments()
    print(report.heading(), flush=True)
    worked = True
    for name in ROWS:
        # A million indices take minutes, so those rows run only when named.
        chosen = name.startswith(tuple(options.rows)) if options.rows else not name.startswith("million")
        if chosen and not (options.smoke and name.endswith("-large")):
            with ExitStack() as cleanup:
                worked &= run_row(name, cleanup, options)
    return 0 if worked else 1


if __name__ == "__main__":
    sys.exit(main())
