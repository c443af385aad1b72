"""Draws time against size, log-log, in a panel for each series.

The background is clear and the colours are mid-tones, so one file serves both light and dark pages."""

from __future__ import annotations

import math
from html import escape
from typing import Iterator

from .report import duration
from .results import Result

COLUMNS, WIDTH, HEIGHT = 4, 220, 190
LEFT, RIGHT, TOP, BOTTOM = 54, 22, 28, 40
LEGEND_COLUMNS, LEGEND_LINE = 6, 20
INK, OURS = "#78818c", "#e8590c"
PEER_COLOURS = ("#2f81f7", "#2da44e", "#a371f7", "#1b9aaa", "#db61a2", "#bf8700")

Points = list[tuple[float, float]]


def _curves(rows: list[Result]) -> dict[str, Points]:
    curves: dict[str, Points] = {}
    for row in rows:
        for name, timing in row.timings.items():
            if timing.median:
                curves.setdefault(name, []).append((math.log10(row.size), math.log10(timing.median)))
    return curves


def _text(x: float, y: float, text: str, anchor: str = "middle", more: str = "") -> str:
    return f'<text x="{x:.1f}" y="{y:.1f}" text-anchor="{anchor}"{more}>{escape(text)}</text>'


def _line(points: Points, style: str) -> str:
    return f'<polyline points="{" ".join(f"{x:.1f},{y:.1f}" for x, y in points)}" fill="none" {style}/>'


def _curve(points: Points, name: str, peers: list[str]) -> Iterator[str]:
    """Peers that share a colour differ in their dashes."""
    if name == "floor":
        yield _line(points, f'stroke="{INK}" stroke-width="1.5" stroke-dasharray="2 3"')
        return
    lap, place = (0, 0) if name == "muster" else divmod(peers.index(name), len(PEER_COLOURS))
    colour, width = (OURS, 2.5) if name == "muster" else (PEER_COLOURS[place], 1.5)
    dashes = ' stroke-dasharray="6 3"' if lap else ""
    yield _line(points, f'stroke="{colour}" stroke-width="{width}"{dashes}')
    for x, y in points:
        fill = "none" if lap else colour
        yield f'<circle cx="{x:.1f}" cy="{y:.1f}" r="2.5" fill="{fill}" stroke="{colour}"/>'


def _panel(rows: list[Result], peers: list[str]) -> Iterator[str]:
    curves = _curves(rows)
    times = [y for points in curves.values() for _, y in points]
    low, high = math.floor(min(times)), math.floor(max(times)) + 1
    first, last = math.log10(rows[0].size), math.log10(rows[-1].size)

    def place(x: float, y: float) -> tuple[float, float]:
        return (LEFT + (x - first) / (last - first) * (WIDTH - LEFT - RIGHT),
                HEIGHT - BOTTOM - (y - low) / (high - low) * (HEIGHT - TOP - BOTTOM))

    middle = place((first + last) / 2, low)[0]
    yield _text(middle, TOP - 10, rows[0].series, more=' font-size="13" font-weight="bold"')
    yield _text(middle, HEIGHT - BOTTOM + 29, rows[0].unit)
    for power in range(low, high + 1):
        yield _line([place(first, power), place(last, power)], f'stroke="{INK}" stroke-opacity="0.3"')
        yield _text(LEFT - 7, place(first, power)[1] + 4, duration(10.0**power), "end")
    for row in rows:
        yield _text(place(math.log10(row.size), low)[0], HEIGHT - BOTTOM + 15, f"{row.size:,}")
    for name in reversed(curves):
        yield from _curve([place(*point) for point in curves[name]], name, peers)


def svg(series: list[list[Result]]) -> str:
    series = [rows for rows in series if len(rows) > 1 and _curves(rows)]
    peers = list(dict.fromkeys(name for rows in series for name in _curves(rows)
                               if name not in ("muster", "floor")))
    parts, y = [], 0
    for position, name in enumerate(["muster", "floor", *peers]):
        line, column = divmod(position, LEGEND_COLUMNS)
        x, y = 20 + column * COLUMNS * WIDTH // LEGEND_COLUMNS, 14 + line * LEGEND_LINE
        parts += [*_curve([(x, y), (x + 26, y)], name, peers), _text(x + 34, y + 4, name, "start")]
    top = y + 12
    for position, rows in enumerate(series):
        line, column = divmod(position, COLUMNS)
        parts += [f'<g transform="translate({column * WIDTH} {top + line * HEIGHT})">', *_panel(rows, peers),
                  "</g>"]
    width, height = COLUMNS * WIDTH, top + math.ceil(len(series) / COLUMNS) * HEIGHT
    return "\n".join([
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
        f'viewBox="0 0 {width} {height}" font-family="sans-serif" font-size="11" fill="{INK}">',
        "<title>Time against size, on logarithmic axes</title>", *parts, "</svg>\n"])
