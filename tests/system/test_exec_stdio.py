"""A direct launch's stdin and output are a local program's."""

from __future__ import annotations

import gzip
import os
import random
import signal
import subprocess
from collections import Counter

import pytest

from . import processes
from .harness import Muster, assert_small
from .late_readers import LateReaders
from .waiting import wait_until

MB = 1 << 20


@pytest.mark.parametrize("source", ["cat data | {}", "{} < data"], ids=["pipe", "file"])
@pytest.mark.parametrize("option, readers", [("", [0]), ("--stdin 1", [1]), ("--stdin all", [0, 1])])
def test_large_binary_stdin_reaches_late_readers(muster: Muster, source: str, option: str,
                                                 readers: list[int]) -> None:
    ranks = LateReaders(muster, megabytes=100, closer=2)
    job = muster.spawn("bash", "-c", source.format(f"muster exec -l -n 3 {option} ./rank"))
    ranks.wait_started()
    ranks.let_read()
    for pid in muster.named("muster"):
        assert_small(pid, 16 * MB)
    muster.holds.release_all()
    ranks.check(job.wait().lines, readers)


def test_stdin_that_no_task_reads_is_left_for_the_next_command(muster: Muster) -> None:
    result = muster.shell("seq 3 | while read -r n; do muster exec -n 2 true; echo $n; done")
    assert result.lines == ["1", "2", "3"]


def test_stdin_may_go_to_nobody(muster: Muster) -> None:
    result = muster.shell("echo kept | { muster exec -n 2 --stdin none cat; echo then; cat; }")
    assert result.out == "then\nkept\n"


def test_stdin_for_a_rank_that_does_not_exist_is_refused(muster: Muster) -> None:
    assert muster("exec", "-n", 2, "--stdin", 2, "cat", status=125).said("--stdin 2", "last rank is 1")


@pytest.mark.parametrize("label", [[], ["-l"]], ids=["plain", "labelled"])
def test_buffered_lines_are_never_torn(muster: Muster, label: list[str]) -> None:
    script = 'BEGIN { r = ENVIRON["MUSTER_RANK"]; for (i = 0; i < 20000; i++) print "rank " r " line " i }'
    lines = muster("exec", "-n", 8, *label, "awk", script).lines
    assert Counter(lines) == Counter(f"{f'{rank}: ' if label else ''}rank {rank} line {i}"
                                     for rank in range(8) for i in range(20000))


def test_labelled_half_lines_wait_for_their_ends(muster: Muster) -> None:
    script = 'printf "half$MUSTER_RANK"; sleep 0.4; echo " whole"; printf "last$MUSTER_RANK"'
    assert sorted(muster("exec", "-n", 3, "--tag-output", "sh", "-c", script).out.splitlines(True)) == [
        line for rank in range(3) for line in (f"{rank}: half{rank} whole\n", f"{rank}: last{rank}\n")]


def test_no_newline_is_added_to_unlabelled_output(muster: Muster) -> None:
    assert muster("exec", "-n", 3, "printf", "ab").out == "ababab"


@pytest.mark.parametrize("ranks", [1, 2])
def test_a_prompt_shows_before_its_answer(muster: Muster, ranks: int) -> None:
    script = '[ "$MUSTER_RANK" != 0 ] || { printf "name? "; read -r name; echo "hello $name"; }'
    job = muster.start("exec", "-n", ranks, "sh", "-c", script, stdin=subprocess.PIPE)
    wait_until(lambda: job.out() == "name? ", "the prompt shows")
    job.process.communicate(b"you\n")
    assert job.wait().out == "name? hello you\n"


@pytest.mark.parametrize("label", [[], ["-l"]], ids=["plain", "labelled"])
def test_very_long_lines_stay_whole(muster: Muster, label: list[str]) -> None:
    for rank in range(3):
        muster.write(str(rank), str(rank) * 8 * MB + "\n")
    lines = muster("exec", "-n", 3, *label, "sh", "-c", 'exec cat "$MUSTER_RANK"').lines
    assert sorted((line[:3], len(line), len(set(line[3:]))) for line in lines) == [
        (f"{rank}: " if label else str(rank) * 3, 8 * MB + 3 * len(label), 1) for rank in range(3)]


