"""A private Slurm on the test cluster: slurmctld on the head, and two CPUs and two mock GPUs on each host."""

from __future__ import annotations

import shlex
from typing import Callable

from .cluster import Cluster
from .waiting import eventually

PROGRAMS = ("slurmctld", "slurmd", "sbatch")


class Slurm:
    """It ends with the cluster."""

    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        folder = cluster.folder / "slurm"
        folder.mkdir()
        names = ",".join(host.name for host in cluster.hosts)
        self.give_tasks({})
        cluster.write("slurm/gres.conf", "Name=gpu File=/dev/null", "Name=gpu File=/dev/zero")
        self._config = cluster.write(
            "slurm/slurm.conf",
            "ClusterName=test", "SlurmctldHost=head", "SlurmUser=root",
            f"AuthInfo=socket={cluster.munge_socket()}", f"TmpFS={cluster.tmpdir}",
            f"StateSaveLocation={folder}/state", f"SlurmctldPidFile={folder}/slurmctld.pid",
            f"SlurmdSpoolDir={folder}/%n", f"SlurmdPidFile={folder}/%n.pid",
            "ProctrackType=proctrack/linuxproc", "TaskPlugin=task/none", "MpiDefault=none",
            f"TaskProlog={folder}/prolog",
            "SelectType=select/cons_tres", "SelectTypeParameters=CR_CPU", "MailProg=/bin/true",
            "SlurmdParameters=config_overrides", "ReturnToService=2", "MessageTimeout=60",
            "SchedulerParameters=batch_sched_delay=0,sched_min_interval=0,sched_interval=1",
            "GresTypes=gpu", f"NodeName={names} CPUs=2 RealMemory=1024 Gres=gpu:2",
            "PartitionName=all Nodes=ALL Default=YES State=UP")
        self.env = {"SLURM_CONF": str(self._config)}
        cluster.start_daemon("slurmctld", cluster.head, "slurmctld", "-D", "-f", self._config)
        # A slurmd that is turned away waits a second before it tries again.
        self._wait_until(lambda: cluster.head.run("ss", "-Hltn", "sport = 6817"))
        for host in cluster.hosts:
            cluster.start_daemon(f"slurmd-{host.name}", host, "slurmd", "-D", "-f", self._config)
        self._wait_until(lambda: self._run("sinfo", "--noheader", "--format=%t") == "idle\n")

    def _run(self, *argv: str) -> str:
        return self._cluster.head.run("env", f"SLURM_CONF={self._config}", *argv)

    def _wait_until(self, condition: Callable[[], object]) -> None:
        assert eventually(condition), [log.read_text() for log in self._cluster.folder.glob("slurm*.log")]

    def give_tasks(self, variables: dict[str, str]) -> None:
        """Every task has these from now on, whatever its srun exports."""
        self._cluster.write("slurm/prolog", "#!/bin/sh", *(
            f"echo {shlex.quote(f'export {name}={value}')}" for name, value in variables.items()), mode=0o755)

    def queue(self, prefix: str = "") -> list[str]:
        """The names of the jobs that are waiting, running or ending."""
        names = self._run("squeue", "--noheader", "--format=%j").split()
        return [name for name in names if name.startswith(prefix)]

    def cancel_all(self) -> None:
        self._run("scancel", "--user=root")
