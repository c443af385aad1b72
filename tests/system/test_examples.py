"""Every workflow in examples/ runs."""

from __future__ import annotations

import shutil

import pytest

from .. import mpis
from .harness import Muster, require_program

EXAMPLES = mpis.PROJECT / "examples"

# The last line of output. An example that is missing here fails.
ENDINGS = {
    "quickstart.yaml": "gather: worlds that were right = 10",
}


@pytest.mark.parametrize("name", sorted(path.name for path in EXAMPLES.glob("*.yaml")))
def test_example(muster: Muster, name: str) -> None:
    require_program("mpicc")
    shutil.copytree(EXAMPLES, muster.folder / "examples", ignore=shutil.ignore_patterns("output"))
    muster.env.update(mpis.OPENMPI_PROBES_OFF)
    assert muster("run", f"examples/{name}", "--node-cores", 4).lines[-1] == ENDINGS[name]
