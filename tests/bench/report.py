"""Results as text: for the terminal while the benchmark runs, and as Markdown."""

from __future__ import annotations

from .results import Result
from .row import Figure, Timing

_COLUMNS = "  {:<18}{:>12}{:>7}{:>12}{:>10}{:>16}"


def number(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


def duration(seconds: float) -> str:
    return f"{number(seconds)} s" if seconds >= 1 else f"{number(seconds * 1000)} ms"


def is_missed(figure: Figure) -> bool:
    return figure.value is not None and (figure.most is not None and figure.value > figure.most
                                         or figure.least is not None and figure.value < figure.least)


def _figure(figure: Figure, missed: str) -> str:
    """`missed` is the format of a value that misses its target."""
    if figure.value is None:
        return f"not measured: {figure.unit}"
    bounds = "".join(f" ({words} {number(bound)})" for words, bound in
                     (("at most", figure.most), ("at least", figure.least)) if bound is not None)
    return f"{(missed if is_missed(figure) else '{}').format(number(figure.value))} {figure.unit}{bounds}"


def heading(machine: str) -> str:
    titles = _COLUMNS.format("", "median ms", "runs", "own CPU ms", "peak MB", "muster / this")
    return f"{machine}\n\n{titles}"


def _line(name: str, timing: Timing, ours: float | None) -> str:
    if timing.median is None:
        return f"  {name:<18}{timing.absence}"
    return _COLUMNS.format(name, f"{timing.median * 1000:,.2f}", len(timing.seconds),
                           f"{timing.cpu_seconds * 1000:,.1f}" if timing.cpu_seconds else "",
                           f"{timing.peak_mb:,.1f}" if timing.peak_mb else "",
                           f"{ours / timing.median:.2f}" if ours else "")


def table(result: Result, judged: bool) -> str:
    if result.skipped:
        return f"{result.name}: skipped: {result.skipped}"
    ours = result.timings["muster"].median
    lines = [_line(name, timing, ours) for name, timing in result.timings.items()]
    figures = [f"  = {_figure(figure, 'MISSED: {}')}" for figure in result.figures + result.growth if judged]
    return "\n".join([f"{result.name}: {result.work}", *lines, *figures])


def summary(results: list[Result], judged: bool) -> str:
    kinds = {
        "Missed a target": [row.name for row in results if judged and any(map(is_missed, row.figures))],
        "Grew too fast": [row.name for row in results if judged and any(map(is_missed, row.growth))],
        "Failed": [row.name for row in results if row.failed],
    }
    return "\n".join([f"{len(results)} rows in {sum(row.spent_seconds for row in results):.0f} s",
                      *(f"{kind}: {' '.join(names)}" for kind, names in kinds.items() if names)])


def _time(timing: Timing) -> str:
    return timing.absence.partition(":")[0] if timing.median is None else duration(timing.median)


def _cells(result: Result) -> list[str]:
    ours = result.timings["muster"]
    others = [f"{name} {_time(timing)}" for name, timing in result.timings.items() if name != "muster"]
    grown = [("**{:.1f}**" if is_missed(each) else "{:.1f}").format(each.value) for each in result.growth]
    return [f"{result.size:,}", _time(ours), duration(ours.cpu_seconds) if ours.cpu_seconds else "",
            number(ours.peak_mb) if ours.peak_mb else "", ", ".join(others),
            "; ".join(_figure(figure, "**{}**") for figure in result.figures), ", ".join(grown)]


def markdown(title: str, results: list[Result]) -> str:
    """The first row of each series says what it does."""
    rows = [["Series", "Size", "Muster", "Own CPU", "Peak MB", "Others", "Result (target)", "Growth"],
            ["---", *["--:"] * 4, *["---"] * 3]]
    for before, result in zip([None, *results], results):
        begins = not before or before.series != result.series
        rows.append([f"`{result.series}`: {result.work}" if begins else "", *_cells(result)])
    return "\n".join([f"## {title}", "", *(f"| {' | '.join(cells)} |" for cells in rows), ""])