def test_a_binary_stream_from_one_of_several_ranks_is_exact(muster: Muster) -> None:
    data = random.Random(2).randbytes(4 * MB)
    (muster.folder / "data").write_bytes(data)
    out = muster("exec", "-n", 2, "sh", "-c", '[ "$MUSTER_RANK" = 0 ] || gzip < data').out
    assert gzip.decompress(out.encode(errors="surrogateescape")) == data


def test_a_reader_that_leaves_ends_the_launch_quietly(muster: Muster) -> None:
    result = muster.shell("set -o pipefail; muster exec -n 2 yes | head -n 1", status=141)
    assert result.out == "y\n" and not result.said("failed")


@pytest.mark.parametrize("command", [["yes"], ["-l", "yes"], ["cat", "/dev/zero"]], ids=" ".join)
def test_a_stalled_reader_costs_no_memory_and_ctrl_c_still_works(muster: Muster, command: list[str]) -> None:
    unread, output = os.pipe()
    job = muster.start("exec", "-n", 2, *command, stdout=output, stderr=output)

    def stalled() -> bool:
        tasks = muster.named("yes") + muster.named("cat")
        return len(tasks) == 2 and all(map(processes.is_blocked_writing, tasks))

    wait_until(stalled, "both tasks are held back")
    for pid in muster.named("muster"):
        assert_small(pid, 16 * MB)
    job.process.send_signal(signal.SIGINT)
    job.wait(130)
    assert muster.processes() == {}
    os.close(unread)
    os.close(output)


def test_output_that_a_signal_cuts_off_is_never_a_success(muster: Muster) -> None:
    unread, output = os.pipe()
    job = muster.start("exec", "-n", 1, "sh", "-c", "seq 30000; echo saved >&2", stdout=output)
    wait_until(lambda: job.err() == "saved\n" and not muster.named("sh"), "the task has ended")
    job.process.terminate()
    assert job.wait(143).said("dropped")
    os.close(unread)
    os.close(output)


def test_a_task_may_close_its_terminal(muster: Muster) -> None:
    muster("exec", "--pty", "-n", 2, "sh", "-c", 'exec > "$MUSTER_RANK" 2>&1; sleep 0.3; echo finished')
    assert muster.read("0") == muster.read("1") == "finished\n"


def test_output_that_cannot_be_written_is_a_failure(muster: Muster) -> None:
    assert muster.shell("muster exec -n 1 echo lost > /dev/full", status=125).said("No space left")


@pytest.mark.parametrize("option, answer", [([], "no"), (["--pty"], "yes")])
def test_tasks_see_a_terminal_only_when_asked(muster: Muster, option: list[str], answer: str) -> None:
    script = "if [ -t 1 ] && [ -t 2 ] && true 2>/dev/null </dev/tty; then echo yes; else echo no; fi"
    assert muster("exec", "-n", 2, *option, "sh", "-c", script).out == f"{answer}\n" * 2


def test_a_terminal_loses_no_bytes(muster: Muster) -> None:
    assert muster.shell("seq 100000 | muster exec -n 1 --pty cat").out == muster.shell("seq 100000").out


def test_stderr_may_be_merged(muster: Muster) -> None:
    result = muster("exec", "-n", 1, "--merge-stderr-to-stdout", "sh", "-c", "echo 1; echo 2 >&2; echo 3")
    assert (result.out, result.err) == ("1\n2\n3\n", "")


@pytest.mark.parametrize("suffix, shown", [("", 2), (":nocopy", 0)])
def test_each_rank_gets_files(muster: Muster, suffix: str, shown: int) -> None:
    script = 'echo "out$MUSTER_RANK"; printf "err$MUSTER_RANK" >&2'
    result = muster("exec", "-n", 2, "--output-filename", "a/b" + suffix, "sh", "-c", script)
    assert len(result.lines) == shown
    for rank in range(2):
        assert muster.read(f"a/b/1/rank.{rank}/stdout") == f"out{rank}\n"
        assert muster.read(f"a/b/1/rank.{rank}/stderr") == f"err{rank}"


def test_a_file_that_cannot_be_written_fails_the_launch(muster: Muster) -> None:
    (muster.folder / "out/1/rank.0").mkdir(parents=True)
    (muster.folder / "out/1/rank.0/stdout").symlink_to("/dev/full")
    assert muster("exec", "-n", 1, "--output-filename", "out", "echo", "x", status=125).said("No space left")
