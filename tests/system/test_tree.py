"""Input, output, signals and failures across a tree of real hosts, of which one hangs from another."""

from __future__ import annotations

import contextlib
import os
import signal
import subprocess
import sys
from collections import Counter

import pytest

from . import processes
from .cluster import Cluster
from .cluster_work import HOSTS, instance_of, wait_for_branch
from .harness import Muster, assert_small
from .late_readers import LateReaders
from .terminal import Terminal
from .test_failure_actions import GO_ON, RUNNING, WORKFLOW, spared_by
from .waiting import wait_until

MB = 1 << 20

TREE = (*HOSTS, "--config", "tree.yaml")
ONE_EACH = ("exec", *TREE, "-ppn", "1")


@pytest.fixture(autouse=True)
def narrow_tree(muster: Muster, cluster: Cluster) -> None:
    muster.write("tree.yaml", "fan-out: 2")


def test_nodes_shows_the_tree(muster: Muster, cluster: Cluster) -> None:
    muster("start", *TREE)
    wait_for_branch(muster)
    instance = instance_of(muster)
    assert cluster.head.has(instance["controller"]["pid"])
    assert [(node["id"], node["host"], node["group"], node["state"], node["cores"])
            for node in instance["nodes"]] == [(n, f"n{n + 1}", "home", "up", 2) for n in range(3)]
    assert all(cluster[node["host"]].has(node["pid"]) for node in instance["nodes"])
    muster("stop")


@pytest.mark.parametrize("option, readers", [("", [0]), ("--stdin 2", [2]), ("--stdin all", [0, 2])])
def test_large_stdin_reaches_late_readers(muster: Muster, option: str, readers: list[int]) -> None:
    ranks = LateReaders(muster, megabytes=40, closer=1)
    job = muster.spawn("bash", "-c", f"cat data | muster {' '.join(ONE_EACH)} -l {option} ./rank")
    ranks.wait_started()
    wait_until(lambda: all(map(processes.is_blocked_writing, muster.named("cat"))), "the input is held back")
    ranks.let_read()
    for pid in muster.named("muster") + muster.named("musterd"):
        assert_small(pid, 32 * MB)
    muster.holds.release_all()
    ranks.check(job.wait().lines, readers)


def test_a_far_prompt_shows_before_its_answer(muster: Muster) -> None:
    script = '[ "$MUSTER_RANK" != 2 ] || { printf "name? "; read -r name; echo "hello $name"; }'
    job = muster.start(*ONE_EACH, "--stdin", 2, "sh", "-c", script, stdin=subprocess.PIPE)
    wait_until(lambda: job.out() == "name? ", "the prompt shows")
    job.process.communicate(b"you\n")
    assert job.wait().out == "name? hello you\n"


def test_no_line_is_torn_lost_or_reordered(muster: Muster) -> None:
    script = 'BEGIN { for (i = 0; i < 20000; i++) print ENVIRON["MUSTER_RANK"], i }'
    lines = muster("exec", *TREE, "-ppn", 2, "awk", script).lines
    assert sorted(lines, key=lambda line: line[0]) == [f"{r} {i}" for r in range(6) for i in range(20000)]


@pytest.mark.parametrize("label", [[], ["-l"]], ids=["plain", "labelled"])
def test_long_lines_of_different_nodes_never_mix(muster: Muster, label: list[str]) -> None:
    for rank in range(3):
        muster.write(str(rank), (str(rank) * 3 * MB + "\n") * 2)
    lines = muster(*ONE_EACH, *label, "sh", "-c", 'exec cat "$MUSTER_RANK"').lines
    assert Counter((line[:3], len(line), len(set(line[3:]))) for line in lines) == {
        (f"{rank}: " if label else str(rank) * 3, 3 * MB + 3 * len(label), 1): 2 for rank in range(3)}


def test_a_stalled_reader_holds_tasks_back_and_ctrl_c_still_works(muster: Muster) -> None:
    unread, output = os.pipe()
    job = muster.start(*ONE_EACH, "yes", stdout=output, stderr=output)
    wait_until(lambda: sum(map(processes.is_blocked_writing, muster.named("yes"))) == 3, "all are held back")
    for pid in muster.named("muster") + muster.named("musterd"):
        assert_small(pid, 32 * MB)
    job.process.send_signal(signal.SIGINT)
    job.wait(130)
    assert muster.named("yes") == []
    os.close(unread)
    os.close(output)


def test_a_reader_that_leaves_ends_the_launch(muster: Muster) -> None:
    assert muster.shell(f"set -o pipefail; muster {' '.join(ONE_EACH)} yes | head -n 1", 141).out == "y\n"


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGKILL])
def test_a_signal_to_the_whole_group_ends_far_descendants(muster: Muster, ending: signal.Signals) -> None:
    script = 'setsid hold "a$MUSTER_RANK" & sh -c "hold b$MUSTER_RANK; true"; true'
    job = muster.start(*ONE_EACH, "--grace", "1h", "sh", "-c", script)
    names = [letter + rank for letter in "ab" for rank in "012"]
    muster.holds.wait_started(*names)
    os.killpg(job.pid, ending)
    job.wait(-ending if ending == signal.SIGKILL else 128 + ending)
    muster.holds.wait_ended(*names)


