"""Machines to place on, and what `exec --dry-run` makes of them."""

from __future__ import annotations

import json
import shlex
from pathlib import Path
from typing import Any

import pytest

from ..mpis import PROJECT
from .harness import Muster

# Core N has the CPUs 2N and 2N+1.
SMALL = "package:2 numa:1 l3:2 core:3 pu:2"


def parse_cpus(text: str) -> frozenset:
    ranges = (part.split("-") for part in text.strip().split(","))
    return frozenset(cpu for ends in ranges for cpu in range(int(ends[0]), int(ends[-1]) + 1))


def dry_run(muster: Muster, line: str, topology: object = SMALL) -> list[dict[str, Any]]:
    result = muster("exec", "--dry-run", "--json", "--topology", topology, *shlex.split(line), "app")
    return json.loads(result.out)["tasks"]


def column(tasks: list[dict[str, Any]], key: str) -> str:
    return " ".join(",".join(task[key]) if key == "gpus" else str(task[key]) for task in tasks)


def refusal(muster: Muster, line: str, topology: object = SMALL) -> str:
    return muster("exec", "--dry-run", "--topology", topology, *shlex.split(line), "app", status=125).err


def real_topology(name: str) -> Path:
    """These are hwloc's recordings of real machines, which are not part of the project."""
    path = PROJECT.parent / "shared" / "topologies" / f"{name}.xml"
    if not path.exists():
        pytest.skip(f"../shared/topologies/{name}.xml is absent")
    return path


def _object(kind: str, number: int, cpus: int, nodes: int, inside: str = "") -> str:
    sets = (f'cpuset="{cpus:#x}" complete_cpuset="{cpus:#x}" '
            f'nodeset="{nodes:#x}" complete_nodeset="{nodes:#x}"')
    return f'<object type="{kind}" os_index="{number}" {sets}>\n{inside}</object>\n'


def gpu(bus: int, pci_type: str = "0302 [10de:1db8]") -> str:
    """A device that three runtimes list."""
    uuid = f'<info name="NVIDIAUUID" value="GPU-{bus:02x}aa-bb"/>\n'
    listings = "".join(f'<object type="OSDev" name="{name}{bus}" osdev_type="5">\n{info}</object>\n'
                       for name, info in (("cuda", ""), ("opencl0d", ""), ("nvml", uuid)))
    return (f'<object type="PCIDev" pci_busid="0000:{bus:02x}:00.0" pci_type="{pci_type} [0000:0000] a1">\n'
            f'{listings if "10de" in pci_type else ""}</object>\n')


def write_machine(muster: Muster, packages: list[list[list[int]]], devices: tuple[str, ...] = ()) -> Path:
    """Each package is a NUMA node and a list of cores, each a list of CPUs. One with none has only memory."""
    def mask(cpus: list[int]) -> int:
        return sum(1 << cpu for cpu in cpus)

    text = ""
    for number, cores in enumerate(packages):
        cpus, node = sum(map(mask, cores)), 1 << number
        inside = _object("NUMANode", number, cpus, node)
        for core in cores:
            threads = "".join(_object("PU", cpu, 1 << cpu, node) for cpu in core)
            inside += _object("Core", core[0], mask(core), node, threads)
        text += _object("Package", number, cpus, node, inside + "".join(devices[number:number + 1]))
    machine = _object("Machine", 0, sum(mask(core) for cores in packages for core in cores),
                      (1 << len(packages)) - 1, text)
    return muster.write("machine.xml", '<?xml version="1.0" encoding="UTF-8"?>\n'
                        f'<topology version="2.0">\n{machine}</topology>\n')
