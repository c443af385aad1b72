"""What an instance holds between rounds, and whether that grows."""

from __future__ import annotations

import os
import re
from collections import defaultdict
from pathlib import Path
from statistics import median_low

from ..system.processes import parent_of
from .soak import HOME_NODES, Soak

# A shorter life shows only the filling of caches.
LEAST_SAMPLES = 100
# What a figure may gain between the second quarter of its samples and the last.
SLACK = {"kB of memory": 256, "descriptors": 2, "temporary files": 0, "kB of temporary files": 512}


def _family_cpu_seconds(pid: int) -> float:
    try:
        fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
        children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
    except OSError:
        return 0
    own = sum(map(int, fields[11:15])) / os.sysconf("SC_CLK_TCK")
    return own + sum(_family_cpu_seconds(int(child)) for child in children)


class Gauges:
    def __init__(self, soak: Soak) -> None:
        self._soak = soak
        self._samples: dict[tuple[str, str], list[int]] = defaultdict(list)

    def cpu_seconds(self) -> float:
        """Of the soak itself, its commands, the instance and the tasks."""
        return sum(os.times()[:4]) + _family_cpu_seconds(self._soak.keeper)

    def _sample_process(self, name: str, pid: int) -> None:
        memory = re.findall(r"^(?:RssAnon|VmSwap):\s*(\d+)", Path(f"/proc/{pid}/status").read_text(), re.M)
        self._samples[f"{name} ({pid})", "kB of memory"].append(sum(map(int, memory)))
        self._samples[f"{name} ({pid})", "descriptors"].append(len(os.listdir(f"/proc/{pid}/fd")))

    def _sample_files(self) -> None:
        """A node's own two folders are not counted, since the number of nodes varies."""
        paths = self._soak.muster.scratch.contents()
        sizes = [path.stat().st_size for path in paths if path.is_file()]
        inner = sum(len(folders + files) for path in paths for _, folders, files in os.walk(path))
        self._samples["instance", "temporary files"].append(len(sizes) + inner)
        self._samples["instance", "kB of temporary files"].append(sum(sizes) >> 10)

    def sample(self) -> None:
        roster = self._soak.instance.roster()
        self._sample_process("keeper", self._soak.keeper)
        self._sample_process("controller", roster["controller"]["pid"])
        for node in roster["nodes"][:HOME_NODES]:
            self._sample_process(f"agent {node['id']}", node["pid"])
            self._sample_process(f"agent {node['id']}'s keeper", parent_of(node["pid"]))
        self._sample_files()

    def judge(self) -> list[str]:
        """Prints the median of each quarter of each long series, and returns those that grew."""
        grown = []
        for (name, unit), samples in sorted(self._samples.items()):
            if len(samples) >= LEAST_SAMPLES:
                quarters = [median_low(samples[len(samples) * i // 4:len(samples) * (i + 1) // 4])
                            for i in range(4)]
                line = f"{name}: {quarters} {unit}, over {len(samples)} rounds"
                print(line)
                grown += [line] * (quarters[3] - quarters[1] > SLACK[unit])
        return grown

    def has_trend_of(self, name: str) -> bool:
        return any(key[0].startswith(name) and len(samples) >= LEAST_SAMPLES
                   for key, samples in self._samples.items())
