"""What `muster usage` reports, against what a program with a known profile measures of itself."""

from __future__ import annotations

import csv
import itertools
import os
import shutil
import struct
import subprocess
from pathlib import Path
from typing import Any, Iterator

import pytest

from .harness import HERE, ROOMY, Muster
from .instances import Instance, kill_together
from .jobs import attempts_of, usage_of
from .unprivileged import Unprivileged
from .waiting import wait_until

MB = 1 << 20
GATHERERS = ("rusage", "proc", "cgroup")
SAYING = struct.Struct("qq")

as_each_user = pytest.mark.parametrize("muster", ["self", "nobody"], indirect=True)
as_nobody = pytest.mark.parametrize("muster", ["nobody"], indirect=True)


@pytest.fixture
def muster(request: pytest.FixtureRequest, muster: Muster, programs: Path) -> Iterator[Muster]:
    """Its folder has ./subject, and a pipe `gate` for that to read. Only root becomes nobody."""
    subject = programs / "subject"
    if not subject.exists():
        source = HERE.parent / "unit/meter_subject.c"
        subprocess.run(["cc", "-D_GNU_SOURCE", "-pthread", "-o", subject, source], check=True)
    changes_user = getattr(request, "param", "self") == "nobody" and os.geteuid() == 0
    harness = Unprivileged() if changes_user else muster
    shutil.copy(subject, harness.folder)
    os.mkfifo(harness.folder / "gate")
    (harness.folder / "gate").chmod(0o666)
    yield harness
    assert not (changes_user and harness.close())


def subject(script: str) -> str:
    return f"exec ./subject {script} <>gate >said.$MUSTER_RANK 3>big"


def said_cpu_seconds(muster: Muster, rank: int = 0) -> list[float]:
    path = muster.folder / f"said.{rank}"
    return [cpu_us / 1e6 for _, cpu_us in SAYING.iter_unpack(path.read_bytes() if path.exists() else b"")]


def open_gate(muster: Muster, readers: int = 1) -> None:
    (muster.folder / "gate").write_bytes(b"x" * readers)


def assert_matches(attempt: dict[str, Any], cpu_seconds: float, peak_megabytes: int) -> None:
    assert attempt["cpu_seconds"] == pytest.approx(cpu_seconds, rel=0.03)
    assert attempt["peak_memory_bytes"] == pytest.approx(peak_megabytes * MB, rel=0.05)


def choose(muster: Muster, gatherer: str) -> None:
    result = muster("config", "set", "accounting.gatherer", gatherer, status=None)
    if gatherer == "cgroup" and result.said("unavailable"):
        pytest.skip("this user can make no cgroup")
    assert result.status == 0, result.err


def causes_of(muster: Muster) -> dict[str, str]:
    return {attempt["step"]: attempt["cause"] for attempt in attempts_of(muster)}


@pytest.mark.parametrize("muster, first, second", [
    *(("self", *pair) for pair in itertools.product(GATHERERS, repeat=2)),
    *(("nobody", *pair) for pair in itertools.product(GATHERERS[:2], repeat=2))], indirect=["muster"])
def test_a_known_profile_under_each_gatherer_and_switch(
        muster: Muster, instance: Instance, first: str, second: str) -> None:
    instance.start(*ROOMY, settings="accounting: {interval: 50ms}")
    choose(muster, first)
    profile = "child burn 100 end touch 80 write 32 burn 100 say wait write 32 burn 200 free say"
    job = instance.attach(f"steps: {{a: {{memory: 160M, run: {subject(profile)}}}}}")
    wait_until(lambda: said_cpu_seconds(muster), "it is halfway")
    (before,) = attempts_of(muster)
    choose(muster, second)
    (after,) = attempts_of(muster)
    assert (after["state"], after["cause"]) == ("running", None)
    assert before["cpu_seconds"] <= after["cpu_seconds"] <= said_cpu_seconds(muster)[0] * 1.03
    if second != "rusage":
        assert after["current_memory_bytes"] == pytest.approx(80 * MB, rel=0.05)
        assert after["cpu_seconds"] == pytest.approx(said_cpu_seconds(muster)[0], abs=0.03)
    open_gate(muster)
    job.wait()
    (final,) = attempts_of(muster)
    assert_matches(final, said_cpu_seconds(muster)[1], 80)
    assert final["gatherers"] == list(dict.fromkeys([first, second]))
    assert final["memory_efficiency"] == pytest.approx(0.5, rel=0.05)
    assert final["cpu_efficiency"] == pytest.approx(final["cpu_seconds"] / final["wall_seconds"], abs=1e-3)


