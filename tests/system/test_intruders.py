"""Who may join an instance, what happens to the rest while its work goes on, and what the network sees."""

from __future__ import annotations

import contextlib
import random
import re
import socket
import ssl
import subprocess
from collections import Counter
from pathlib import Path
from typing import Callable

import pytest

from .cluster import STRANGER_UID, Cluster
from .cluster_relay import CREDENTIAL, Relay
from .cluster_work import HOSTS, SHORT_TIMEOUT, instance_of, nodes_of, wait_for_branch, wait_for_node
from .harness import BUILD, Muster, Running
from .waiting import DEADLINE_SECONDS, wait_until

MUNGE_EXPIRED = 15


class Busy:
    """A standing instance on the head, with a task running on its one node, n1."""

    def __init__(self, muster: Muster, cluster: Cluster, auth: str = "any",
                 munge: Path | None = None, node_timeout: str = "1m") -> None:
        self._muster, self._cluster = muster, cluster
        self.munge = munge or cluster.munge_socket()
        muster.write("instance.yaml",
                     f"{{auth: {auth}, munge-socket: {self.munge}, node-timeout: {node_timeout}}}")
        muster("start", "--hosts", "n1", "--node-cores", 2, "--listen", cluster.head.address,
               "--config", "instance.yaml")
        self.address = instance_of(muster)["controller"]["address"]
        self.endpoint = (cluster.head.address, int(self.address.rpartition(":")[2]))
        self._job = muster.start_workflow("steps: {a: {run: hold; echo finished}}")
        muster.holds.wait_started("a.0.0")

    def join(self, *options: object, munge: Path | None = None, address: str = "") -> Running:
        """From n2. It has no key unless the options name a state folder."""
        self._muster.write("join.yaml", f"munge-socket: {munge or self.munge}")
        with self._cluster["n2"].entered():
            return self._muster.start("join", address or self.address, "--config", "join.yaml",
                                      *(options or ("--state", "empty")))

    def finish(self, *joined: str) -> None:
        """Checks that only these hosts got in, and that old and new work is unharmed."""
        muster = self._muster
        assert sorted(node["host"] for node in instance_of(muster)["nodes"]) == ["n1", *joined]
        assert muster("exec", "-n", 1, "echo", "new").out == "new\n"
        muster.holds.release_all()
        assert "finished" in self._job.wait().out
        muster("stop")


def assert_turned_away(connection: socket.socket, data: bytes = b"") -> None:
    connection.settimeout(DEADLINE_SECONDS)
    with connection, contextlib.suppress(ConnectionError):
        connection.sendall(data)
        while connection.recv(65536):
            pass


@pytest.mark.parametrize("auth, state", [("any", ".muster"), ("any", "empty"), ("key", ".muster"),
                                         ("munge", "empty")])
def test_a_key_or_credential_lets_a_node_in(muster: Muster, cluster: Cluster, auth: str, state: str) -> None:
    busy = Busy(muster, cluster, auth)
    node = busy.join("--state", state)
    wait_for_node(muster, "n2", "up")
    busy.finish("n2")
    node.wait()


def test_a_credential_is_refused_where_only_the_key_will_do(muster: Muster, cluster: Cluster) -> None:
    busy = Busy(muster, cluster, "key")
    assert busy.join().wait(125).said("key")
    busy.finish()


def test_a_wrong_key_is_refused(muster: Muster, cluster: Cluster) -> None:
    busy = Busy(muster, cluster)
    muster("start", "--state", "other")
    assert busy.join("--state", "other").wait(125).said("key")
    muster("stop", "--state", "other")
    busy.finish()


def test_another_user_is_refused(muster: Muster, cluster: Cluster) -> None:
    busy = Busy(muster, cluster)
    host, build, public = cluster["n2"], Path("/run/build"), Path("/run/cluster")
    # These may lie where only root can go.
    for folder, source in ((build, BUILD), (public, cluster.folder)):
        host.path(folder).mkdir(exist_ok=True)
        cluster.cover(host, folder, source)
    settings = public / cluster.write("stranger.yaml", f"munge-socket: {public / busy.munge.name}").name
    with host.entered():
        stranger = muster.spawn("setpriv", "--reuid", STRANGER_UID, "--regid", 65534, "--clear-groups",
                                "env", "-C", "/", "HOME=/", "ASAN_OPTIONS=detect_leaks=1", "UBSAN_OPTIONS=",
                                build / "muster", "join", busy.address, "--config", settings)
    assert stranger.wait(125).said("user")
    busy.finish()


