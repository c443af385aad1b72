"""Rows for many nodes, and for a standing instance."""

from __future__ import annotations

import contextlib
import json
import os
import re
import select
import shutil
import signal
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Any, Callable

from ..mpis import CONDA_OPENMPI, DEBIAN_MPICH, DEBIAN_OPENMPI
from ..system import cluster_slurm
from ..system.cluster import PROGRAMS, Cluster, system_program
from ..system.cluster_machine import has_privilege
from ..system.processes import parent_of, peak_memory_bytes
from .measure import Contender, Row, Size
from .setting import MPIRUN_AS_ROOT, PEERS, TRUE, Bench, Unavailable

TIMEOUT_SECONDS = 180


class Instance:
    """A standing instance, which lasts until `cleanup` is unwound."""

    def __init__(self, bench: Bench, cleanup: contextlib.ExitStack, *options: object,
                 state: Path | None = None) -> None:
        self._bench = bench
        self._state = state or bench.folder / "standing"
        self.run("start", *options)
        cleanup.callback(self.run, "stop", "--cancel")

    def command(self, name: str, *arguments: object) -> list[object]:
        return [self._bench.muster, name, "--state", self._state, *arguments]

    def run(self, name: str, *arguments: object) -> str:
        return subprocess.run([str(word) for word in self.command(name, *arguments)], cwd=self._bench.folder,
                              stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL,
                              text=True, check=True, timeout=TIMEOUT_SECONDS).stdout

    def nodes(self) -> dict[str, Any]:
        return json.loads(self.run("nodes", "--json"))


def enter_cluster(bench: Bench, host_count: int, *programs: str) -> Cluster:
    """The rest of the row happens on the head of a new test cluster."""
    if not has_privilege():
        raise Unavailable("the test cluster needs root, with the right to make namespaces")
    for program in (*PROGRAMS, *programs):
        if not system_program(program):
            raise Unavailable(f"{program} is not installed")
    cluster = bench.cleanup.enter_context(contextlib.closing(Cluster(host_count)))
    bench.cleanup.enter_context(cluster.head.entered())
    return cluster


def over_ssh(bench: Bench) -> Row:
    count = 2 if bench.smoke else 32
    cluster = enter_cluster(bench, count)
    names = [host.name for host in cluster.hosts]
    launch = ["-n", count, TRUE]
    slots = ",".join(f"{name}:1" for name in names)
    return Row(f"one {TRUE} on each of {count} hosts, over ssh", {
        "muster": [bench.muster, "exec", "--hosts", slots, *launch],
        "Hydra": [DEBIAN_MPICH.launcher, "-launcher-exec", cluster.ssh, "-hosts", slots, *launch],
        "mpirun (Debian)": [DEBIAN_OPENMPI.launcher, "--mca", "plm_rsh_agent", cluster.ssh, "-H", slots,
                            *launch],
        "mpirun 5": [CONDA_OPENMPI.launcher, "--prtemca", "plm_ssh_agent", cluster.ssh, "-H", slots, *launch],
        "ssh alone": ["xargs", "-a", bench.write("hosts", "\n".join(names)), "-P", count, "-I", "{}",
                      cluster.ssh, "{}", TRUE],
    }, against=PEERS, most=1, beyond="ssh alone", most_share=0.5, timeout_seconds=60,
        env={**MPIRUN_AS_ROOT, **cluster.environment(os.environ["PATH"])})


def private_mb(pid: int) -> float:
    rollup = Path(f"/proc/{pid}/smaps_rollup").read_text()
    return sum(map(int, re.findall(r"^Private_\w+:\s*(\d+)", rollup, re.MULTILINE))) / 1024


def local_nodes(count: int, bench: Bench) -> Row:
    """The sizes are those of a standing instance that has done the same work."""
    nodes, launch = ["--local-nodes", count, "--node-cores", 1], ["-n", count, TRUE]
    with contextlib.ExitStack() as cleanup:
        instance = Instance(bench, cleanup, *nodes)
        instance.run("exec", *launch)
        tree = instance.nodes()
        agents = [node["pid"] for node in tree["nodes"]]
        sizes = [Size("the controller's peak", peak_memory_bytes(tree["controller"]["pid"]) / 2**20),
                 Size("the largest idle agent's private memory", max(map(private_mb, agents)), most_mb=3),
                 Size("the largest keeper's", max(private_mb(parent_of(pid)) for pid in agents))]
    return Row(f"{count:,} local nodes come up and run one {TRUE} each",
               {"muster": [bench.muster, "exec", *nodes, *launch]}, items=count, sizes=sizes)


def flux_run(bench: Bench) -> list[object]:
    """Starts a Flux instance if there is a flux, and returns the words that run a program in it."""
    if not shutil.which("flux"):
        return []
    flux = bench.cleanup.enter_context(subprocess.Popen(
        ["timeout", "1h", "flux", "start", "sh", "-c", "printenv FLUX_URI; exec cat"],
        stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True))
    if not select.select([flux.stdout], [], [], TIMEOUT_SECONDS)[0]:
        flux.terminate()
        return []
    uri = flux.stdout.readline().strip()
    return ["env", f"FLUX_URI={uri}", "flux", "run"] if uri else []


def exec_through_instance(bench: Bench) -> Row:
    try:
        env = cluster_slurm.Slurm(enter_cluster(bench, 1, *cluster_slurm.PROGRAMS)).env
    except Unavailable:
        env = {}
    launch = ["-n", 2, TRUE]
    flux = flux_run(bench)
    return Row(f"exec -n 2 {TRUE} through a standing instance", {
        "muster": Instance(bench, bench.cleanup).command("exec", *launch),
        "srun": ["srun", *launch] if env else [],
        "flux run": flux and [*flux, *launch],
    }, against=("srun", "flux run"), most=0.2, repeats=5, timeout_seconds=60, env=env)