@as_each_user
def test_short_children_and_a_last_moments_peak_are_recorded(muster: Muster) -> None:
    muster.run(f"steps: {{a: {{run: {subject('child burn 100 end ' * 3 + 'child touch 100 end say')}}}}}")
    usage = usage_of(muster)
    assert_matches(usage["attempts"][0], said_cpu_seconds(muster)[0], 100)
    assert 125 * MB <= usage["steps"][0]["suggested_memory_bytes"] <= 140 * MB


@as_each_user
def test_true_does_not_inherit_its_parents_peak(muster: Muster) -> None:
    muster.run("steps: {a: {count: 20, run: /bin/true}}")
    peaks = [attempt["peak_memory_bytes"] for attempt in attempts_of(muster)]
    assert len(peaks) == 20 and max(peaks) < 3 * MB


@as_nobody
def test_an_unavailable_gatherer_is_refused_with_the_reason(muster: Muster, instance: Instance) -> None:
    instance.start(*ROOMY)
    result = muster("config", "set", "accounting.gatherer", "cgroup", status=None)
    if result.status == 0 and os.geteuid() != 0:
        pytest.skip("this user can make cgroups")
    assert result.status == 125 and result.said('"cgroup" is unavailable: ', 'use "proc"')
    assert muster("config", "get", "accounting.gatherer").out == "auto\n"
    muster("stop")
    muster.write("cgroup.yaml", "accounting: {gatherer: cgroup}")
    flow = instance.file("steps: {a: {run: touch ran}}")
    for words in (["start"], ["run", flow], ["run", flow, "--local-nodes", "2"]):
        assert muster(*words, "--config", "cgroup.yaml", status=125).said('"cgroup" is unavailable: ')
    assert not (muster.folder / "ran").exists()


@as_each_user
def test_nodes_figures_are_summed_and_survive_the_controller(muster: Muster, instance: Instance) -> None:
    instance.start(settings="accounting: {gatherer: proc}")
    job = instance.attach(f"""
        steps:
          early: {{run: ./subject burn 20}}
          wide: {{needs: early, nodes: 2, tasks: 2, run: {subject('touch 60 burn 300 say wait free say')}}}
        """)
    wait_until(lambda: said_cpu_seconds(muster, 0) and said_cpu_seconds(muster, 1), "both are halfway")
    early, live = attempts_of(muster)
    assert early["cpu_seconds"] >= 0.02
    assert live["current_memory_bytes"] == pytest.approx(120 * MB, rel=0.05)
    with instance.gap():
        open_gate(muster, 2)
        wait_until(lambda: not muster.named("subject"), "both have ended")
    job.wait()
    attempts = attempts_of(muster)
    assert len(attempts) == 2 and attempts[0] == early
    assert_matches(attempts[1], sum(said_cpu_seconds(muster, rank)[1] for rank in (0, 1)), 120)
    assert attempts[1]["peak_task_bytes"] == pytest.approx(60 * MB, rel=0.05) and attempts[1]["tasks"] == 2


@as_each_user
def test_each_attempt_has_its_cause(muster: Muster, instance: Instance) -> None:
    instance.start("--local-nodes", 2, *ROOMY)
    job = instance.attach("""
        steps:
          done: {run: 'true'}
          exit: {run: exit 3}
          signal: {run: kill -KILL $$}
          timeout: {timeout: 100ms, run: sleep 1000}
          killed: {run: hold}
          node-lost: {nodes: 2, tasks: 2, run: hold}
        """)
    muster.holds.wait_started("killed.0.0", "node-lost.0.0", "node-lost.0.1")
    muster("cancel", "1/killed")
    expected = {"done": "exit", **{cause: cause for cause in ("exit", "signal", "timeout", "killed")}}
    wait_until(lambda: causes_of(muster) == {**expected, "node-lost": None}, "the others have ended")
    kill_together([instance.agents()[1]])
    job.wait(None)
    assert causes_of(muster) == {**expected, "node-lost": "node-lost"}


