"""A cluster on one machine: a head and hosts n1, n2... on a bridge that leads nowhere else.

Each machine has its own network, host name, /dev/shm, /run and TMPDIR, and shares every other file. Process
ids are the same everywhere. The users, the host table and all daemons are the cluster's own."""

from __future__ import annotations

import contextlib
import os
import shutil
import socket
import struct
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Iterator

from .cluster_machine import SYSTEM_PATH, Machine
from .waiting import eventually

PROGRAMS = ("ip", "ssh", "sshd", "munged")
STRANGER_UID = 54321
DECOY_ADDRESS = "172.17.0.1"

# All that ssh passes on: what lets a test see its remote processes and their sanitizers' reports.
_FORWARDED = "TEST_MARKER ASAN_OPTIONS UBSAN_OPTIONS LD_LIBRARY_PATH"

_ETH_P_ALL = 3
_SO_RCVBUFFORCE = 33
_SOL_PACKET, _PACKET_STATISTICS = 263, 6


def system_program(name: str) -> str | None:
    return shutil.which(name, path=SYSTEM_PATH)


class Cluster:
    """Make and close it from outside its machines."""

    def __init__(self, host_count: int = 3) -> None:
        self.head = Machine("head", "10.77.0.254")
        self.hosts = [Machine(f"n{number}", f"10.77.0.{number}") for number in range(1, host_count + 1)]
        self.machines = [self.head, *self.hosts]
        # Short, since it holds sockets.
        self.folder = Path(tempfile.mkdtemp(prefix="test-cluster-", dir="/tmp"))
        self.tmpdir = self.folder / "tmp"
        self.ssh = self.folder / "bin/ssh"
        self._daemons: dict[str, subprocess.Popen[bytes]] = {}
        self._extra_names: dict[str, str] = {}
        self._changes = contextlib.ExitStack()
        networks = [machine.network for machine in self.machines]
        self._warden = subprocess.Popen(
            [sys.executable, "-I", Path(__file__).with_name("cluster_warden.py"), self.folder,
             *map(str, networks)], stdin=subprocess.PIPE, pass_fds=networks, start_new_session=True)
        self._mount_files()
        self._connect()
        self._start_ssh()

    def close(self) -> None:
        self._warden.communicate()
        for daemon in self._daemons.values():
            daemon.wait()
        for machine in self.machines:
            machine.close()

    def __getitem__(self, name: str) -> Machine:
        (machine,) = (machine for machine in self.machines if machine.name == name)
        return machine

    def environment(self, path: str) -> dict[str, str]:
        """For commands on the head, whose PATH would otherwise be `path`."""
        return {"PATH": f"{self.ssh.parent}:{path}", "TMPDIR": str(self.tmpdir)}

    def write(self, name: str, *lines: str, mode: int = 0o644) -> Path:
        path = self.folder / name
        path.write_text("\n".join([*lines, ""]))
        path.chmod(mode)
        return path

    def start_daemon(self, name: str, machine: Machine, *argv: object) -> None:
        """The program must stay in the foreground."""
        with machine.entered(), (self.folder / f"{name}.log").open("ab") as log:
            self._daemons[name] = subprocess.Popen(
                [str(word) for word in argv], cwd=self.folder, stdin=subprocess.DEVNULL, stdout=log,
                stderr=log, env=self.environment(SYSTEM_PATH), start_new_session=True)

    def _wait_for_pid_file(self, name: str) -> None:
        """sshd and munged write theirs once they listen."""
        pid_file = self.folder / f"{name}.pid"

        def is_written() -> bool:
            return pid_file.exists() and pid_file.read_text().endswith("\n")

        eventually(lambda: is_written() or self._daemons[name].poll() is not None)
        assert is_written(), f"{name} did not start: {pid_file.with_suffix('.log').read_text()}"

    def _write_host_table(self) -> Path:
        return self.write("hosts", "127.0.0.1 localhost", *(
            f"{machine.address} {machine.name}.cluster.test {machine.name} "
            + self._extra_names.get(machine.name, "") for machine in self.machines))

    def _mount_files(self) -> None:
        self.folder.chmod(0o755)
        for name in ("tmp", "bin", "home"):
            (self.folder / name).mkdir()
        tables = [
            self._write_host_table(),
            self.write("nsswitch.conf", *(f"{table}: files" for table in ("passwd", "group", "hosts"))),
            self.write("passwd", f"root:*:0:0::{self.folder}/home:/bin/sh", "sshd:*:100:65534::/run/sshd:",
                       "nobody:*:65534:65534::/:", f"stranger:*:{STRANGER_UID}:65534::/:/bin/sh"),
            self.write("shadow"),
        ]
        for machine in self.machines:
            for table in tables:
                machine.mount(table, f"/etc/{table.name}")
            # With /run go the sockets of any daemons that the real machine runs.
            for folder in ("/run", "/dev/shm", self.tmpdir):
                machine.mount_empty(folder)
            machine.path("/run/sshd").mkdir(mode=0o755)

    def _connect(self) -> None:
        """Interfaces are listed by index, and the low ones are left for decoys."""
        def bring_up(machine: Machine) -> list[str]:
            return ["link set lo up", f"address add {machine.address}/24 dev eth0", "link set eth0 up"]

        # A bridge with no address of its own takes one from its ports, and changes it when they go.
        self.head.ip("link add eth0 index 100 address 02:00:00:00:00:01 type bridge", *bring_up(self.head), *(
            f"link add to-{host.name} index {100 + number} master eth0 up type veth "
            f"peer name eth0 index 100 netns /proc/{os.getpid()}/fd/{host.network}"
            for number, host in enumerate(self.hosts, 1)))
        for host in self.hosts:
            host.ip(*bring_up(host))

    def _make_ssh_key(self, name: str) -> str:
        self.head.run("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", self.folder / name)
        return (self.folder / f"{name}.pub").read_text()

    def _start_ssh(self) -> None:
        self._make_ssh_key("user-key")
        known = self.write("known_hosts", *(f"* {self._make_ssh_key(host.name)}" for host in self.hosts))
        client = self.write(
            "ssh_config", f"IdentityFile {self.folder}/user-key", "IdentitiesOnly yes", "IdentityAgent none",
            f"UserKnownHostsFile {known}", "GlobalKnownHostsFile /dev/null", "UpdateHostKeys no",
            "BatchMode yes", "KexAlgorithms curve25519-sha256", f"SendEnv {_FORWARDED}")
        self.write("bin/ssh", "#!/bin/sh", f'exec {system_program("ssh")} -F {client} "$@"', mode=0o755)
        server = self.write(
            "sshd_config", f"AuthorizedKeysFile {self.folder}/user-key.pub", "AllowUsers root",
            "AuthenticationMethods publickey", "StrictModes no", "UsePAM no", f"AcceptEnv {_FORWARDED}",
            "SetEnv " + " ".join(f"{name}={value}" for name, value in self.environment(SYSTEM_PATH).items()))
        for host in self.hosts:
            name = f"sshd-{host.name}"
            self.start_daemon(name, host, system_program("sshd"), "-D", "-e", "-f", server,
                              "-h", self.folder / host.name, "-o", f"PidFile={self.folder}/{name}.pid")
        for host in self.hosts:
            self._wait_for_pid_file(f"sshd-{host.name}")

    def munge_socket(self, realm: str = "home", *options: str) -> Path:
        """Starts the realm's munged, with a key of its own and these options, unless it runs already."""
        name = f"munged-{realm}"
        stem = self.folder / name
        if name not in self._daemons:
            self.write(f"{name}.key", os.urandom(64).hex(), mode=0o600)
            self.start_daemon(name, self.head, "munged", "--foreground", "--force", *options,
                              f"--socket={stem}.socket", f"--key-file={stem}.key",
                              f"--pid-file={stem}.pid", f"--seed-file={stem}.seed")
            self._wait_for_pid_file(name)
        return stem.with_suffix(".socket")

    def restore(self) -> None:
        """Undoes what any of the methods below has changed."""
        self._changes.close()

    def partition(self, host: Machine) -> None:
        """Its packets vanish, both ways, and its own link stays up."""
        self.head.ip(f"link set to-{host.name} nomaster")
        self._changes.callback(self.heal, host)

    def heal(self, host: Machine) -> None:
        self.head.ip(f"link set to-{host.name} master eth0")
        for machine in self.machines:
            machine.ip("neighbour flush dev eth0")

    def rename(self, host: Machine, name: str) -> None:
        """Gives it another host name, which every machine can resolve."""
        def apply(name: str) -> None:
            with host.entered():
                socket.sethostname(name)
            self._extra_names[host.name] = name
            self._write_host_table()

        apply(name)
        self._changes.callback(apply, host.name)

    def confine(self, host: Machine, cpus: set[int]) -> None:
        """Whatever ssh starts there from now on has only these CPUs."""
        pid = self._daemons[f"sshd-{host.name}"].pid
        self._changes.callback(os.sched_setaffinity, pid, os.sched_getaffinity(pid))
        os.sched_setaffinity(pid, cpus)

    def cover(self, machine: Machine, folder: Path, source: Path | None = None) -> None:
        """On that machine alone, the folder holds what `source` does, or nothing."""
        if source:
            machine.mount(source, folder)
        else:
            machine.mount_empty(folder)
        self._changes.callback(machine.unmount, folder)

    def wall_in(self, *hosts: Machine, port: int) -> None:
        """As behind NAT, they reach only each other and that port of the head, and answer nobody else."""
        tcp = int(socket.IPPROTO_TCP)  # The name takes /etc/protocols, which a minimal system lacks.
        rules = [*(f"priority 10 to {host.address} lookup main" for host in hosts),
                 f"priority 10 to {self.head.address} ipproto {tcp} dport {port} lookup main",
                 "priority 20 iif lo to 10.77.0.0/24 prohibit"]
        for host in hosts:
            host.ip(*(f"rule add {rule}" for rule in rules))
            self._changes.callback(host.ip, *(f"rule delete {rule}" for rule in rules))

    def add_decoy(self, *machines: Machine) -> None:
        """Their first address becomes DECOY_ADDRESS, as with a container bridge. From each of them it leads
        to that same machine. From the others, packets for it leave and are never answered."""
        for machine in self.machines:
            if machine in machines:
                machine.ip("link add decoy index 10 up type veth peer name decoy-end index 11",
                           "link set decoy-end up", f"address add {DECOY_ADDRESS}/16 dev decoy")
                self._changes.callback(machine.ip, "link delete decoy")
            else:
                way = f"{DECOY_ADDRESS} dev eth0"
                machine.ip(f"route add {way}", f"neighbour replace {way} lladdr 02:00:00:00:00:02")
                self._changes.callback(machine.ip, f"route delete {way}", f"neighbour delete {way}")

    @contextlib.contextmanager
    def capture(self) -> Iterator[list[bytes]]:
        """Afterwards the list holds every frame that any machine sent to another meanwhile."""
        with self.head.entered():
            tap = socket.socket(socket.AF_PACKET, socket.SOCK_RAW, socket.htons(_ETH_P_ALL))
        with tap:
            tap.setsockopt(socket.SOL_SOCKET, _SO_RCVBUFFORCE, 256 << 20)
            frames: list[bytes] = []
            yield frames
            with contextlib.suppress(BlockingIOError):
                while True:
                    frame, (interface, *_) = tap.recvfrom(1 << 17, socket.MSG_DONTWAIT)
                    if interface.startswith("to-"):
                        frames.append(frame)
            _, dropped = struct.unpack("II", tap.getsockopt(_SOL_PACKET, _PACKET_STATISTICS, 8))
            assert dropped == 0, "the capture is incomplete"
