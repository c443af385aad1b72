"""The controller is killed again and again at seeded moments, also while it recovers."""

from __future__ import annotations

import os
import random
import signal
import subprocess
import time
from collections import defaultdict
from pathlib import Path
from typing import Callable

import pytest

from .harness import CRASHES, Muster, Running
from .instances import Instance, tally
from .jobs import steps_of
from .processes import is_alive, parent_of
from .waiting import wait_until

NODES = ("--local-nodes", "4", "--node-cores", "2")
SEED = int(os.environ.get("TEST_SEED", "1"))


def children_of(pid: int) -> set[int]:
    return set(map(int, Path(f"/proc/{pid}/task/{pid}/children").read_text().split()))


class Storm:
    def __init__(self, controller: int) -> None:
        self.dice = random.Random(SEED)
        self._keeper = parent_of(controller)
        self._spared = children_of(self._keeper) - {controller}

    def strike(self) -> None:
        """Kills a controller that has not been killed yet, however young."""
        victims: set[int] = set()
        wait_until(lambda: victims.update(children_of(self._keeper) - self._spared) or victims,
                   "there is a controller")
        (victim,) = victims
        time.sleep(self.dice.random() / 200)
        assert is_alive(victim), "the controller has died by itself"
        os.kill(victim, signal.SIGKILL)
        self._spared.add(victim)

    def rage(self, kills: int, progress: Callable[[], int], end: int, before: Callable[[], None]) -> None:
        """Strikes in bursts, as `progress` passes seeded marks on its way to `end`."""
        marks = self.dice.sample(range(end), kills * 3 // 4)
        for mark in sorted(marks + self.dice.choices(marks, k=kills - len(marks))):
            wait_until(lambda: progress() >= mark, f"{mark} of {end} is reached, with seed {SEED}")
            before()
            self.strike()


def sweep(count: int) -> str:
    """The last step keeps the job alive until the storm is over."""
    return f"""
        steps:
          a: {{count: {count}, shell: sh, run: 'echo $MUSTER_INDEX >> ran; echo one; echo two'}}
          last: {{needs: a, run: hold}}
        """


def lines_in(path: Path) -> int:
    return path.read_bytes().count(b"\n") if path.exists() else 0


def check_sweep(muster: Muster, job: Running, count: int) -> None:
    muster.holds.release_all()
    for result in (job.wait(), muster("logs", 1)):
        words = defaultdict(list)
        for line in result.lines:
            label, _, word = line.partition(": ")
            words[label].append(word)
        assert len(words) == count
        assert {label: found for label, found in words.items() if found != ["one", "two"]} == {}
    runs = tally(muster)
    assert len(runs) == count and [index for index in range(count) if runs[str(index)] != 1] == []
    assert steps_of(muster, 1)["a"] == {"done": f"0-{count - 1}"}


def test_a_hundred_kills_cost_no_index_job_or_line(muster: Muster, instance: Instance) -> None:
    instance.start(*NODES)
    count = 100 * CRASHES
    job = instance.attach(sweep(count))
    wait_until((muster.folder / "ran").exists, "the job has begun")
    flow = instance.file("{params: {tag: ''}, steps: {a: {run: 'echo $MUSTER_JOB $tag >> submitted'}}}")
    submissions: list[Running] = []

    def submit() -> None:
        submissions.append(muster.start("submit", flow, "--set", f"tag={len(submissions)}"))

    Storm(instance.controller()).rage(CRASHES, lambda: lines_in(muster.folder / "ran"), count, submit)
    ids = [int(submission.wait().out) for submission in submissions]
    check_sweep(muster, job, count)
    muster("stop", "--wait")
    assert len(set(ids)) == CRASHES and instance.jobs() == [(number, "done") for number in sorted([1, *ids])]
    assert tally(muster, "submitted") == {f"{number} {tag}": 1 for tag, number in enumerate(ids)}


@pytest.mark.parametrize("nodes", [NODES, NODES[2:]], ids=["four-nodes", "one-node"])
def test_kills_cost_a_private_run_nothing(muster: Muster, instance: Instance, nodes: tuple[str]) -> None:
    job = instance.attach(sweep(1000), *nodes)
    wait_until((muster.folder / "ran").exists, "the job has begun")
    Storm(instance.controller()).rage(25, lambda: lines_in(muster.folder / "ran"), 1000, lambda: None)
    check_sweep(muster, job, 1000)


def test_kills_of_the_keeper_too_cost_a_deep_tree_nothing(muster: Muster, instance: Instance) -> None:
    instance.start(*NODES, settings="fan-out: 2")
    job = instance.attach(sweep(600))
    for mark in sorted(random.Random(SEED).sample(range(1, 600), 5)):
        wait_until(lambda: lines_in(muster.folder / "ran") >= mark, f"{mark} is reached, with seed {SEED}")
        instance.behead()
        instance.start(*NODES)
    check_sweep(muster, job, 600)


def test_kills_fail_no_command(muster: Muster, instance: Instance) -> None:
    instance.start(*NODES, settings="fan-out: 2")
    flow = instance.file("""
        steps:
          a:
            count: 3
            run: echo $MUSTER_JOB $MUSTER_INDEX $MUSTER_ATTEMPT | tee -a ran; test -e $MUSTER_JOB
        """)
    loop = "until [ -e end ]; do {}; echo >> rounds; done"
    users = [muster.spawn("bash", "-ec", loop.format(script)) for script in (
        '[ "$(echo in | muster exec -n 3 --stdin all cat | wc -l)" = 3 ]',
        f'job=$(muster submit {flow}); muster cancel "$job"; muster status',
        f"muster run {flow} || [ $? = 1 ]",
        f'job=$(muster submit {flow}); muster wait "$job" || [ $? = 1 ]; touch "$job"; '
        '[ "$(muster resume "$job" | wc -l) $(muster logs "$job" | wc -l)" = "3 3" ]')]

    def check_users() -> None:
        assert [user.err() for user in users if user.process.poll() is not None] == []

    Storm(instance.controller()).rage(40, lambda: lines_in(muster.folder / "rounds"), 40, check_users)
    muster.write("end", "")
    for user in users:
        user.wait()
    muster("stop")
    assert set(tally(muster).values()) == {1}
    assert {state for _, state in instance.jobs()} <= {"done", "failed", "cancelled"}


def test_kills_cost_a_launch_no_input_or_output(muster: Muster) -> None:
    launch = muster.start("exec", *NODES, "-n", 8, "--stdin", "all", "--label", "sh", "-c", "hold $$ & cat",
                          stdin=subprocess.PIPE)
    wait_until(lambda: len(muster.holds.started()) == 8, "all ranks have begun")
    (keeper,) = children_of(launch.pid)
    # The nodes' common parent is the keeper's other child.
    (controller,) = (pid for pid in children_of(keeper) if not children_of(pid))
    storm, lines = Storm(controller), [f"{number:060}" for number in range(10000)]
    assert launch.process.stdin
    with launch.process.stdin as pipe:
        for start in range(0, len(lines), 400):
            pipe.write("".join(f"{line}\n" for line in lines[start:start + 400]).encode())
            pipe.flush()
            storm.strike()
    muster.holds.release_all()
    echoed = launch.wait().lines
    for rank in range(8):
        assert [line[3:] for line in echoed if line.startswith(f"{rank}: ")] == lines
