"""The test cluster is what the other tests take it for."""

from __future__ import annotations

import socket
import subprocess
import sys
from pathlib import Path

import pytest

from ..mpis import PROJECT
from .cluster import Cluster
from .cluster_slurm import Slurm
from .harness import Muster
from .processes import is_alive
from .waiting import wait_until


def test_the_leak_check_sees_other_hosts(muster: Muster, cluster: Cluster) -> None:
    script = 'hostname; echo "$ASAN_OPTIONS"; touch "$TMPDIR/left" /dev/shm/muster-left; exec cat'
    session = muster.spawn("ssh", "n2", script, stdin=subprocess.PIPE)
    wait_until(lambda: muster.named("cat"), "the command runs")
    assert cluster["n2"].has(*muster.named("cat"))
    assert set(muster.scratch.contents()) == {
        cluster["n2"].path(path) for path in (cluster.tmpdir / "left", "/dev/shm/muster-left")}
    session.process.stdin.close()
    assert session.wait().lines == ["n2", muster.env["ASAN_OPTIONS"]]
    muster.scratch.remove()


def test_a_capture_holds_what_passes_between_two_hosts(cluster: Cluster) -> None:
    with cluster["n1"].entered():
        listener = socket.create_server(("", 0))
    with listener, cluster.capture() as frames, cluster["n2"].entered():
        port = listener.getsockname()[1]
        with socket.create_connection(("n1", port)) as sender, listener.accept()[0] as end:
            sender.sendall(b"in clear")
            assert end.recv(100) == b"in clear"
    assert any(b"in clear" in frame for frame in frames)


def test_a_partition_is_silent_until_healed(muster: Muster, cluster: Cluster) -> None:
    cluster.partition(cluster["n1"])
    with pytest.raises(socket.timeout):
        socket.create_connection(("n1", 22), timeout=0.1)
    cluster.heal(cluster["n1"])
    assert muster.shell("ssh n1 hostname").out == "n1\n"


def test_slurm_runs_marked_tasks_on_every_host(muster: Muster, slurm: Slurm) -> None:
    marker = muster.shell("srun --export=NONE /usr/bin/printenv TEST_MARKER")
    assert marker.lines == [muster.env["TEST_MARKER"]]
    assert sorted(muster.shell("srun -N 3 hostname").lines) == ["n1", "n2", "n3"]


def test_a_cluster_ends_with_its_killed_owner(muster: Muster, shared_cluster: Cluster) -> None:
    muster.env["PYTHONPATH"] = str(PROJECT)
    owner = muster.spawn(sys.executable, "-Bc", "import signal; from tests.system.cluster import Cluster;"
                         "cluster = Cluster(1); print(cluster.folder, flush=True); signal.pause()")
    wait_until(lambda: owner.out().endswith("\n"), "the cluster is up")
    folder = Path(owner.out().strip())
    sshd = int((folder / "sshd-n1.pid").read_text())
    owner.process.kill()
    wait_until(lambda: not folder.exists() and not is_alive(sshd), "the cluster has gone")
