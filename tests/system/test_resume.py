"""What a resumed job runs, and what it keeps."""

from __future__ import annotations

import os
import signal

import pytest

from .harness import ROOMY, Muster
from .jobs import job_of, steps_of
from .processes import parent_of
from .waiting import wait_until

PIPELINE = """
    params: {word: first}
    steps:
      prepare: {run: echo $word $KEPT}
      solve: {needs: prepare, indices: 1-3, run: 'echo one; [ $MUSTER_INDEX != 2 -o -e fixed ]'}
      plot: {needs: {solve: each}, run: echo plot}
      gather: {needs: plot, run: echo $word $KEPT $SLURM_JOB_ID}
    """


def labels(lines: list[str]) -> list[str]:
    return sorted(line.partition(":")[0] for line in lines)


@pytest.fixture
def failed(muster: Muster) -> Muster:
    """Job 1 has failed at solve/2, and the cause is mended."""
    muster.env.update(KEPT="kept", SLURM_JOB_ID="old")
    muster.run(PIPELINE, "--set", "word=chosen", status=1)
    muster.write("fixed", "")
    return muster


def test_a_job_keeps_its_id_parameters_and_environment_but_not_its_allocation(failed: Muster) -> None:
    failed.env.update(KEPT="changed", SLURM_JOB_ID="new")
    (failed.folder / "elsewhere").mkdir()
    assert failed.shell("cd elsewhere && muster resume --state ../.muster last").lines == [
        "solve/2: one", "plot/2: plot", "gather: chosen kept new"]
    assert (job_of(failed)["id"], job_of(failed)["state"]) == (1, "done")
    again = failed("resume", 1)
    assert again.out == "" and again.said("already finished")


def test_comments_and_layout_are_no_change(failed: Muster) -> None:
    failed.write("flow.yaml", "# new\n" + failed.read("flow.yaml").replace("{run: echo $word $KEPT}",
                                                                           "\n    run: echo $word $KEPT"))
    assert not failed("resume", 1).said("changed")


@pytest.mark.parametrize("choice, ran", [
    (["--keep", "solve"], ["gather", "plot/2", "solve/2"]),
    (["--redo", "solve"], ["gather", "plot/1", "plot/2", "plot/3", "solve/1", "solve/2", "solve/3"]),
    (["--redo", "solve/3"], ["gather", "plot/2", "plot/3", "solve/2", "solve/3"]),
])
def test_a_changed_step_with_finished_work_needs_a_choice(failed: Muster, choice: list[str],
                                                          ran: list[str]) -> None:
    failed.write("flow.yaml", PIPELINE.replace("echo one", "echo two"))
    before = job_of(failed)
    refusal = failed("resume", 1, status=125)
    assert refusal.said('"solve" has changed', "--redo solve", "--keep solve") and refusal.out == ""
    assert job_of(failed) == before
    result = failed("resume", 1, *choice)
    assert labels(result.lines) == ran and "solve/2: two" in result.lines


def test_a_changed_step_with_no_finished_work_is_only_listed(failed: Muster) -> None:
    failed.write("flow.yaml", PIPELINE.replace("$SLURM_JOB_ID}", "}\n      extra: {run: echo extra}"))
    result = failed("resume", 1)
    assert result.said('"gather" has changed') and result.said('"extra" is new')
    assert labels(result.lines) == ["extra", "gather", "plot/2", "solve/2"]


def test_more_indices_rerun_what_gathers_them(failed: Muster) -> None:
    failed("resume", 1)
    failed.write("flow.yaml", PIPELINE.replace("1-3", "1-4"))
    assert labels(failed("resume", 1, "--keep", "solve").lines) == ["gather", "plot/4", "solve/4"]


def test_a_typo_in_the_edited_file_or_in_a_choice_loses_nothing(failed: Muster) -> None:
    before = job_of(failed)
    assert failed("resume", 1, "--redo", "slove", status=125).said('did you mean "solve"')
    failed.write("flow.yaml", PIPELINE.replace("indices", "indeces"))
    assert "indeces" in failed("resume", 1, status=125).err
    assert job_of(failed) == before


def test_continue_resumes_only_the_same_file_with_the_same_parameters(failed: Muster) -> None:
    assert len(failed("run", "--continue", "flow.yaml").lines) == 8
    resumed = failed("run", "--continue", "./flow.yaml", "--set", "word=chosen")
    assert resumed.said("continuing job 1") and len(resumed.lines) == 3
    assert failed("run", "--continue", "flow.yaml").said("job 2 had already finished")


def test_a_live_job_is_not_resumed(muster: Muster) -> None:
    job = muster.start_workflow("steps: {a: {run: hold}}")
    muster.holds.wait_started("a.0.0")
    for command in (["resume", 1], ["resume", "--force", 1], ["run", "--continue", "flow.yaml"]):
        assert muster(*command, status=125).said("still running")
    muster.holds.release_all()
    job.wait()


