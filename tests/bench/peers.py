"""Starts the peers that need daemons. Each lasts until the row ends."""

from __future__ import annotations

import contextlib
import select
import shutil
import subprocess

from ..system import cluster_slurm
from ..system.cluster import PROGRAMS, Cluster, system_program
from ..system.cluster_machine import has_privilege
from .setting import TIMEOUT_SECONDS, Bench, Unavailable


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


def start_slurm(bench: Bench) -> dict[str, str]:
    """Returns the variables that lead to a Slurm with one host of two CPUs, or none if there can be none."""
    try:
        return cluster_slurm.Slurm(enter_cluster(bench, 1, *cluster_slurm.PROGRAMS)).env
    except Unavailable:
        return {}


def start_flux(bench: Bench) -> dict[str, str]:
    """The same for a Flux instance on this machine."""
    if not shutil.which("flux"):
        return {}
    flux = bench.cleanup.enter_context(subprocess.Popen(
        ["timeout", "1h", "flux", "start", "sh", "-c", "printenv FLUX_URI; exec cat"],
        stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True))
    if not select.select([flux.stdout], [], [], TIMEOUT_SECONDS)[0]:
        flux.terminate()
        return {}
    uri = flux.stdout.readline().strip()
    return {"FLUX_URI": uri} if uri else {}