@as_each_user
def test_a_limit_ends_a_task_and_a_retry_gets_more(muster: Muster) -> None:
    """Root's limits are a cgroup's where the machine has them, and nobody's are measured."""
    muster.run("""
        steps:
          grows:
            memory-limit: [30M, 200M]
            retries: 1
            run: exec ./subject touch 80 $([ $MUSTER_ATTEMPT = 2 ] || echo wait) <>gate
          starves: {memory-limit: 30M, run: exec ./subject touch 80 wait <>gate}
        """, *ROOMY, status=137)
    usage = usage_of(muster)
    assert [(attempt["state"], attempt["cause"], attempt["memory_limit_bytes"] // MB)
            for attempt in usage["attempts"]] == [
        ("failed", "out-of-memory", 30), ("done", "exit", 200), ("failed", "out-of-memory", 30)]
    grows, starves = usage["steps"]
    assert 100 * MB <= grows["suggested_memory_bytes"] <= 112 * MB
    assert starves["suggested_memory_bytes"] >= max(60 * MB, 2 * starves["peak_task_bytes"])
    table = muster("usage", "last").out
    assert "starves ran out of memory" in table and "grows ran out" not in table


def test_a_cgroup_holds_a_task_to_its_limit_between_samples(muster: Muster, instance: Instance) -> None:
    instance.start(*ROOMY, settings="accounting: {interval: 1h}")
    choose(muster, "cgroup")
    instance.attach("steps: {a: {memory-limit: 30M, run: ./subject touch 40}}").wait(137)
    (attempt,) = attempts_of(muster)
    assert attempt["cause"] == "out-of-memory" and attempt["peak_memory_bytes"] < 34 * MB


def test_attempts_that_end_meanwhile_appear_once(muster: Muster, instance: Instance) -> None:
    instance.start(*ROOMY)
    job = instance.submit("steps: {a: {count: 100000, run: 'true'}}")
    for _ in range(5):
        indices = [attempt["index"] for attempt in attempts_of(muster, job)]
        assert indices == list(range(len(indices)))
    wait_until(lambda: attempts_of(muster, f"{job}/a/50"), "many have started")
    assert [attempt["index"] for attempt in attempts_of(muster, f"{job}/a/3,20-21")] == [3, 20, 21]


def test_the_table_is_short_and_csv_has_all_of_json(muster: Muster) -> None:
    muster.run("steps: {a: {count: 50, run: 'true'}, b: {run: 'true'}}")
    lines = muster("usage", "last").lines
    assert lines[40].startswith("a/39 ") and "11 more" in lines[41]
    assert [line.split()[:2] for line in lines[43:46]] == [["STEP", "ATTEMPTS"], ["a", "50"], ["b", "1"]]
    rows = list(csv.DictReader(muster("usage", "last", "--csv").lines))
    attempts = attempts_of(muster)
    assert len(rows) == 51 and list(rows[0]) == list(attempts[0]) and rows[0]["memory_bytes"] == ""
    assert [float(row["cpu_seconds"]) for row in rows] == [attempt["cpu_seconds"] for attempt in attempts]
    assert muster("usage", "last", "--csv", "--json", status=125).said("only one")


def test_a_name_stays_text_in_csv(muster: Muster, instance: Instance) -> None:
    instance.start(*ROOMY)
    name = '=SUM(1,"2")'
    muster("exec", "-n", 1, muster.write(name, "#!/bin/sh\n", 0o755))
    (row,) = csv.DictReader(muster("usage", "last", "--csv").lines)
    assert row["step"] == f"'{name}" and attempts_of(muster)[0]["step"] == name


@as_nobody
def test_a_program_that_runs_others_counts_once(muster: Muster) -> None:
    muster.write("forks.pl", '$b = "x"; $b x= 100 << 20; system("true") for 1 .. 150')
    muster.run("steps: {a: {count: 2, memory-limit: 125M, run: [perl, forks.pl]}}", *ROOMY)
    assert all(100 * MB < attempt["peak_memory_bytes"] < 115 * MB for attempt in attempts_of(muster))


@as_nobody
def test_threads_that_outlive_the_first_are_held_to_the_limit(muster: Muster) -> None:
    run = subject("thread burn 50 touch 80 wait end retire")
    muster.run(f"steps: {{a: {{memory-limit: 30M, run: '{run}'}}}}", *ROOMY, status=137)
    assert causes_of(muster) == {"a": "out-of-memory"}


def test_a_batch_script_is_divided_among_its_tasks(muster: Muster) -> None:
    muster.run("steps: {a: {tasks: 2, batch: ./subject touch 100}}", *ROOMY)
    (attempt,) = attempts_of(muster)
    assert attempt["peak_task_bytes"] == attempt["peak_memory_bytes"] // 2 == pytest.approx(50 * MB, rel=0.1)
