"""Nodes arrive from a real ssh, Slurm and Flux, and from the example commands for PBS and LSF."""

from __future__ import annotations

import json
import os
import shutil
import signal

import pytest

from ..mpis import PROJECT
from .cluster import Cluster
from .cluster_work import instance_of, nodes_of
from .harness import Muster
from .test_flux import start_in_flux
from .waiting import wait_until

# Each takes the options that its example gives, runs the job in the background, and queues it as a file.
SUBMIT = 'echo "$2" >"$HOME/queue"; while [ "$1" != {launcher} ]; do shift; done; shift {words}\n' \
         'for i in {tasks}; do {variable}=$i "$@" & done'
STAND_INS = {
    "pbs": {
        "qsub": SUBMIT.format(launcher="/opt/pbs/bin/pbsdsh", words=2, tasks="0 1", variable="PBS_NODENUM"),
        "qselect": 'grep -qx "$2" "$HOME/queue" && echo 1.head; true',
        "qdel": '[ "$1" = 1.head ] && rm "$HOME/queue"'},
    "lsf": {
        "bsub": SUBMIT.format(launcher="blaunch", words=1, tasks="1 2", variable="LSF_PM_TASKID"),
        "bjobs": 'grep -qx "$5" "$HOME/queue" && echo RUN || echo "Job <$5> is not found" >&2',
        "bkill": 'grep -qx "$2" "$HOME/queue" && rm "$HOME/queue" || { echo No matching job; exit 255; }'},
}


def wait_for_group(muster: Muster, group: str, ids: set[int]) -> dict[int, str]:
    """Returns its nodes' hosts."""
    def hosts() -> dict[int, str]:
        nodes = instance_of(muster)["nodes"]
        return {node["id"]: node["host"] for node in nodes if (node["group"], node["state"]) == (group, "up")}

    wait_until(lambda: hosts().keys() == ids, f"{group} is nodes {ids}")
    return hosts()


def test_ssh_gives_each_request_other_hosts(muster: Muster, cluster: Cluster) -> None:
    muster.write("settings.yaml", "bursts: {lab: {provider: ssh, hosts: 'n[1-3]', nodes: 2}}")
    muster("start", "--config", "settings.yaml", "--listen", cluster.head.address)
    muster("burst", "lab", "--offset", 10)
    muster("burst", "lab", "--offset", 20, "--nodes", 1)
    assert wait_for_group(muster, "lab", {10, 11, 20}) == {10: "n1", 11: "n2", 20: "n3"}
    assert muster("burst", "lab", status=125).said("hosts")
    muster("stop")


@pytest.mark.usefixtures("slurm")
def test_a_slurm_job_ignores_an_enclosing_one_and_outlives_an_agent(muster: Muster, cluster: Cluster) -> None:
    muster.write("settings.yaml", "bursts: {more: {provider: slurm, nodes: 3, args: [--ntasks-per-node=2]}}")
    muster.spawn("env", "SBATCH_PARTITION=none", "SLURM_NTASKS=99", "SCANCEL_STATE=PENDING",
                 "muster", "start", "--config", "settings.yaml", "--listen", cluster.head.address).wait()
    muster("burst", "more", "--offset", 10)
    assert wait_for_group(muster, "more", {10, 11, 12}) == {10: "n1", 11: "n2", 12: "n3"}
    os.kill(nodes_of(muster)["n2"]["pid"], signal.SIGKILL)
    wait_for_group(muster, "more", {10, 12})
    muster("stop")
    wait_until(lambda: not muster.shell("squeue --noheader").out, "Slurm's queue is empty")


@pytest.mark.usefixtures("slurm")
def test_a_slurm_node_offers_the_gpus_of_all_its_tasks(muster: Muster, cluster: Cluster) -> None:
    muster.write("settings.yaml", "bursts: {more: {provider: slurm, args: [-n2, --gpus-per-task=1]}}")
    muster.write("flow.yaml", "steps: {a: {group: more, gpus: 2, run: printenv CUDA_VISIBLE_DEVICES}}")
    muster("start", "--config", "settings.yaml", "--listen", cluster.head.address)
    muster("burst", "more", "--offset", 10)
    wait_for_group(muster, "more", {10})
    assert muster("run", "flow.yaml").lines == ["a: 0,1"]
    muster("stop")
    wait_until(lambda: not muster.shell("squeue --noheader").out, "Slurm's queue is empty")


@pytest.mark.skipif(not shutil.which("flux"), reason="flux is not on PATH")
def test_flux_runs_a_job_of_nodes_until_the_stop(muster: Muster, cluster: Cluster) -> None:
    muster.write("settings.yaml", "bursts: {more: {provider: flux, nodes: 2, offset: 10}}")
    flux = start_in_flux(muster, cluster, "sh", "-ec", """
        muster start --hosts n1 --config settings.yaml --listen n1
        muster burst more
        hold joined
        muster stop
        flux queue idle""")
    muster.holds.wait_started("joined")
    assert len(set(wait_for_group(muster, "more", {10, 11}).values())) == 2
    muster.holds.release_all()
    flux.wait()


@pytest.mark.parametrize("name", STAND_INS)
def test_an_example_starts_and_stops_a_job(muster: Muster, name: str) -> None:
    for command, script in STAND_INS[name].items():
        muster.write(f"bin/{command}", f"#!/bin/sh\n{script}\n", 0o755)
    muster.env["PATH"] = f"{muster.folder}/bin:{muster.env['PATH']}"
    muster("start", "--config", PROJECT / f"examples/burst-{name}.yaml", "--listen", "127.0.0.1")
    muster("burst", name, "--nodes", 2, "--offset", 10)
    wait_for_group(muster, name, {10, 11})
    queue = muster.folder.parent / "queue"
    muster.env["MUSTER_BURST"] = queue.read_text().strip()
    burst = json.loads(muster("config", "get", f"bursts.{name}", "--json").out)
    muster.spawn(*burst["check"]).wait(0)
    muster("stop")
    wait_until(lambda: not queue.exists(), "the job is cancelled")
    muster.spawn(*burst["check"]).wait(1)
    muster.spawn(*burst["stop"]).wait(0)
