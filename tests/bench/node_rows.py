"""Rows for many nodes: starting, joining and leaving."""

from __future__ import annotations

import contextlib
import json
import os
import re
import select
import subprocess
import time
from pathlib import Path

from ..system.processes import parent_of, peak_memory_bytes
from .instance import Instance, local_nodes
from .launch_rows import LAUNCHERS
from .peers import enter_cluster
from .row import Figure, Row
from .setting import CORES, TIMEOUT_SECONDS, TRUE, Bench, await_tasks, in_turn, words
from .targets import known, milliseconds, share, times

OFFSET = 10


def over_ssh(bench: Bench, count: int) -> Row:
    cluster = enter_cluster(bench, count)
    names = [host.name for host in cluster.hosts]
    launch = ["-host", ",".join(f"{name}:1" for name in names), "-n", count, TRUE]
    shells = {"Hydra": ["-launcher-exec"], "mpirun 4": ["--mca", "plm_rsh_agent"],
              "mpirun 5": ["--prtemca", "plm_ssh_agent"]}
    return Row("one task on each of N hosts, over ssh", {
        "muster": [bench.muster, "exec", *launch],
        **{name: [mpi.launcher, *shells[name], cluster.ssh, *launch] for name, mpi in LAUNCHERS.items()},
        "ssh alone": ["xargs", "-a", bench.lines("hosts", names), "-P", count, "-I", "{}", cluster.ssh, "{}",
                      TRUE],
    }, [times(1, *LAUNCHERS), share(0.5, "ssh alone", *LAUNCHERS)],
        env=cluster.environment(os.environ["PATH"]))


def _private_mb(pid: int) -> float:
    rollup = Path(f"/proc/{pid}/smaps_rollup").read_text()
    return sum(map(int, re.findall(r"^Private_\w+:\s*(\d+)", rollup, re.MULTILINE))) / 1024


def come_up(bench: Bench, count: int) -> Row:
    """The sizes are those of a standing instance that has done the same work."""
    with contextlib.ExitStack() as cleanup:
        instance = Instance(bench, *local_nodes(count), cleanup=cleanup)
        instance.run("exec", "-n", count, TRUE)
        tree = instance.nodes()
        agents = [node["pid"] for node in tree["nodes"]]
        sizes = [Figure(peak_memory_bytes(tree["controller"]["pid"]) / 2**20, "MB in the controller"),
                 Figure(max(map(_private_mb, agents)), "MB private to an agent", most=3),
                 Figure(max(_private_mb(parent_of(pid)) for pid in agents), "MB to a keeper")]
    return Row("N local nodes come up and run one task each",
               {"muster": [bench.muster, "exec", *local_nodes(count), "-n", count, TRUE]},
               list(map(known, sizes)))


def spread(bench: Bench, count: int) -> Row:
    instance, tasks = Instance(bench, *local_nodes(count)), 10 if bench.smoke else 1000
    return Row("1,000 indices on a standing instance of N local nodes", {
        "muster": instance.command("run", bench.workflow({"a": f"count: {tasks}, run: {TRUE}"})),
        "floor": bench.floor(tasks, count)})


def start_and_stop(bench: Bench, count: int) -> Row:
    return Row("`start` of N local nodes, then `stop`",
               {"muster": in_turn([bench.muster, "start", *local_nodes(count)], [bench.muster, "stop"])})


def asking(command: str, bench: Bench, count: int) -> Row:
    instance = Instance(bench, *local_nodes(count), "--listen", "127.0.0.1")
    return Row(f"`{command}` with N nodes", {"muster": instance.command(*command.split())})


class Cloud:
    """An instance that local nodes join, by ticket, as the group "cloud"."""

    def __init__(self, bench: Bench, count: int) -> None:
        self.instance = Instance(bench, "--node-cores", CORES, "--listen", "127.0.0.1")
        ticket = bench.write("cloud.ticket", self.instance.run("ticket", "--group", "cloud"))
        self._join = [bench.muster, "join", "--ticket", ticket, "--offset", OFFSET,
                      *(local_nodes(count) if count > 1 else ["--node-cores", 1])]
        self._count = count

    def start_joining(self) -> None:
        self._member = subprocess.Popen(words(self._join), stdin=subprocess.DEVNULL,
                                        stderr=subprocess.DEVNULL)

    def await_nodes(self) -> None:
        deadline = time.monotonic() + TIMEOUT_SECONDS
        while sum(node["state"] == "up" for node in self.instance.nodes()["nodes"]) <= self._count:
            if self._member.poll() is not None or time.monotonic() > deadline:
                raise RuntimeError("some nodes did not join")
            time.sleep(0.005 + self._count / 10_000)

    def drain(self) -> float:
        """Returns the seconds until the nodes had gone."""
        start = time.perf_counter()
        ended = os.pidfd_open(self._member.pid)
        self.instance.run("drain", f"{OFFSET}-{OFFSET + self._count - 1}")
        # Python's own wait with a timeout would poll, and round the time up.
        select.select([ended], [], [], TIMEOUT_SECONDS)
        seconds = time.perf_counter() - start
        os.close(ended)
        if self._member.wait(1) != 0:
            raise RuntimeError(f"join exited with {self._member.returncode}")
        return seconds


def join_to_task(bench: Bench, count: int) -> Row:
    started, cloud = bench.fifo("started"), Cloud(bench, count)

    def join() -> float:
        cloud.instance.submit({"a": "group: cloud, run: [sh, -c, 'echo > started']"})
        start = time.perf_counter()
        cloud.start_joining()
        await_tasks(started)
        seconds = time.perf_counter() - start
        cloud.await_nodes()
        cloud.drain()
        return seconds

    return Row("from starting `join`, by ticket, to its first task", {"muster": join}, [milliseconds(50)])


def join_at_once(bench: Bench, count: int) -> Row:
    """The new nodes take part in the work, whose first failure would end its job."""
    cloud = Cloud(bench, count)
    job = cloud.instance.submit({
        group: f"count: 1000000000, group: {group}, on-failure: kill-job, run: [sleep, '{seconds}']"
        for group, seconds in (("home", 0.01), ("cloud", count / 250))})

    def join() -> float:
        start = time.perf_counter()
        cloud.start_joining()
        cloud.await_nodes()
        seconds = time.perf_counter() - start
        cloud.drain()
        (status,) = json.loads(cloud.instance.run("status", job, "--json"))["jobs"]
        if status["state"] != "running" or any("failed" in step["indices"] for step in status["steps"]):
            raise RuntimeError(f"work has failed: {status}")
        return seconds

    return Row("N local nodes join a busy instance at once, and no work fails", {"muster": join})


def drain(bench: Bench, count: int) -> Row:
    cloud = Cloud(bench, count)

    def leave() -> float:
        cloud.start_joining()
        cloud.await_nodes()
        return cloud.drain()

    return Row("`drain` of N idle nodes, until they have gone", {"muster": leave})