def test_a_foreign_realm_is_refused(muster: Muster, cluster: Cluster) -> None:
    busy = Busy(muster, cluster)
    assert busy.join(munge=cluster.munge_socket("foreign")).wait(125).said("MUNGE")
    busy.finish()


def unmunge(munge: Path, credential: bytes) -> int:
    return subprocess.run(["unmunge", "--socket", munge], input=credential, capture_output=True).returncode


def refusal_after(busy: Busy, intercept: Callable[[bytes], object]) -> str:
    with contextlib.closing(Relay(busy.endpoint, intercept)) as relay:
        return busy.join(address=relay.address).wait(125).err.lower()


def test_a_credential_that_was_used_before_is_refused(muster: Muster, cluster: Cluster) -> None:
    busy = Busy(muster, cluster)
    assert "replayed" in refusal_after(busy, lambda credential: unmunge(busy.munge, credential))
    busy.finish()


def test_an_expired_credential_is_refused(muster: Muster, cluster: Cluster) -> None:
    busy = Busy(muster, cluster, munge=cluster.munge_socket("brief", "--max-ttl=1"))

    def outlive(_: bytes) -> None:
        younger = subprocess.check_output(["munge", "--socket", busy.munge, "--no-input"])
        wait_until(lambda: unmunge(busy.munge, younger) == MUNGE_EXPIRED, "the credential has expired")

    assert "expired" in refusal_after(busy, outlive)
    busy.finish()


@pytest.mark.parametrize("state", [".muster", "empty"], ids=["key", "munge"])
def test_a_recorded_join_cannot_be_played_again(muster: Muster, cluster: Cluster, state: str) -> None:
    busy = Busy(muster, cluster)
    with contextlib.closing(Relay(busy.endpoint, len)) as relay:
        node = busy.join("--state", state, address=relay.address)
        wait_for_node(muster, "n2", "up")
        recording = bytes(relay.recordings[0])
        assert bool(CREDENTIAL.search(recording)) == (state == "empty")
        assert_turned_away(socket.create_connection(busy.endpoint), recording)
        busy.finish("n2")
        node.wait()


def test_garbage_and_silence_are_turned_away(muster: Muster, cluster: Cluster) -> None:
    busy = Busy(muster, cluster, node_timeout=SHORT_TIMEOUT)
    agent = nodes_of(muster)["n1"]["pid"]
    ports = re.findall(rf":(\d+) .*pid={agent},", cluster["n1"].run("ss", "-Hltnp", "not src 127.0.0.1"))
    endpoints = [busy.endpoint, *(("n1", int(port)) for port in ports)]
    assert len(endpoints) > 1
    garbage = [b"GET / HTTP/1.1\r\nHost: head\r\n\r\n" * 9, b"\xff" * 4096, bytes(4096),
               random.Random(1).randbytes(1 << 20)]
    with cluster["n3"].entered():
        silent = [socket.create_connection(endpoint) for endpoint in endpoints for _ in range(100)]
        for endpoint in endpoints:
            for data in garbage:
                assert_turned_away(socket.create_connection(endpoint), data)
            with pytest.raises((ssl.SSLError, ConnectionError)):
                ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).wrap_socket(
                    socket.create_connection(endpoint, DEADLINE_SECONDS), server_hostname="head")
    node = busy.join()
    wait_for_node(muster, "n2", "up")
    for connection in silent:
        assert_turned_away(connection)
    busy.finish("n2")
    node.wait()


@pytest.mark.parametrize("auth", ["key", "munge"])
def test_the_network_sees_no_environment_input_or_output(muster: Muster, cluster: Cluster, auth: str) -> None:
    muster.write("tree.yaml", f"{{fan-out: 2, auth: {auth}, munge-socket: {cluster.munge_socket()}}}")
    muster.write("input", "secret input\n" * 10_000)
    muster.env["VALUE"] = "secret value"
    with cluster.capture() as frames:
        muster("start", *HOSTS, "--config", "tree.yaml")
        wait_for_branch(muster)
        result = muster.shell("""
            muster exec -ppn 1 --stdin all sh -c 'echo "$VALUE" "$0"; cat' 'secret word' < input""")
        muster("stop")
    assert Counter(result.lines) == {"secret value secret word": 3, "secret input": 30_000}
    assert sum(map(len, frames)) > 2 * len(result.out)
    assert not [frame for frame in frames if b"secret" in frame or bytes(muster.folder) in frame]