def beside_sync(work: str, bench: Bench, prepare: Callable[[Instance], Contender]) -> Row:
    """With its state in memory, an instance shows what a command costs when syncs are free."""
    memory = Path(bench.cleanup.enter_context(tempfile.TemporaryDirectory(dir="/dev/shm")))
    log = bench.cleanup.enter_context((bench.folder / "synced").open("wb", buffering=0))

    def sync() -> float:
        start = time.perf_counter()
        log.write(bytes(4096))
        os.fsync(log.fileno())
        return time.perf_counter() - start

    return Row(work, {
        "muster": prepare(Instance(bench, bench.cleanup)),
        "state in memory": prepare(Instance(bench, bench.cleanup, state=memory)),
        "one disk sync": sync,
    }, beyond="one disk sync", most_share_ms=10, repeats=10)


def submit(bench: Bench) -> Row:
    workflow = bench.write("one.yaml", f"steps: {{a: {{run: {TRUE}}}}}")
    return beside_sync("submit to a standing instance", bench,
                       lambda instance: instance.command("submit", workflow))


def open_fifo(bench: Bench, name: str) -> int:
    os.mkfifo(bench.folder / name)
    descriptor = os.open(bench.folder / name, os.O_RDWR)
    bench.cleanup.callback(os.close, descriptor)
    return descriptor


def await_byte(started: int, seconds: float) -> None:
    if not select.select([started], [], [], seconds)[0]:
        raise TimeoutError(f"no task started within {seconds} s")
    os.read(started, 1)


def recovery(finished: int, bench: Bench) -> Row:
    """The only running task ends just after the kill, so it takes a new controller to start the next."""
    started, gate = open_fifo(bench, "started"), open_fifo(bench, "gate")
    instance = Instance(bench, bench.cleanup)
    instance.run("submit", bench.write("relay.yaml", f"""steps:
      history: {{count: {finished}, run: {TRUE}}}
      relay:
        needs: [history]
        count: 1000000
        max-running: 1
        run: [sh, -c, "echo > started; read -r _ < gate"]
    """))

    def crash() -> float:
        controller = instance.nodes()["controller"]["pid"]
        start = time.perf_counter()
        os.kill(controller, signal.SIGKILL)
        os.write(gate, b"\n")
        await_byte(started, TIMEOUT_SECONDS)
        return time.perf_counter() - start

    await_byte(started, TIMEOUT_SECONDS + finished // 500)
    return Row(f"from SIGKILL of the controller to the next task's start, {finished:,} finished before",
               {"muster": crash}, most_ms=100)


def start_joining(bench: Bench, ticket: Path, *options: object) -> subprocess.Popen[bytes]:
    argv = [bench.muster, "join", "--ticket", ticket, "--node-cores", 1, *options]
    return subprocess.Popen([str(word) for word in argv], stdin=subprocess.DEVNULL, stderr=subprocess.DEVNULL)


def dismiss(instance: Instance, member: subprocess.Popen[bytes], ids: str) -> None:
    instance.run("drain", ids)
    if member.wait(TIMEOUT_SECONDS) != 0:
        raise RuntimeError(f"join exited with {member.returncode}")


def open_to_groups(bench: Bench) -> tuple[Instance, Path]:
    """An instance, and a ticket for its group "cloud"."""
    instance = Instance(bench, bench.cleanup, "--node-cores", 2, "--listen", "127.0.0.1")
    return instance, bench.write("cloud.ticket", instance.run("ticket", "--group", "cloud"))


def join_to_task(bench: Bench) -> Row:
    started = open_fifo(bench, "started")
    instance, ticket = open_to_groups(bench)
    workflow = bench.write("waiting.yaml", "steps: {a: {group: cloud, run: [sh, -c, 'echo > started']}}")

    def join() -> float:
        instance.run("submit", workflow)
        start = time.perf_counter()
        member = start_joining(bench, ticket, "--offset", 10)
        await_byte(started, TIMEOUT_SECONDS)
        seconds = time.perf_counter() - start
        dismiss(instance, member, "10")
        return seconds

    return Row("from starting join, by ticket, to its first task", {"muster": join}, most_ms=50, repeats=3)


def join_at_once(count: int, bench: Bench) -> Row:
    """The new nodes take part in the work, whose first failure would end its job."""
    instance, ticket = open_to_groups(bench)
    workflow = bench.write("busy.yaml", """steps:
      home: {count: 1000000000, group: home, on-failure: kill-job, run: [sleep, '0.01']}
      cloud: {count: 1000000000, group: cloud, on-failure: kill-job, run: [sleep, '2']}
    """)
    job = instance.run("submit", workflow).strip()

    def join() -> float:
        start = time.perf_counter()
        member = start_joining(bench, ticket, "--offset", 10, "--local-nodes", count)
        while sum(node["state"] == "up" for node in instance.nodes()["nodes"]) <= count:
            if member.poll() is not None or time.perf_counter() - start > TIMEOUT_SECONDS:
                raise RuntimeError("some nodes did not join")
            time.sleep(0.02)
        seconds = time.perf_counter() - start
        dismiss(instance, member, f"10-{count + 9}")
        (status,) = json.loads(instance.run("status", job, "--json"))["jobs"]
        if status["state"] != "running" or any("failed" in step["indices"] for step in status["steps"]):
            raise RuntimeError(f"work has failed: {status}")
        return seconds

    return Row(f"{count} local nodes join a busy instance at once, and no work fails", {"muster": join},
               items=count)
