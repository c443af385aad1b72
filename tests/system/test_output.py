"""Labels, streams and the progress line."""

from __future__ import annotations

import contextlib
import sys
from collections import Counter

import pytest

from .harness import ROOMY, Muster
from .terminal import Terminal
from .waiting import wait_until


@pytest.mark.parametrize("keys, labels", [
    ("", ["a"]),
    ("indices: 0", ["a/0"]),
    ("indices: 7-8", ["a/7", "a/8"]),
    ("tasks: 2", ["a[0]", "a[1]"]),
    ("indices: 7, tasks: 2", ["a/7[0]", "a/7[1]"]),
])
def test_lines_are_labelled_and_keep_their_stream(muster: Muster, keys: str, labels: list[str]) -> None:
    result = muster.run(f"steps: {{a: {{run: 'echo out; echo err >&2', {keys}}}}}", *ROOMY)
    assert sorted(result.lines) == [f"{label}: out" for label in labels]
    assert sorted(line for line in result.err.splitlines() if line.endswith(": err")) == [
        f"{label}: err" for label in labels]


def test_output_is_live(muster: Muster) -> None:
    job = muster.start_workflow("steps: {a: {run: echo early; hold}}")
    wait_until(lambda: job.out() == "a: early\n", "the line shows while its task runs")
    muster.holds.release_all()
    job.wait()


def test_an_unfinished_last_line_is_kept_apart(muster: Muster) -> None:
    result = muster.run("steps: {a: {count: 2, run: printf unfinished}}")
    assert sorted(result.lines) == ["a/0: unfinished", "a/1: unfinished"]


def test_lines_of_different_tasks_never_mix(muster: Muster) -> None:
    result = muster.run("steps: {a: {tasks: 4, run: seq 20000}}", *ROOMY)
    for rank in range(4):
        label = f"a[{rank}]: "
        assert [line for line in result.lines if line.startswith(label)] == [
            f"{label}{number}" for number in range(1, 20001)]
    assert len(result.lines) == 80000


def test_a_task_finds_its_descriptors_as_new_whatever_the_last_one_did(muster: Muster) -> None:
    muster.write("task", """
        import os
        print(os.get_blocking(1), end="")
        os.set_blocking(1, False)
    """)
    result = muster.run(f"steps: {{a: {{count: 3, max-running: 1, run: [{sys.executable}, task]}}}}")
    assert result.lines == [f"a/{index}: True" for index in range(3)]


def test_a_closing_summary_names_the_job(muster: Muster) -> None:
    result = muster.run("name: sweep\nsteps: {a: {count: 3, run: 'true'}}")
    assert result.out == "" and result.said("sweep")


def test_exec_adds_nothing(muster: Muster) -> None:
    result = muster("exec", "-n", 1, "sh", "-c", r"printf 'a\0\377\r\nb'; echo err >&2")
    assert (result.out, result.err) == ("a\0\udcff\r\nb", "err\n")


def test_exec_loses_nothing_through_a_pipe(muster: Muster) -> None:
    direct = muster.shell("seq 1000000 | cksum").out
    assert muster.shell("muster exec -n 1 seq 1000000 | cksum").out == direct


def test_exec_passes_on_every_ranks_output(muster: Muster) -> None:
    assert Counter(muster("exec", "-n", 32, "echo", "here").lines) == {"here": 32}


def test_exec_ends_when_its_reader_does(muster: Muster) -> None:
    assert muster.shell("muster exec -n 2 yes | head -n 1").lines == ["y"]


def test_exec_gives_stdin_to_rank_0(muster: Muster) -> None:
    result = muster.shell("""echo input | muster exec -n 2 sh -c 'echo "$MUSTER_RANK:$(cat)"'""")
    assert sorted(result.lines) == ["0:input", "1:"]


def test_a_terminal_gets_a_progress_line(muster: Muster) -> None:
    muster.env["TERM"] = "xterm"
    with contextlib.closing(Terminal()) as terminal:
        job = muster.start_workflow("steps: {a: {count: 3, run: hold; echo finished}}", *ROOMY,
                                    stderr=terminal.device)
        wait_until(lambda: "3 running" in terminal.text(), "progress shows")
        muster.holds.release("a.1.0")
        wait_until(lambda: "2 running" in terminal.text(), "progress is updated")
        assert "\n" not in terminal.text().partition("3 running")[2], "it is redrawn in place"
        muster.holds.release_all()
        assert sorted(job.wait().lines) == [f"a/{index}: finished" for index in range(3)]


def test_a_file_gets_no_progress_line(muster: Muster) -> None:
    muster.env["TERM"] = "xterm"
    result = muster.run("steps: {a: {run: sleep 0.5}}")
    assert "\r" not in result.err and "\x1b" not in result.err
