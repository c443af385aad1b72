"""One round of the soak, with every kind of job and trouble."""

from __future__ import annotations

from pathlib import Path

from ..soak.gauges import Gauges
from ..soak.soak import Soak
from .harness import Muster
from .instances import Instance


def test_one_round_of_the_soak_loses_and_repeats_nothing(muster: Muster, instance: Instance,
                                                         programs: Path) -> None:
    soak = Soak(muster, instance, programs)
    soak.play(soak.work.kinds, [soak.join, soak.crash, soak.resize_node, soak.drain])
    Gauges(soak).sample()
    soak.finish()
