"""What the benchmark measures. To add a series, write a function that returns its row, and name it here."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial
from typing import Callable

from .. import mpis
from . import (accounting_rows, ceiling_rows, graph_rows, index_rows, instance_rows, launch_rows, node_rows,
               store_rows)
from .row import Row
from .setting import Bench
from .targets import MOST_GROWTH


@dataclass
class Series:
    name: str
    make: Callable[[Bench, int], Row]
    # What the size counts.
    unit: str
    sizes: tuple[int, ...]
    # The size under --smoke. With 0 it is left out there.
    smoke: int
    plotted: bool = False
    by_default: bool = True
    most_time_growth: float = MOST_GROWTH


def tens(smallest: int) -> tuple[int, ...]:
    return (smallest, 10 * smallest, 100 * smallest)


def reading(name: str, command: str) -> Series:
    return Series(name, partial(store_rows.reading, command), "indices", tens(300), 30, name == "logs")


def asking(name: str, command: str) -> Series:
    return Series(name, partial(node_rows.asking, command), "nodes", tens(1), 1)


def million(name: str, make: Callable[[Bench, int], Row]) -> Series:
    """Each takes over five minutes."""
    return Series(f"million-{name}", make, "indices", (1_000_000,), 0, by_default=False)


STATUS = "status --json last"

TABLES = {
    "Direct launch": [
        Series("launch", launch_rows.launch, "tasks", (2, 20, 64, 200), 2, plotted=True),
        Series("launch-environment", launch_rows.environment, "variables", tens(100), 10),
        Series("output-plain", partial(launch_rows.output, False), "MB", tens(1), 1),
        Series("output-labelled", partial(launch_rows.output, True), "MB", tens(1), 1, plotted=True),
        Series("stdin", launch_rows.stdin, "MB", tens(1), 1),
        Series("failure", launch_rows.failure, "ranks", tens(2), 2),
        Series("stalled-reader", launch_rows.stalled, "ranks", (2,), 2),
    ],
    "MPI": [
        *(Series(f"hello-{mpi.name}", partial(launch_rows.hello, mpi, True), "ranks", (2, 16),
                 2 if mpi is mpis.DEBIAN_MPICH else 0) for mpi in mpis.ALL),
        *(Series(f"hello-tuned-{mpi.name}", partial(launch_rows.hello, mpi, False), "ranks", (2,), 2)
          for mpi in (mpis.DEBIAN_OPENMPI, mpis.CONDA_OPENMPI)),
        Series("hpcc", launch_rows.hpcc, "ranks", (2,), 0),
    ],
    "Many indices": [
        Series("indices", index_rows.indices, "indices", tens(100), 10, plotted=True),
        Series("scripts", index_rows.scripts, "indices", tens(20), 10, plotted=True),
        Series("printing", index_rows.printing, "indices", tens(20), 10),
        Series("torrent", index_rows.torrent, "MB", tens(1), 1),
        Series("matrix", index_rows.matrix, "indices", tens(30), 10),
        Series("sheet", index_rows.sheet, "rows", tens(30), 10, plotted=True),
        Series("retries", index_rows.retries, "attempts", tens(30), 9, plotted=True),
        Series("ragged", partial(index_rows.campaign, True), "indices", tens(100), 10),
        Series("environment", index_rows.environment, "variables", tens(100), 10),
        Series("first-index", index_rows.first_index, "digits", (18,), 18),
    ],
    "Many steps": [
        Series("deep", partial(graph_rows.run, graph_rows.deep), "steps", tens(20), 5, plotted=True),
        Series("wide", partial(graph_rows.run, graph_rows.wide), "steps", tens(30), 5),
        Series("random", partial(graph_rows.run, graph_rows.tangled), "steps", tens(30), 5, plotted=True),
        Series("each", graph_rows.pipeline, "tasks", tens(30), 10, plotted=True),
        Series("widths", graph_rows.widths, "steps", tens(10), 5),
        Series("mix", graph_rows.mix, "cores", tens(2), 2),
        Series("mix-arrays", graph_rows.mix_of_arrays, "cores", tens(2), 2),
        Series("plan-deep", partial(graph_rows.plan, graph_rows.deep), "steps", tens(1000), 10),
        Series("plan-wide", partial(graph_rows.plan, graph_rows.wide), "steps", tens(1000), 10),
        Series("plan-random", partial(graph_rows.plan, graph_rows.tangled), "steps", tens(1000), 10),
    ],
    "Large stores": [
        reading("status", STATUS),
        reading("logs", "logs last"),
        reading("logs-one", "logs last/a/20"),
        reading("usage", "usage last"),
        reading("report", "report last -o -"),
        reading("wait", "wait last"),
        Series("resume", store_rows.resume, "indices", tens(90), 9),
    ],
    "Many nodes": [
        Series("ssh", node_rows.over_ssh, "hosts", (32,), 2),
        Series("nodes", node_rows.come_up, "nodes", (1, *tens(10)), 2, plotted=True),
        Series("spread", node_rows.spread, "nodes", tens(2), 2),
        Series("start-stop", node_rows.start_and_stop, "nodes", tens(1), 2),
        Series("join-first-task", node_rows.join_to_task, "nodes", (1,), 1),
        Series("join", node_rows.join_at_once, "nodes", tens(5), 2),
        Series("drain", node_rows.drain, "nodes", tens(1), 2),
        asking("list-nodes", "nodes"),
        asking("ticket", "ticket --group cloud"),
        asking("config-get", "config get"),
        asking("config-set", "config set accounting.interval 2s"),
    ],
    "The controller's ceiling": [
        # The work is the same at every size, so the time should be flat.
        Series("ceiling", ceiling_rows.dispatch, "nodes", tens(10), 2, most_time_growth=1.2),
        Series("fence", ceiling_rows.fence, "ranks", tens(1000), 200),
    ],
    "A standing instance": [
        Series("instance-exec", instance_rows.exec_through_instance, "tasks", (2,), 2),
        Series("submit", instance_rows.submit, "indices", (1,), 1),
        Series("queue", instance_rows.queue, "jobs", tens(20), 3, plotted=True),
        Series("queue-status", instance_rows.queue_status, "jobs", tens(20), 3),
        Series("cancel", instance_rows.cancel, "tasks", tens(3), 3),
        Series("recovery", instance_rows.recovery, "indices", tens(100), 1),
    ],
    "Resizing and accounting": [
        Series("resize", accounting_rows.resize, "tasks", tens(1), 1),
        Series("sampling", accounting_rows.sampling, "tasks", (256,), 4),
        *(Series(f"gatherer-{name}", partial(accounting_rows.gatherer, name), "indices", (2000,), 5)
          for name in ("auto", "proc", "cgroup")),
    ],
    "A million indices": [
        million("run", partial(index_rows.campaign, False)),
        million("status", partial(store_rows.reading, STATUS, ragged=False)),
        million("ragged-run", partial(index_rows.campaign, True)),
        million("ragged-status", partial(store_rows.reading, STATUS)),
        million("recovery", instance_rows.recovery),
    ],
}
SERIES = [series for table in TABLES.values() for series in table]
