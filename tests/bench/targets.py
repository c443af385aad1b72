"""What rows and series are judged by."""

from __future__ import annotations

from .row import Figure, Target, Timings

# Of the time and the memory, at ten times the size.
MOST_GROWTH = 12


def _fastest(timings: Timings, names: tuple[str, ...]) -> str:
    """With no names, of all the peers. Is empty if none finished."""
    peers = names or [name for name in timings if name not in ("muster", "floor")]
    return min((name for name in peers if timings[name].median), key=lambda name: timings[name].median,
               default="")


def _ratio(ours: float | None, theirs: float | None) -> float | None:
    return ours / theirs if ours is not None and theirs and theirs > 0 else None


def times(most: float, *names: str) -> Target:
    """A multiple of the time of the fastest of those contenders."""
    def judge(timings: Timings) -> Figure:
        peer = _fastest(timings, names)
        return Figure(_ratio(timings["muster"].median, timings[peer].median if peer else None),
                      f"x {peer or 'the fastest peer'}", most)

    return judge


def rule(timings: Timings) -> Figure:
    """Half the fastest peer's time, or 1.15 times the floor where that half would be below it."""
    peer = _fastest(timings, ())
    floor = timings["floor"].median if "floor" in timings else None
    below_floor = floor and (not peer or timings[peer].median / 2 < floor)
    return (times(1.15, "floor") if below_floor else times(0.5))(timings)


def _ms_beyond(timings: Timings, name: str, base: str) -> float | None:
    whole, part = timings[name].median, timings[base].median if base else 0
    return None if whole is None or part is None else (whole - part) * 1000


def milliseconds(most: float, beyond: str = "") -> Target:
    """`beyond` names a contender whose time is part of Muster's."""
    unit = f"ms beyond {beyond}" if beyond else "ms"
    return lambda timings: Figure(_ms_beyond(timings, "muster", beyond), unit, most)


def share(most: float, beyond: str, *names: str) -> Target:
    """Like `times`, after the time of the contender `beyond` is taken from both sides."""
    def judge(timings: Timings) -> Figure:
        peer = _fastest(timings, names)
        theirs = _ms_beyond(timings, peer, beyond) if peer else None
        return Figure(_ratio(_ms_beyond(timings, "muster", beyond), theirs),
                      f"x {peer or 'the fastest peer'}, beyond {beyond}", most)

    return judge


def megabytes(most: float) -> Target:
    return lambda timings: Figure(timings["muster"].peak_mb, "MB", most)


def known(figure: Figure) -> Target:
    """For what was measured while the row was set up."""
    return lambda _: figure


def growth(timings: Timings, at_a_tenth: Timings, most_time: float) -> list[Figure]:
    ours, before = timings["muster"], at_a_tenth["muster"]
    figures = [Figure(_ratio(ours.median, before.median), "x the time at a tenth", most_time),
               Figure(_ratio(ours.peak_mb, before.peak_mb), "x the memory at a tenth", MOST_GROWTH)]
    return [figure for figure in figures if figure.value]
