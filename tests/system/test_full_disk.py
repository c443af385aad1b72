"""The state folder's disk fills up: new work waits, and nothing is killed or lost."""

from __future__ import annotations

import contextlib
import subprocess
from pathlib import Path
from typing import Iterator

import pytest

from .harness import Muster, require
from .instances import TWO_NODES, Instance, tally, wait_for_text
from .jobs import steps_of
from .waiting import wait_until

FULL = "No space left on device"
FLOW = """
    steps:
      bystander: {run: test -e again || hold}
      writer: {run: 'test -e again || { hold; seq 50000; hold written; }'}
      next: {needs: writer, run: echo next >> ran}
    """


class Disk:
    def __init__(self, folder: Path) -> None:
        self._ballast = folder / "ballast"

    def fill(self) -> None:
        with self._ballast.open("ab", buffering=0) as file, contextlib.suppress(OSError):
            while True:
                file.write(bytes(1 << 16))

    def clear(self) -> None:
        self._ballast.unlink(missing_ok=True)


@pytest.fixture
def disk(muster: Muster) -> Iterator[Disk]:
    """A small one under the state folder, which only this pytest process and its children see."""
    require(muster.scratch.watches_shared_memory, "the right to mount")
    folder = muster.folder / ".muster"
    folder.mkdir()
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=8m,mode=700", "tmpfs", folder], check=True)
    yield Disk(folder)
    subprocess.run(["umount", "--lazy", folder], check=True)


def wait_until_stalled(muster: Muster) -> None:
    wait_until(lambda: FULL in muster("status", 1).out, "the status says that the disk is full")


def stall(muster: Muster, disk: Disk) -> None:
    """For FLOW, as job 1."""
    muster.holds.wait_started("bystander.0.0", "writer.0.0")
    disk.fill()
    muster.holds.release("writer.0.0")
    wait_until_stalled(muster)
    muster.holds.wait_started("written")


@pytest.mark.parametrize("crashes", [False, True], ids=["calm", "crash"])
@pytest.mark.parametrize("kind", ["standing", "private"])
def test_a_full_disk_holds_new_work_until_there_is_room(muster: Muster, disk: Disk, instance: Instance,
                                                        kind: str, crashes: bool) -> None:
    if kind == "standing":
        instance.start()
    job = instance.attach(FLOW, *(TWO_NODES if kind == "private" else ()))
    stall(muster, disk)
    wait_for_text(job, f"{FULL}: nothing new starts until there is room")
    if crashes:
        instance.crash()
        wait_until_stalled(muster)
    muster.holds.release("written")
    instance.wait_for(1, "writer", done="0")
    assert steps_of(muster, 1)["next"] == {"waiting": "0"} and muster.holds.alive() == {"bystander.0.0"}
    assert muster("submit", "flow1.yaml", status=125).said(FULL)
    disk.clear()
    instance.wait_for(1, "next", done="0")
    muster.holds.release_all()
    result = job.wait()
    assert result.said("can be written again") and tally(muster) == {"next": 1}
    numbers = [str(number) for number in range(1, 50001)]
    assert [line.split()[1] for line in result.lines] == muster("logs", "1/writer").lines == numbers


def test_an_instance_can_be_stopped_on_a_full_disk(muster: Muster, disk: Disk, instance: Instance) -> None:
    instance.start()
    instance.submit(FLOW)
    stall(muster, disk)
    muster("stop", "--cancel")
    assert muster.holds.alive() == set()
    disk.clear()
    muster.write("again", "")
    muster("resume", 1)
    assert tally(muster) == {"next": 1}


def test_start_on_a_full_disk_says_so(muster: Muster, disk: Disk, instance: Instance) -> None:
    disk.fill()
    assert muster("start", *TWO_NODES, status=125).said(FULL)
    disk.clear()
    instance.start()
    muster("exec", "true")
