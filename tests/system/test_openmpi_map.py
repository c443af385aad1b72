"""Placement agrees with the map of Open MPI 5, which here launches nothing and only simulates other hosts."""

from __future__ import annotations

import re
from pathlib import Path
from xml.etree import ElementTree

import pytest

from ..mpis import CONDA_OPENMPI
from .harness import Muster, require
from .placing import SMALL, dry_run, parse_cpus

Map = list[tuple[int, frozenset]]

TASK = re.compile(r"Process rank: (\d+) Bound: (.*)")


def export(muster: Muster, topology: object) -> Path:
    """The topology as Open MPI's own hwloc writes it."""
    require(CONDA_OPENMPI.is_installed(), CONDA_OPENMPI.name)
    lstopo = Path(CONDA_OPENMPI.launcher).with_name("lstopo-no-graphics")
    muster.spawn(lstopo, "-f", "-i", topology, "exported.xml").wait()
    return muster.folder / "exported.xml"


def cpus_by_number(xml: Path) -> dict[str, dict[int, frozenset]]:
    """Open MPI prints OS numbers for threads and for cores of one thread, and otherwise logical ones."""
    root = ElementTree.parse(xml).getroot()

    def threads(element: ElementTree.Element) -> list[int]:
        return [int(pu.attrib["os_index"]) for pu in element.iterfind(".//object[@type='PU']")]

    cores = [frozenset(threads(core)) for core in root.iterfind(".//object[@type='Core']")]
    singles = {cpu: frozenset([cpu]) for cpu in threads(root)}
    return {"core": singles if len(cores) == len(singles) else dict(enumerate(cores)), "hwt": singles}


def openmpi_map(muster: Muster, xml: Path, line: str, nodes: int) -> Map:
    """Each rank's node and CPUs, or nothing if Open MPI refuses."""
    simulator = f"--prtemca ras simulator --prtemca ras_simulator_num_nodes {nodes}" if nodes > 1 else ""
    options = f"--allow-run-as-root --runtime-options donotlaunch --display map {simulator} {line}"
    result = muster.spawn("timeout", 20, CONDA_OPENMPI.launcher, "--prtemca", "hwloc_use_topo_file", xml,
                          *options.split(), "true").wait(None)
    cpus = cpus_by_number(xml)
    ranks = {}
    for node, text in enumerate((result.out + result.err).split("Data for node:")[1:]):
        for rank, bound in TASK.findall(text):
            sets = [cpus[kind][number] for kind, numbers in re.findall(r"\[(core|hwt):L?([\d,-]+)\]", bound)
                    for number in parse_cpus(numbers)]
            ranks[int(rank)] = (node, frozenset().union(*sets or cpus["hwt"].values()))
    return [ranks[rank] for rank in sorted(ranks)]


def muster_map(muster: Muster, xml: Path, line: str, nodes: int) -> Map:
    muster.write("hosts", f"n[1-{nodes}]" if nodes > 1 else "localhost")
    return [(task["node"], parse_cpus(task["cpus"])) for task in dry_run(muster, f"-f hosts {line}", xml)]


@pytest.mark.parametrize("nodes, line", [
    (1, "-n 3 --bind-to core"),
    (1, "-n 3 --bind-to package"),
    (1, "-n 3 --map-by hwthread"),
    (1, "-n 5 --map-by l3cache --bind-to core"),
    (1, "-n 5 --map-by numa --bind-to core --rank-by slot"),
    (1, "-n 5 --map-by package --bind-to l3cache"),
    (1, "--map-by socket:pe=2"),
    (1, "--map-by ppr:2:socket:PE=3"),
    (1, "-n 3 --map-by slot:pe=3:hwtcpus"),
    (1, "-n 3 --map-by pe-list=2,4,5,8:ordered"),
    (1, "-n 14 --map-by core:oversubscribe --bind-to core:overload-allowed"),
    (1, "-n 4 --rankfile ranks"),
    (2, "-n 5 --map-by node --bind-to core"),
    (2, "-n 15 --map-by socket --bind-to core"),
    (2, "-n 6 --map-by socket:span --bind-to core"),
    (2, "--map-by ppr:2:socket --rank-by node --bind-to core"),
])
def test_the_maps_agree(muster: Muster, nodes: int, line: str) -> None:
    xml = export(muster, SMALL)
    slots = ("slot=11", "slot=1:0", "slot=1,3", "slots=2")
    muster.write("ranks", "".join(f"rank {rank}=localhost {slot}\n" for rank, slot in enumerate(slots)))
    assert muster_map(muster, xml, line, nodes) == openmpi_map(muster, xml, line, nodes)