@pytest.mark.parametrize("victims", ["command", "everything"])
def test_the_end_of_an_allocation_spends_no_retry_and_runs_no_handler(muster: Muster, victims: str) -> None:
    job = muster.start_workflow("""
        steps:
          a: {count: 3, max-running: 2, run: 'exec hold $MUSTER_INDEX.$MUSTER_ATTEMPT'}
          rescue: {needs: {a: failure}, run: touch ran}
        """, *ROOMY)
    muster.holds.wait_started("0.1", "1.1")
    if victims == "everything":
        for pid in (muster.holds.pid("0.1"), muster.holds.pid("1.1"), *muster.named("musterd")):
            os.kill(pid, signal.SIGTERM)
    job.process.terminate()
    job.wait(143)
    assert job_of(muster)["state"] == "interrupted"
    assert steps_of(muster) == {"a": {"interrupted": "0-2"}, "rescue": {"interrupted": "0"}}
    muster.holds.release_all()
    muster("resume", 1)
    assert muster.holds.survived() == {"0.2", "1.2", "2.1"} and not (muster.folder / "ran").exists()


@pytest.mark.parametrize("values, ran", [("x: [1, 2, 3], y: [a, b]", ["2a", "2b", "3a", "3b"]),
                                         ("x: [0, 1, 2], y: [a, b]", None),
                                         ("x: [1, 2], y: [a, b, c]", None)])
def test_finished_work_is_kept_only_while_its_indices_mean_the_same(muster: Muster, values: str,
                                                                    ran: list[str] | None) -> None:
    workflow = "steps: {s: {matrix: {%s}, max-running: 1, run: 'echo $x$y; [ $x = 1 -o -e fixed ]'}}"
    muster.run(workflow % "x: [1, 2], y: [a, b]", status=1)
    muster.write("fixed", "")
    muster.write("flow.yaml", workflow % values)
    if ran:
        assert [line[-2:] for line in muster("resume", 1, "--keep", "s").lines] == ran
    else:
        assert muster("resume", 1, "--keep", "s", status=125).said("no longer mean the same", "--redo s")
        assert len(muster("resume", 1, "--redo", "s").lines) == 6


def test_redo_of_an_index_that_does_not_exist_is_refused(failed: Muster) -> None:
    assert failed("resume", 1, "--redo", "solve/99", status=125).said("none of those")


def test_redo_passes_through_a_service(muster: Muster) -> None:
    muster.run("""
        steps:
          prepare: {run: echo}
          db: {needs: prepare, service: true, run: sleep 1000}
          use: {needs: db, run: echo}
        """, *ROOMY)
    assert labels(muster("resume", 1, "--redo", "prepare", *ROOMY).lines) == ["prepare", "use"]


def test_what_follows_a_rightly_skipped_step_is_not_repeated(muster: Muster) -> None:
    muster.run("""
        steps:
          a: {run: echo}
          rescue: {needs: {a: failure}, run: echo}
          last: {needs: {a: always, rescue: always}, run: echo}
          other: {run: echo; test -e fixed}
        """, status=1)
    muster.write("fixed", "")
    assert labels(muster("resume", 1).lines) == ["other"]


def test_simultaneous_continues_run_the_work_once(muster: Muster) -> None:
    muster.write("flow.yaml", "steps: {a: {run: hold}}")
    runs = [muster.start("run", "--continue", "flow.yaml") for _ in range(4)]
    wait_until(lambda: sum(run.process.poll() == 125 for run in runs) == 3, "three have been refused")
    muster.holds.release_all()
    assert sorted(run.wait(None).status for run in runs) == [0, 125, 125, 125]
    assert len(muster("status").lines) == 2


def test_a_task_that_saves_its_work_when_the_allocation_ends_is_not_done(muster: Muster) -> None:
    job = muster.start_workflow("steps: {a: {run: 'trap \"exit 0\" TERM; hold & wait'}}")
    muster.holds.wait_started("a.0.0")
    task = parent_of(muster.holds.pid("a.0.0"))
    for pid in (parent_of(task), task):
        os.kill(pid, signal.SIGTERM)
    job.wait(143)
    assert steps_of(muster) == {"a": {"interrupted": "0"}}


def test_a_resume_keeps_the_jobs_umask(muster: Muster) -> None:
    muster.write("flow.yaml", "steps: {a: {stdout: out, run: test -e mended; touch made}}")
    muster.shell("umask 077; muster run flow.yaml", status=1)
    muster.shell("umask 022; touch mended; muster resume last")
    assert [(muster.folder / name).stat().st_mode & 0o777 for name in ("out", "made")] == [0o600, 0o600]


def test_logs_leave_out_indices_that_a_redone_list_has_lost(muster: Muster) -> None:
    muster.write("list", "w\nx\ny\nz\n")
    muster.run("steps: {a: {each-line: list, run: printenv MUSTER_ITEM}}")
    muster.write("list", "p\nq\n")
    muster("resume", "last", "--redo", "a")
    assert muster("logs", "last").lines == ["a/0: p", "a/1: q"]


def test_logs_of_a_job_with_one_task_are_exact(muster: Muster) -> None:
    muster.run("steps: {a: {run: printf abc}}")
    assert muster("logs", "last").out == "abc"


def test_a_list_whose_outputs_clash_is_mended_as_the_message_says(muster: Muster) -> None:
    muster.write("list", "x\nx\n")
    result = muster.run("steps: {a: {each-line: list, stdout: '${MUSTER_ITEM}', run: 'true'}}", status=125)
    assert result.said("--redo a")
    muster.write("list", "x\ny\n")
    muster("resume", "last", "--redo", "a")


def test_a_step_without_its_list_counts_as_failed(muster: Muster) -> None:
    flow = "steps: {a: {run: touch list}, b: {needs: a, each-line: list, run: 'true'}}"
    assert muster.run(flow, status=125).said("1 done, 1 failed")
