"""Finished work outlives crashes, and a store that cannot be used says why."""

from __future__ import annotations

import contextlib
import os
import random
import signal
import sqlite3
import subprocess
import time
from collections import Counter
from pathlib import Path

import pytest

from .harness import CRASHES, HERE, ROOMY, Muster, require
from .jobs import job_of, members, steps_of
from .processes import parent_of
from .waiting import wait_until


def kill_muster(muster: Muster) -> None:
    """All of its processes at one moment: they are stopped first, so that none can tidy up after another."""
    victims: set[int] = set()
    while fresh := {*muster.named("muster"), *muster.named("musterd")} - victims:
        victims |= fresh
        send(fresh, signal.SIGSTOP)
    send(victims, signal.SIGKILL)
    wait_until(lambda: not muster.named("muster") and not muster.named("musterd"), "Muster has gone")


def send(pids: set[int], number: signal.Signals) -> None:
    for pid in pids:
        with contextlib.suppress(ProcessLookupError):
            os.kill(pid, number)


@pytest.fixture
def crashing(muster: Muster) -> Muster:
    """With nothing left of Muster, its temporary folders stay, as the manual says."""
    muster.scratch.is_checked = False
    return muster


@pytest.mark.parametrize("seed", range(CRASHES))
def test_a_crash_at_any_moment_repeats_nothing_that_was_shown_as_done(crashing: Muster, seed: int) -> None:
    muster, dice = crashing, random.Random(seed)
    job = muster.start_workflow("""
        defaults: {shell: sh, run: 'echo $MUSTER_STEP $MUSTER_INDEX | tee -a ran'}
        steps: {a: {count: 30}, b: {needs: {a: each}}, c: {needs: b}}
        """, "--node-cores", 2)
    ran = muster.folder / "ran"
    shown: dict[str, dict[str, str]] = {}
    moment = dice.randrange(-10, 62)
    if moment > 0:
        wait_until(lambda: ran.exists() and len(ran.read_text().splitlines()) >= moment, "it is time")
        shown = steps_of(muster)
    time.sleep(dice.random() / 100)
    kill_muster(muster)
    job.wait(None)
    # So early, there may be no job yet to resume.
    muster(*(["run", "--continue", "flow.yaml"] if moment <= 0 else ["resume", "last"]))
    assert steps_of(muster) == {"a": {"done": "0-29"}, "b": {"done": "0-29"}, "c": {"done": "0"}}
    runs = Counter(muster.read("ran").splitlines())
    assert len(runs) == 61
    safe = [(step, index) for step in shown for index in members(shown[step].get("done", ""))]
    assert {runs[f"{step} {index}"] for step, index in safe} <= {1}
    assert {f"a/{index}: a {index}" for index in range(30)} == set(muster("logs", "last/a").lines)


@pytest.mark.parametrize("victims", ["command", "agent", "all"])
def test_sigkill_keeps_finished_work_and_frees_the_job(crashing: Muster, victims: str) -> None:
    muster = crashing
    job = muster.start_workflow("""
        steps:
          a: {count: 4, max-running: 1, run: 'echo; [ $MUSTER_INDEX.$MUSTER_ATTEMPT != 2.1 ] || exec hold'}
        """)
    muster.holds.wait_started("a.2.0")
    assert steps_of(muster)["a"]["done"] == "0-1"
    if victims == "all":
        kill_muster(muster)
    else:
        os.kill(job.pid if victims == "command" else parent_of(muster.holds.pid("a.2.0")), signal.SIGKILL)
    job.wait(137 if victims == "agent" else -signal.SIGKILL)
    muster("wait", 1, status=137)
    assert job_of(muster)["state"] == "interrupted"
    assert steps_of(muster) == {"a": {"done": "0-1", "interrupted": "2-3"}}
    assert muster("resume", 1).lines == ["a/2: ", "a/3: "]


def finished_job(muster: Muster) -> Path:
    muster.run("steps: {a: {count: 3, run: 'echo out; exit $MUSTER_INDEX', max-running: 1}}", status=1)
    return muster.folder / ".muster/jobs/1"


@pytest.mark.parametrize("damage", ["garbage", "empty", "missing"])
def test_a_damaged_store_is_named_and_spoils_no_other_job(muster: Muster, damage: str) -> None:
    for path in finished_job(muster).glob("store.db*"):
        if damage == "missing":
            path.unlink()
        else:
            path.write_bytes(random.Random(1).randbytes(8192 if damage == "garbage" else 0))
    for command in ("status", "logs", "wait", "resume"):
        assert muster(command, 1, status=125).said(".muster/jobs/1")
    muster.run("steps: {a: {run: 'true'}}")
    assert muster("status", status=125).lines[1].split()[:3] == ["2", "flow", "done"]


def test_output_that_was_cut_short_is_not_passed_off_as_whole(muster: Muster) -> None:
    os.truncate(finished_job(muster) / "output", 6)
    assert muster("logs", 1, status=125).said("damaged", "output")
    muster("resume", 1, status=1)
    assert muster("logs", "1/a/2", "--attempt", 1, status=125).said("damaged")
    assert muster("logs", "1/a/2").out == "out\n"


def test_a_log_that_has_lost_its_end_is_not_taken_for_a_crash(muster: Muster) -> None:
    log = finished_job(muster) / "store.db-wal"
    os.truncate(log, log.stat().st_size - 100)
    assert muster("resume", 1, status=125).said("damaged")


