"""Signals, job control and terminals, under a direct launch."""

from __future__ import annotations

import contextlib
import os
import signal
import sys
import termios
from typing import Iterator

import pytest

from .harness import Muster
from .processes import state_of
from .terminal import Terminal
from .waiting import wait_until


@pytest.fixture
def terminal() -> Iterator[Terminal]:
    with contextlib.closing(Terminal()) as opened:
        yield opened


@pytest.fixture
def shell(muster: Muster, terminal: Terminal) -> Iterator[Terminal]:
    """A terminal with an interactive bash in it."""
    muster.env.update(PS1="ready> ", TERM="dumb")
    bash = terminal.start(muster, "bash", "--norc", "--noediting", "-i")
    terminal.expect("ready> ")
    yield terminal
    bash.process.kill()


@pytest.mark.parametrize("command, status", [("exit 3", 3), ("kill -SEGV $$", 139), ("exec missing", 127)])
def test_one_bad_rank_ends_the_others_with_one_message(muster: Muster, command: str, status: int) -> None:
    script = f'if [ "$MUSTER_RANK" = 1 ]; then {command}; fi; sleep 1000'
    result = muster("exec", "-n", 4, "--grace", "1h", "sh", "-c", script, status=status)
    assert len([line for line in result.messages if "failed" in line]) == 1
    assert result.said("failed: rank 1 on")


FORKS_TOO_LATE = """
import os, signal, time
signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGTERM})
open("blocked", "w").close()
while signal.SIGTERM not in signal.sigpending():
    time.sleep(0.001)
os.fork()
signal.pthread_sigmask(signal.SIG_UNBLOCK, {signal.SIGTERM})
time.sleep(1000)
"""


def test_a_child_forked_just_after_the_signal_gets_it_too(muster: Muster) -> None:
    job = muster.start("exec", "-n", 1, "--grace", "1h", sys.executable, "-c", FORKS_TOO_LATE)
    wait_until((muster.folder / "blocked").exists, "it has blocked the signal")
    job.process.terminate()
    job.wait(128 + signal.SIGTERM)


def test_an_early_exit_0_is_a_success_without_mpi(muster: Muster) -> None:
    job = muster.start("exec", "-n", 2, "sh", "-c", 'hold "$MUSTER_RANK"')
    muster.holds.wait_started("0", "1")
    muster.holds.release("0")
    muster.holds.wait_ended("0")
    muster.holds.release("1")
    assert job.wait().err == "" and muster.holds.survived() == {"0", "1"}


def test_many_short_ranks_never_hang(muster: Muster) -> None:
    repeats = int(os.environ.get("TEST_REPEATS", "50"))
    for first in range(0, repeats, 50):
        count = min(50, repeats - first)
        result = muster.shell(f"for i in $(seq {count}); do muster exec -q -n 64 /bin/true; echo $?; done")
        assert result.lines == ["0"] * count


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGKILL])
def test_a_signal_ends_the_descendants_of_wrappers(muster: Muster, ending: signal.Signals) -> None:
    script = 'hold "a$MUSTER_RANK" & setsid hold "b$MUSTER_RANK" & sh -c "hold c$MUSTER_RANK; true"; true'
    job = muster.start("exec", "-n", 2, "--grace", "1h", "sh", "-c", script)
    names = [letter + rank for letter in "abc" for rank in "01"]
    muster.holds.wait_started(*names)
    job.process.send_signal(ending)
    job.wait(-ending if ending == signal.SIGKILL else 128 + ending)
    muster.holds.wait_ended(*names)
    assert muster.holds.survived() == set()


def test_a_hangup_stays_ignored_under_nohup(muster: Muster) -> None:
    script = 'trap "echo seen" USR1; hold a & wait; wait'
    job = muster.spawn("nohup", "muster", "exec", "-n", 1, "sh", "-c", script)
    muster.holds.wait_started("a")
    os.kill(muster.holds.pid("a"), signal.SIGHUP)
    job.process.send_signal(signal.SIGHUP)
    job.process.send_signal(signal.SIGUSR1)
    wait_until(lambda: job.out() == "seen\n", "the later signal has been passed on")
    job.wait()


def test_a_detached_child_that_holds_stdout_is_ended(muster: Muster) -> None:
    assert muster("exec", "-n", 2, "sh", "-c", "setsid sleep 1000 & echo done").out == "done\n" * 2
    assert muster.processes() == {}


