"""Rows for workflows of many steps."""

from __future__ import annotations

import math
from typing import Callable

from .row import Contender, Figure, Row, Timings
from .setting import CORES, TRUE, Bench
from .targets import milliseconds, times

MIXED_WIDTHS = (1, 1, 1, 2, 2, 3, 4, 8)

# Each step's name, and the steps that it needs.
Graph = dict[str, list[str]]
Shape = Callable[[Bench, int], Graph]


def deep(_: Bench, count: int) -> Graph:
    """a chain of N steps"""
    return {f"s{n}": [f"s{n - 1}"] if n else [] for n in range(count)}


def wide(_: Bench, count: int) -> Graph:
    """N steps: one, then all the others side by side, then one"""
    middle = {f"s{n}": ["first"] for n in range(count - 2)}
    return {"first": [], **middle, "last": list(middle)}


def tangled(bench: Bench, count: int) -> Graph:
    """N steps in no order, each needing up to five others at random"""
    draw = bench.random
    steps = [(f"s{n}", [f"s{need}" for need in draw.sample(range(n), min(n, draw.randint(0, 5)))])
             for n in range(count)]
    draw.shuffle(steps)
    return dict(steps)


def _steps(graph: Graph) -> dict[str, str]:
    return {name: (f"needs: [{', '.join(needs)}], " if needs else "") + f"run: {TRUE}"
            for name, needs in graph.items()}


def _makefile(bench: Bench, graph: Graph) -> list[object]:
    return ["make", "-r", "-j", CORES, "-f", bench.lines("Makefile", [
        f"all: {' '.join(graph)}", *(f"{name}: {' '.join(graph[name])}; @{TRUE}" for name in graph)])]


def _snakefile(bench: Bench, graph: Graph) -> list[object]:
    """Snakemake joins steps only by files, so each leaves an empty one."""
    def files(names: list[str]) -> str:
        return str([f"made/{name}" for name in names])

    return ["snakemake", "--quiet", "--forceall", "--cores", CORES, "--snakefile", bench.lines("Snakefile", [
        f"rule all:\n  input: {files(list(graph))}",
        *(f"rule {name}:\n  input: {files(needs)}\n  output: touch('made/{name}')\n  shell: '{TRUE}'"
          for name, needs in graph.items())])]


def _peers(bench: Bench, graph: Graph, at_once: int = CORES) -> dict[str, Contender]:
    return {"make": _makefile(bench, graph), "Snakemake": _snakefile(bench, graph),
            "floor": bench.floor(len(graph), at_once)}


def run(shape: Shape, bench: Bench, count: int) -> Row:
    graph = shape(bench, count)
    return Row(shape.__doc__, {"muster": bench.muster_run(_steps(graph)),
                               **_peers(bench, graph, 1 if shape is deep else CORES)},
               [times(1.4, "floor")] if shape is deep else None)


def plan(shape: Shape, bench: Bench, count: int) -> Row:
    """`make -n` is no peer, since it neither checks nor places anything."""
    return Row(f"`plan` of {shape.__doc__}",
               {"muster": [bench.muster, "plan", bench.workflow(_steps(shape(bench, count)))]},
               [milliseconds(1000)])


def pipeline(bench: Bench, count: int) -> Row:
    stages, width = range(5), count // 5
    steps = {f"s{n}": (f"needs: {{s{n - 1}: each}}" if n else f"count: {width}") + f", run: {TRUE}"
             for n in stages}
    graph = {f"s{n}_{index}": [f"s{n - 1}_{index}"] if n else [] for n in stages for index in range(width)}
    return Row("N tasks in five steps, joined by `each`",
               {"muster": bench.muster_run(steps), **_peers(bench, graph)})


def widths(bench: Bench, count: int) -> Row:
    shapes = [(bench.random.randint(1, 4), bench.random.randint(1, 2)) for _ in range(count)]
    steps = {f"s{n}": f"tasks: {tasks}, cores: {cores}, run: {TRUE}"
             for n, (tasks, cores) in enumerate(shapes)}
    return Row("N steps of 1 to 4 tasks with 1 or 2 cores each, on 8 offered cores", {
        "muster": bench.muster_run(steps, cores=8),
        "floor": bench.floor(sum(tasks for tasks, _ in shapes), 8)})


def _busy_share(naps: list[tuple[float, ...]], cores: int) -> float:
    """From the first start, for as long as enough one-core tasks are waiting to fill any gap."""
    until = sorted(began for began, _, width in naps if width == 1)[-min(cores, max(MIXED_WIDTHS))]
    busy = sum(width * max(0, min(ended, until) - began) for began, ended, width in naps)
    return busy / (cores * (until - min(naps)[0]))


def _naps(bench: Bench, cores: int) -> list[tuple[int, int]]:
    """Each task's width and milliseconds."""
    naps, left = [], cores * 15
    while left > 0:
        width = bench.random.choice([width for width in MIXED_WIDTHS if width <= cores])
        longest = 20 if bench.smoke else 1000
        naps.append((width, round(math.exp(bench.random.uniform(math.log(10), math.log(longest))))))
        left -= width
    return naps


def _mix_row(bench: Bench, cores: int, form: str, steps: dict[str, str]) -> Row:
    """The tasks sleep, so any number of cores will do. They time themselves, so a start counts as idle."""
    def busy(_: Timings) -> Figure:
        naps = [tuple(map(float, line.split())) for line in (bench.folder / "naps").read_text().splitlines()]
        return Figure(100 * _busy_share(naps, cores), "% busy", least=97)

    return Row(f"tasks of 10 ms to 1 s and of 1 to 8 cores, {form}, on N offered cores",
               {"muster": bench.muster_run(steps, cores=cores)}, [busy],
               before=lambda: bench.write("naps", ""))


def mix(bench: Bench, cores: int) -> Row:
    return _mix_row(bench, cores, "a step each", {
        f"s{n}": f"cores: {width}, run: [{bench.program('nap')}, {ms}, {width}]"
        for n, (width, ms) in enumerate(_naps(bench, cores))})


def mix_of_arrays(bench: Bench, cores: int) -> Row:
    times: dict[int, list[int]] = {}
    for width, ms in _naps(bench, cores):
        times.setdefault(width, []).append(ms)
    return _mix_row(bench, cores, "a step for each width", {
        f"s{width}": f"cores: {width}, matrix: {{ms: {each}}}, "
                     f"run: [{bench.program('nap')}, '${{ms}}', {width}]" for width, each in times.items()})
