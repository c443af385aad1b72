"""Memory and licences as scheduled resources, shells, batch steps, and output files."""

from __future__ import annotations

import pytest

from .harness import ROOMY, Muster
from .jobs import steps_of, wait_for_indices, why


@pytest.mark.parametrize("keys, reason", [
    ("tasks: 1, memory: 2G", "needs 2G of memory, with 1G of memory free"),
    ("licenses: {matlab: 2}", "needs 2 of the licence matlab, with 1 free"),
    ("cores: 6", "needs 6 cores, with 4 cores free"),
    ("max-running: 2", "is at its max-running of 2"),
])
def test_work_waits_for_what_is_short_and_says_so(muster: Muster, keys: str, reason: str) -> None:
    muster.write("site.yaml", "licenses: {matlab: 5}")
    job = muster.start_workflow(f"steps: {{a: {{count: 4, run: hold, {keys}}}}}", *ROOMY,
                                "--node-memory", "5G", "--config", "site.yaml")
    muster.holds.wait_started("a.0.0", "a.1.0")
    assert steps_of(muster) == {"a": {"running": "0-1", "waiting": "2-3"}}
    assert why(muster, "a") == reason and reason in muster("status", "last").out
    muster.holds.release("a.1.0")
    wait_for_indices(muster, "a", running="0,2", done="1", waiting="3")
    muster.holds.release_all()
    job.wait()


@pytest.mark.parametrize("keys, word", [("memory: 900T", "memory"), ("licenses: {matlab: 6}", "matlab")])
def test_a_step_that_can_never_fit_is_refused(muster: Muster, keys: str, word: str) -> None:
    muster.write("site.yaml", "licenses: {matlab: 5}")
    workflow = f"steps: {{a: {{run: touch ran}}, b: {{needs: a, run: touch ran, {keys}}}}}"
    assert word in muster.run(workflow, "--config", "site.yaml", status=125).err
    assert not (muster.folder / "ran").exists()


def test_wide_work_goes_first_and_leaves_no_core_idle_between_its_indices(muster: Muster) -> None:
    job = muster.start_workflow("""
        steps:
          small: {count: 1000, run: hold}
          wide: {count: 2, cores: 3, run: hold}
        """, "--node-cores", 5)
    muster.holds.wait_started("wide.0.0", "small.0.0", "small.1.0")
    muster.holds.release("small.0.0")
    muster.holds.wait_started("small.2.0")
    muster.holds.release("wide.0.0")
    muster.holds.wait_started("wide.1.0")
    job.process.terminate()
    job.wait(143)


def test_small_work_fills_gaps_without_starving_wide_work(muster: Muster) -> None:
    job = muster.start_workflow("""
        steps:
          long: {run: hold}
          gate: {run: 'true'}
          wide: {needs: gate, tasks: 2, run: hold}
          small: {needs: gate, count: 1000, run: hold}
        """, "--node-cores", 2)
    muster.holds.wait_started("long.0.0", "small.0.0")
    muster.holds.release("long.0.0")
    wait_for_indices(muster, "long", done="0")
    assert "held for wide" in why(muster, "small")
    muster.holds.release("small.0.0")
    muster.holds.wait_started("wide.0.0", "wide.0.1")
    assert "small.1.0" not in muster.holds.started()
    job.process.terminate()
    job.wait(143)


def test_the_users_settings_give_defaults(muster: Muster) -> None:
    muster.write("../.config/muster/config.yaml", "defaults: {on-failure: kill-step}")
    result = muster.run("steps: {a: {count: 3, max-running: 1, run: exit 3}}", status=3)
    assert result.said("kill-step", "config.yaml:1")


def test_a_script_may_have_another_shell(muster: Muster) -> None:
    assert muster.run("steps: {a: {shell: sh, run: 'false; echo $0'}}").lines == ["a: sh"]


def test_a_batch_script_runs_once_and_launches_within_its_resources(muster: Muster) -> None:
    muster.write("inner.yaml", "steps: {fits: {tasks: 6, memory: 500M, run: 'true'}}")
    muster.write("large.yaml", "steps: {big: {memory: 4G, run: 'true'}}")
    result = muster.run("""
        steps:
          a:
            tasks: 3
            cores: 2
            memory: 1G
            batch: |
              muster exec printenv MUSTER_SIZE | uniq -c | xargs
              muster run inner.yaml
              muster run large.yaml || echo refused
        """, *ROOMY, "--node-memory", "8G")
    assert result.lines == ["a: 6 6", "a: refused"]


def test_files_replace_the_log_and_earlier_attempts_are_kept(muster: Muster) -> None:
    result = muster.run("""
        steps:
          a:
            indices: 7
            retries: 2
            workdir: work
            stdout: logs/${MUSTER_INDEX}.out
            run: printf "out$MUSTER_ATTEMPT"; echo err >&2; [ "$MUSTER_ATTEMPT" = 3 ]
        """)
    assert [muster.read(f"work/logs/7.out{end}") for end in (".1", ".2", "")] == ["out1", "out2", "out3"]
    stored = muster("logs", "last/a/7")
    assert (result.out, stored.out, stored.err) == ("", "", "err\n")


def test_ranks_and_streams_merge_into_a_file_by_lines(muster: Muster) -> None:
    muster.run("""
        steps:
          a:
            tasks: 3
            stdout: all
            stderr: ./all
            run: seq -f "$MUSTER_RANK %g" 20000; printf "last$MUSTER_RANK" >&2
        """, *ROOMY)
    assert sorted(muster.read("all").splitlines()) == sorted(
        line for rank in range(3) for line in (f"last{rank}", *(f"{rank} {n}" for n in range(1, 20001))))


def test_two_indices_never_share_a_file(muster: Muster) -> None:
    """Through a link, which only the agent can see."""
    (muster.folder / "0").mkdir()
    (muster.folder / "1").symlink_to("0")
    result = muster.run("""
        steps: {a: {count: 2, max-running: 1, stdout: "${MUSTER_INDEX}/out", run: printenv MUSTER_INDEX}}
        """, status=126)
    assert result.said("a/1 failed", "another index") and muster.read("0/out") == "0\n"
