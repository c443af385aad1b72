"""MPI worlds on several nodes outlive the controller, whatever their first fence has come to."""

from __future__ import annotations

import os
import signal
from pathlib import Path

import pytest

from .. import mpis
from .harness import HERE, Muster
from .instances import Instance, freeze
from .waiting import eventually, wait_until

# More than a node needs to report that two ranks have begun MPI_Init, which is all that precedes the fence.
REPORTS_BYTES = 128


def unread_bytes(port: int) -> int:
    """On the connections that were accepted at this port."""
    rows = (line.split() for line in Path("/proc/net/tcp").read_text().splitlines()[1:])
    return sum(int(queues.split(":")[1], 16) for _, local, _, state, queues, *_ in rows
               if local.endswith(f":{port:04X}") and state == "01")


def has_whole_part(port: int) -> bool:
    """A part may be several messages."""
    before = unread_bytes(port)
    return before > REPORTS_BYTES and not eventually(lambda: unread_bytes(port) != before, seconds=0.1)


def enter_fence(muster: Muster, instance: Instance, *ranks: int) -> int:
    """Stops the controller, lets one node's ranks into MPI_Init, and waits until the node has sent its part.
    Returns the controller's pid."""
    controller = instance.roster()["controller"]
    port = int(controller["address"].rpartition(":")[2])
    freeze(controller["pid"])
    for rank in ranks:
        muster.holds.release(f"before.{rank}")
    wait_until(lambda: has_whole_part(port), f"ranks {ranks} are in the fence")
    return controller["pid"]


@pytest.mark.parametrize("moment", ["before", "during", "after"])
def test_a_world_survives_a_crash(muster: Muster, instance: Instance, mpi: mpis.Mpi, programs: Path,
                                  moment: str) -> None:
    program = mpi.compile(HERE / "programs/mpi_pauses.c", programs)
    muster.env["OMPI_MCA_btl_tcp_if_include"] = "lo"
    # No heartbeat can then be mistaken for a part of the fence.
    instance.start(settings="{node-timeout: 10h, controller-timeout: 10h}")
    world = muster.start("exec", "-n", 4, program)
    muster.holds.wait_started(*(f"before.{rank}" for rank in range(4)))
    controller = instance.controller()
    if moment == "during":
        # It dies with one node's part in hand, and the other's unread.
        os.kill(enter_fence(muster, instance, 0, 1), signal.SIGCONT)
        enter_fence(muster, instance, 2, 3)
    elif moment == "after":
        for rank in range(4):
            muster.holds.release(f"before.{rank}")
        muster.holds.wait_started(*(f"after.{rank}" for rank in range(4)))
    with instance.gap(controller):
        muster.holds.release_all()
    assert world.wait().out == "4 6\n"