def test_usr1_reaches_each_rank_once(muster: Muster) -> None:
    script = 'trap "echo $MUSTER_RANK" USR1; touch "up$MUSTER_RANK"; while :; do sleep 9 & wait; done'
    job = muster.start("exec", "-n", 3, "sh", "-c", script)
    wait_until(lambda: len(list(muster.folder.glob("up*"))) == 3, "the ranks are up")
    os.killpg(job.pid, signal.SIGUSR1)
    wait_until(lambda: len(job.out().split()) >= 3, "every rank has had the signal")
    job.process.terminate()
    assert sorted(job.wait(143).lines) == ["0", "1", "2"]


def test_a_program_behind_a_wrapper_gets_its_grace(muster: Muster) -> None:
    muster.write("app", """
        #!/bin/sh
        trap 'sleep 3; echo saved; exit' TERM
        hold "$MUSTER_RANK" &
        wait
    """, 0o755)
    job = muster.start("exec", "-n", 2, "--grace", "60", "sh", "-c", "./app; true")
    muster.holds.wait_started("0", "1")
    job.process.terminate()
    assert job.wait(143).lines == ["saved", "saved"]


def test_a_second_ctrl_c_cuts_the_grace_short(muster: Muster) -> None:
    script = 'trap "echo no" INT; trap "" TERM; echo up; while :; do sleep 9 & wait; done'
    job = muster.start("exec", "-n", 1, "--grace", "1h", "sh", "-c", script)
    for sign in ("up", "no"):
        wait_until(lambda: sign in job.out(), f"the task says {sign}")
        job.process.send_signal(signal.SIGINT)
    job.wait(130)


def test_a_background_launch_leaves_the_terminal_alone(muster: Muster, shell: Terminal) -> None:
    shell.type("""muster exec -n 1 sh -c 'hold a; read -r line; echo "task got $line"' &\n""")
    muster.holds.wait_started("a")
    muster.holds.release_all()
    shell.type("echo shell got $((6 * 7)); jobs\n")
    shell.expect("shell got 42")
    shell.expect("Running")
    shell.type("fg\n")
    wait_until(lambda: shell.foreground_group() in muster.named("muster"), "it is in the foreground")
    shell.type("hello\n")
    shell.expect("task got hello")


@pytest.mark.parametrize("ranks", [2, 200], ids=["running", "starting"])
def test_ctrl_z_stops_every_rank_and_fg_resumes_them(muster: Muster, shell: Terminal, ranks: int) -> None:
    os.mkfifo(muster.folder / "gate")
    gate = os.open(muster.folder / "gate", os.O_RDWR)
    shell.type(f"muster exec -q -n {ranks} head -c 1 gate\n")
    wait_until(lambda: muster.named("head"), "a rank has started")
    shell.type("\x1a")
    shell.expect("Stopped")
    wait_until(lambda: {state_of(pid) for pid in muster.named("head")} == {"T"}, "the ranks have stopped")
    os.write(gate, b"." * ranks)
    shell.type("fg; echo status $?\n")
    shell.expect("status 0")
    assert shell.text().count(".") >= ranks
    os.close(gate)


def test_ctrl_c_ends_a_loop_of_launches(muster: Muster, shell: Terminal) -> None:
    shell.type("bash -c 'for n in 1 2; do muster exec -n 1 hold $n; done'\n")
    muster.holds.wait_started("1")
    shell.type("\x03")
    wait_until(lambda: shell.text().count("ready> ") == 2, "the prompt is back")
    shell.type("echo status $?\n")
    shell.expect("status 130")
    assert muster.holds.started() == {"1"}


def test_ctrl_d_ends_what_is_typed(muster: Muster, terminal: Terminal) -> None:
    job = terminal.start(muster, "muster", "exec", "-n", 2, "-l", "--stdin", "all", "wc", "-l")
    terminal.type("one\ntwo\n\x04")
    job.wait()
    assert {"0: 2", "1: 2"} <= set(terminal.text().splitlines())


def test_pty_gives_an_interactive_shell(muster: Muster, terminal: Terminal) -> None:
    modes = termios.tcgetattr(terminal.device)
    muster.env.update(PS1="inner> ", TERM="dumb")
    job = terminal.start(muster, "muster", "exec", "-n", 1, "--pty", "bash", "--norc")
    terminal.expect("inner> ")
    terminal.type("stty size; hold a\r")
    terminal.expect("24 100")
    muster.holds.wait_started("a")
    terminal.type("\x03")
    muster.holds.wait_ended("a")
    terminal.resize(30, 90)
    terminal.type("""until [ "$(stty size)" = "30 90" ]; do sleep 0.02; done; exit 7\r""")
    job.wait(7)
    assert termios.tcgetattr(terminal.device) == modes
