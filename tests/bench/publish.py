"""Prints a run's results as Markdown tables, and draws its plot."""

from __future__ import annotations

import argparse
from pathlib import Path

from . import plot, report, results
from .series import SERIES, TABLES


def main() -> None:
    parser = argparse.ArgumentParser(prog="python3 -m tests.bench.publish", description=__doc__)
    parser.add_argument("json", type=Path, nargs="+", help="a row in a later file replaces an earlier one")
    parser.add_argument("--plot", type=Path, required=True, help="the SVG file to write")
    options = parser.parse_args()
    machine, rows = results.load(options.json)
    of = {series.name: sorted((row for row in rows if row.series == series.name and not row.skipped),
                              key=lambda row: row.size) for series in SERIES}
    print(f"Measured on {machine}. Bold marks a missed target. Growth is the time, then the memory, as a\n"
          "multiple of that at a tenth of the size. Its target is 12 at most, "
          "and 1.2 for the time of `ceiling`.\n")
    for title, table in TABLES.items():
        if measured := [row for series in table for row in of[series.name]]:
            print(report.markdown(title, measured))
    options.plot.write_text(plot.svg([of[series.name] for series in SERIES if series.plotted]))


if __name__ == "__main__":
    main()