def test_usr1_and_term_reach_each_rank_once(muster: Muster) -> None:
    job = muster.start(*ONE_EACH, "--grace", "1h", "-l", "sh", "-c", """
        trap 'echo usr1' USR1; trap 'echo saved; exit' TERM; echo up; while :; do sleep 9 & wait; done""")
    for word, sent in (("up", signal.SIGUSR1), ("usr1", signal.SIGTERM)):
        wait_until(lambda: job.out().count(word) >= 3, f"every rank has said {word}")
        os.killpg(job.pid, sent)
    assert sorted(job.wait(143).lines) == [
        f"{rank}: {word}" for rank in range(3) for word in ("saved", "up", "usr1")]


def test_ctrl_z_stops_far_ranks_and_fg_resumes_them(muster: Muster) -> None:
    muster.env.update(PS1="ready> ", TERM="dumb")
    os.mkfifo(muster.folder / "gate")
    with contextlib.closing(Terminal()) as terminal, open(muster.folder / "gate", "r+b", 0) as gate:
        bash = terminal.start(muster, "bash", "--norc", "--noediting", "-i")
        terminal.expect("ready> ")
        terminal.type(f"muster {' '.join(ONE_EACH)} head -c 1 gate\n")
        wait_until(lambda: len(muster.named("head")) == 3, "the ranks have started")
        terminal.type("\x1a")
        terminal.expect("Stopped")
        wait_until(lambda: list(map(processes.state_of, muster.named("head"))) == ["T"] * 3, "they stop")
        gate.write(b"@@@")
        terminal.type("fg; echo status $?\n")
        terminal.expect("status 0")
        assert terminal.text().count("@") == 3
        bash.process.kill()


def test_a_far_failure_ends_a_launch_with_its_last_words(muster: Muster) -> None:
    script = '[ "$MUSTER_RANK" != 2 ] || { echo "last words" >&2; exit 3; }; exec sleep 1000'
    result = muster(*ONE_EACH, "--grace", "1h", "sh", "-c", script, status=3)
    assert "last words" in result.err and result.said("rank 2 on n3")


@pytest.mark.parametrize("action", GO_ON)
def test_a_failure_action_reaches_other_nodes(muster: Muster, action: str) -> None:
    workflow = WORKFLOW.format(action=action).replace("tasks: 2", "tasks: 2\n        nodes: 2")
    job = muster.start_workflow(workflow, *TREE)
    muster.holds.wait_started(*RUNNING)
    muster.holds.release("solve.0.0", 3)
    muster.holds.wait_ended(*RUNNING - spared_by(action))
    muster.holds.release_all()
    job.wait(3)
    assert muster.holds.survived() == {"solve.0.0", *spared_by(action)}


def write_talkers(muster: Muster) -> None:
    """`serve COUNT` tells that many callers its host's name. `call ADDRESS PORT` prints both hosts' names."""
    muster.write("serve", f"""
        #!{sys.executable} -IS
        import os, socket, sys
        server = socket.create_server((os.environ["MUSTER_LEADER_ADDRESS"], int(os.environ["MUSTER_PORT"])))
        open("listening", "w")
        for _ in range(int(sys.argv[1])):
            server.accept()[0].sendall(socket.gethostname().encode())
        """, 0o755)
    muster.write("call", """
        #!/bin/bash
        echo "$HOSTNAME heard $(cat <"/dev/tcp/$1/$2")"
        """, 0o755)


def test_every_rank_can_reach_the_leader(muster: Muster) -> None:
    write_talkers(muster)
    result = muster("exec", "--hosts", "head:1,n1:1,n2:1", "sh", "-c", """
        [ "$MUSTER_RANK" != 0 ] || exec ./serve 2
        until [ -e listening ]; do sleep 0.02; done
        exec ./call "$MUSTER_LEADER_ADDRESS" "$MUSTER_PORT" """)
    assert sorted(result.lines) == ["n1 heard head", "n2 heard head"]


@pytest.mark.parametrize("first", ["head", "n3"])
def test_a_service_can_be_reached_from_other_hosts(muster: Muster, first: str) -> None:
    write_talkers(muster)
    muster.run("""
        steps:
          db: {service: true, ready: test -e listening, run: ./serve 1000}
          use:
            needs: [db]
            nodes: 3
            tasks: 3
            run: ./call "$MUSTER_SERVICE_DB_ADDRESS" "$MUSTER_SERVICE_DB_PORT"
            stdout: heard
        """, "--hosts", f"{first},n1,n2", "--node-cores", 2)
    callers, _, servers = zip(*map(str.split, muster.read("heard").splitlines()))
    assert set(callers) == {first, "n1", "n2"} and len(set(servers)) == 1
