"""Every workflow in examples/ runs."""

from __future__ import annotations

import shutil
import signal

import pytest

from .. import mpis
from .harness import Muster, require_program
from .jobs import steps_of
from .waiting import wait_until

EXAMPLES = mpis.PROJECT / "examples"

# The last line of output. An example that is missing here fails.
ENDINGS = {
    "campaign.yaml": "total: 20 parts are done",
    "ensemble.yaml": "mean: the ensemble mean is 12625",
    "quickstart.yaml": "gather: worlds that were right = 10",
    "samples.yaml": "gather: kidney has the most G and C",
    "sweep.yaml": "best: pi is about 3.14159265",
}
SURVIVORS = {
    "ignore": ["other", "solve/1[1]", "solve/2[0]", "solve/2[1]"],
    "kill-index": ["other", "solve/2[0]", "solve/2[1]"],
    "kill-step": ["other"],
    "kill-job": [],
}


@pytest.fixture(autouse=True)
def examples(muster: Muster) -> None:
    shutil.copytree(EXAMPLES, muster.folder, ignore=shutil.ignore_patterns("output", ".muster"),
                    dirs_exist_ok=True)


@pytest.mark.parametrize("name", sorted({path.name for path in EXAMPLES.glob("*.yaml")}
                                        - {f"failure-{action}.yaml" for action in SURVIVORS}
                                        - {"burst-lsf.yaml", "burst-pbs.yaml"}))
def test_example(muster: Muster, name: str) -> None:
    require_program("mpicc")
    muster.env.update(mpis.OPENMPI_PROBES_OFF)
    assert muster("run", name, "--node-cores", 4).lines[-1] == ENDINGS[name]


@pytest.mark.parametrize("action", SURVIVORS)
def test_failure_example(muster: Muster, action: str) -> None:
    """Its "sleep" is replaced by one that lasts until the failure has been acted on."""
    muster.write("bin/sleep", '#!/bin/sh\nPATH="${PATH#*:}" exec hold\n', 0o755)
    muster.env["PATH"] = f"{muster.folder}/bin:{muster.env['PATH']}"
    job = muster.start("run", f"failure-{action}.yaml", "--node-cores", 5)
    wait_until(lambda: "solve/1 failed" in muster("status", "last", status=None).out, "the failure is known")
    muster.holds.release_all()
    assert sorted(job.wait(3).lines) == sorted(
        [f"{task}: finished" for task in SURVIVORS[action]] + ["report: solve has failed"])


def test_the_batch_script_continues_after_its_wall_time(muster: Muster) -> None:
    """Slurm's part is played here: the warning signal, and running the script again."""
    muster.write("bin/scontrol", '#!/bin/sh\necho "$@" > requeued\n', 0o755)
    muster.write("bin/sleep", '#!/bin/sh\n[ "$MUSTER_INDEX" -le 5 ] || PATH="${PATH#*:}" exec hold\n', 0o755)
    muster.env.update(PATH=f"{muster.folder}/bin:{muster.env['PATH']}", SLURM_JOB_ID="77")
    script = muster.spawn("./campaign.sbatch", "--node-cores", 1)
    muster.holds.wait_started("work.6.0")
    script.process.send_signal(signal.SIGUSR1)
    script.wait()
    assert muster.read("requeued") == "requeue 77\n"
    assert steps_of(muster)["work"] == {"done": "1-5", "interrupted": "6-20"}
    (muster.folder / "output/campaign/part-1").unlink()
    muster.write("bin/sleep", "#!/bin/sh\n", 0o755)
    assert muster.spawn("./campaign.sbatch").wait().lines == ["total: 19 parts are done"]