def test_what_outlived_a_crash_is_killed_before_the_job_goes_on(crashing: Muster) -> None:
    job = crashing.start_workflow("steps: {a: {run: '[ $MUSTER_ATTEMPT = 2 ] || (hold; true); true'}}")
    crashing.holds.wait_started("a.0.0")
    assert steps_of(crashing) == {"a": {"running": "0"}}
    kill_muster(crashing)
    job.wait(None)
    assert crashing.holds.alive() == {"a.0.0"}
    assert crashing("resume", 1).said("killed", "had left")
    assert crashing.holds.alive() == set()


def test_every_third_index_may_fail(muster: Muster) -> None:
    """The benchmark's "ragged" rows time this."""
    count = 30 * int(os.environ.get("TEST_REPEATS", "50"))
    muster.start_workflow(f"steps: {{a: {{count: {count}, shell: sh, run: exit $((MUSTER_INDEX % 3 / 2))}}}}"
                          ).process.wait(timeout=count)
    sets = {state: members(indices) for state, indices in steps_of(muster)["a"].items()}
    assert sets == {"failed": set(range(2, count, 3)), "done": set(range(count)) - sets["failed"]}
    assert len(list((muster.folder / ".muster/jobs/1").iterdir())) < 10


def test_a_store_of_a_later_format_is_left_alone(muster: Muster) -> None:
    with contextlib.closing(sqlite3.connect(finished_job(muster) / "store.db")) as database:
        assert database.execute("PRAGMA user_version").fetchone() == (2,)
        database.execute("PRAGMA user_version = 99")
    assert muster("resume", 1, status=125).said("format 99", "newer Muster")


def test_an_owner_on_another_machine_holds_while_its_heart_beats(muster: Muster) -> None:
    owner = finished_job(muster) / "owner.2"
    owner.symlink_to("another-boot 1 1 nowhere far-away")
    assert "running on far-away" in muster("status", 1).out
    resume = muster.start("resume", 1)
    wait_until(lambda: os.utime(owner, follow_symlinks=False) or resume.process.poll(), "it has listened")
    assert resume.wait(125).said("still running on far-away")
    assert len(muster("resume", "--force", 1, status=1).lines) == 2


def test_an_owner_on_another_machine_that_is_long_silent_is_succeeded(muster: Muster) -> None:
    owner = finished_job(muster) / "owner.2"
    owner.symlink_to("another-boot 1 1 nowhere far-away")
    os.utime(owner, (0, time.time() - 3600), follow_symlinks=False)
    assert len(muster("resume", 1, status=1).lines) == 2


def test_a_job_that_is_stopped_on_a_full_disk_loses_no_finished_work(muster: Muster) -> None:
    require(muster.scratch.watches_shared_memory, "the right to mount")
    disk = muster.folder / ".muster"
    disk.mkdir()
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=1m", "tmpfs", disk], check=True)
    try:
        job = muster.start_workflow("""
            steps:
              a: {run: echo first}
              b: {needs: a, run: 'if [ $MUSTER_ATTEMPT = 1 ]; then hold; seq 1000000; sleep 1000; fi'}
            """)
        muster.holds.wait_started("b.0.0")
        assert steps_of(muster)["a"] == {"done": "0"}
        muster.holds.release_all()
        wait_until(lambda: "No space left on device" in job.err(), "the job has stalled")
        job.process.terminate()
        assert job.wait(125).said("was not stored")
        assert steps_of(muster) == {"a": {"done": "0"}, "b": {"interrupted": "0"}}
        assert muster("run", "flow.yaml", status=125).said("No space left on device")
        subprocess.run(["mount", "-o", "remount,size=16m", disk], check=True)
        assert muster("resume", 1).out == "" and muster("logs", "1/a").out == "first\n"
    finally:
        subprocess.run(["umount", "--lazy", disk], check=True)


@pytest.fixture
def odd_system(muster: Muster, programs: Path) -> Muster:
    library = programs / "odd_system.so"
    if not library.exists():
        subprocess.run(["cc", "-D_GNU_SOURCE", "-shared", "-fPIC", "-o", library,
                        HERE / "programs/odd_system.c"], check=True)
    muster.env.update(LD_PRELOAD=str(library), TEST_CLOCK=str(muster.folder / "clock"))
    muster.env["ASAN_OPTIONS"] += ":verify_asan_link_order=0"
    return muster


def test_a_file_system_needs_no_locks(odd_system: Muster) -> None:
    muster = odd_system
    assert "No locks available" in muster.shell("flock file true", status=None).err
    job = muster.start_workflow("steps: {a: {run: '[ $MUSTER_ATTEMPT = 2 ] || hold'}}")
    muster.holds.wait_started("a.0.0")
    assert muster("resume", 1, status=125).said("still running")
    job.process.kill()
    muster("resume", 1)


@pytest.mark.parametrize("jump", [-86400, 86400])
def test_a_jump_of_the_wall_clock_moves_no_timeout(odd_system: Muster, jump: int) -> None:
    result = odd_system.run(f"""
        steps:
          jump: {{run: 'date +%s; ln -s -- {jump} clock; date +%s'}}
          short: {{timeout: 1s, run: sleep 1000}}
          long: {{timeout: 1h, run: hold}}
          release: {{needs: {{short: failure}}, run: 'touch "$TEST_HOLDS/release-all"'}}
        """, *ROOMY, status=124)
    before, after = (int(line.split()[1]) for line in result.lines)
    assert abs(after - before - jump) < 600
    assert steps_of(odd_system)["long"] == {"done": "0"}
