"""A standing instance: its life, its settings, and the jobs and commands that share it."""

from __future__ import annotations

import json
import os
import re
import signal
from pathlib import Path

import pytest

from .harness import Muster
from .instances import TWO_NODES, Instance, tally, wait_for_text
from .jobs import job_of, steps_of
from .processes import is_alive, parent_of
from .waiting import wait_until


def test_start_returns_once_ready_and_stop_once_gone(muster: Muster, instance: Instance) -> None:
    assert muster("start", *TWO_NODES).said("is ready", "2 nodes", "4 cores")
    assert [(node["id"], node["state"], node["cores"]) for node in instance.roster()["nodes"]] == [
        (0, "up", 2), (1, "up", 2)]
    assert muster("start", status=125).said("already", "muster stop")
    journals, pids = instance.journals(), [instance.controller(), *instance.agents().values()]
    assert journals
    muster("stop")
    assert not any(map(is_alive, pids)) and not any(path.exists() for path in journals)


def test_start_keeps_no_pipe_of_its_caller_open(muster: Muster, instance: Instance) -> None:
    assert "is ready" in muster.shell("muster start --node-cores 1 2>&1 3>&1 | cat").out


@pytest.mark.parametrize("command", ["stop", "nodes", "config get", "config set fan-out 2"])
def test_without_an_instance_the_way_to_start_one_is_named(muster: Muster, command: str) -> None:
    assert muster(*command.split(), status=125).said("no standing instance", "muster start")


def test_of_several_starts_at_once_one_wins(muster: Muster, instance: Instance) -> None:
    starts = [muster.start("start", "--node-cores", 1) for _ in range(4)]
    losers = [result for result in (start.wait(None) for start in starts) if result.status != 0]
    assert len(losers) == 3
    assert all(loser.said("already") or loser.said("another Muster") for loser in losers), losers
    assert muster("exec", "echo", "alive").out == "alive\n"


def test_bad_settings_start_nothing(muster: Muster) -> None:
    muster.write("bad.yaml", "licences: {a: 1}")
    assert "bad.yaml:1:1" in muster("start", "--config", "bad.yaml", status=125).err
    assert muster.processes() == {}


def test_stop_refuses_while_jobs_run_and_can_wait_for_them(muster: Muster, instance: Instance) -> None:
    instance.start()
    job = instance.submit("steps: {a: {run: hold}, b: {needs: a, run: echo last}}")
    assert muster("stop", status=125).said("still running (1)", "--wait", "--cancel")
    stop = muster.start("stop", "--wait")
    late = instance.file("steps: {a: {run: 'true'}}")
    wait_until(lambda: muster("submit", late, status=None).said("stopping"), "it takes no more jobs")
    assert stop.process.poll() is None
    muster.holds.release_all()
    stop.wait()
    assert muster("logs", f"{job}/b").out == "last\n"


def test_a_stop_that_waits_says_so_and_can_be_cut_short(muster: Muster, instance: Instance) -> None:
    instance.start()
    job = instance.submit("steps: {a: {run: hold}}")
    stop = muster.start("stop", "--wait")
    wait_for_text(stop, "muster stop --cancel")
    muster("stop", "--cancel")
    stop.wait()
    assert instance.jobs() == [(job, "cancelled")]


def test_stop_can_cancel_and_the_jobs_can_be_resumed(muster: Muster, instance: Instance) -> None:
    instance.start()
    instance.submit("steps: {a: {run: '[ $MUSTER_ATTEMPT = 2 ] || hold'}}")
    attached = instance.attach("steps: {b: {run: hold}}")
    muster.holds.wait_started("a.0.0", "b.0.0")
    muster("stop", "--cancel")
    attached.wait(130)
    assert muster.holds.alive() == set() and instance.jobs() == [(1, "cancelled"), (2, "cancelled")]
    muster("resume", 1)


def test_sigterm_to_the_keeper_interrupts_the_jobs(muster: Muster, instance: Instance) -> None:
    instance.start()
    job = instance.submit("steps: {a: {run: hold}}")
    muster.holds.wait_started("a.0.0")
    os.kill(parent_of(instance.controller()), signal.SIGTERM)
    muster("wait", job, status=143)
    assert steps_of(muster) == {"a": {"interrupted": "0"}}


def test_an_instance_ends_when_its_state_folder_is_made_again(muster: Muster, instance: Instance) -> None:
    instance.start()
    first = instance.controller()
    (muster.folder / ".muster").rename(muster.folder / "old")
    instance.start()
    wait_until(lambda: not is_alive(first), "the first instance has ended")
    muster("wait", instance.submit("steps: {a: {run: 'true'}}"))


def test_a_job_has_its_submitters_umask_and_limits(muster: Muster, instance: Instance) -> None:
    instance.start()
    script = ("umask 027; ulimit -Ss 3000; ulimit -Sn 300;"
              " muster exec -n 1 sh -c 'umask; ulimit -s; ulimit -n'")
    assert muster.spawn("sh", "-c", script).wait().out == "0027\n3000\n300\n"


def test_a_job_from_a_deleted_folder_is_refused(muster: Muster, instance: Instance) -> None:
    instance.start()
    script = "export MUSTER_STATE=$PWD/.muster; mkdir gone; cd gone; rmdir ../gone; muster exec -n 1 true"
    assert muster.spawn("sh", "-c", script).wait(125).said("folder")
    assert instance.jobs() == []


def test_the_oldest_job_goes_first(muster: Muster, instance: Instance) -> None:
    instance.start("--node-cores", 1)
    instance.submit("steps: {a: {run: hold}}")
    jobs = [instance.submit("steps: {a: {count: 2, run: 'echo $MUSTER_JOB >> ran'}}") for _ in range(8)]
    muster.holds.release_all()
    muster("stop", "--wait")
    assert muster.read("ran").split() == [str(job) for job in jobs for _ in range(2)]


def test_younger_jobs_fill_gaps_and_starve_no_older_one(muster: Muster, instance: Instance) -> None:
    instance.start("--node-cores", 2)
    old = instance.submit("steps: {old: {run: hold}}")
    instance.submit("steps: {wide: {cores: 2, run: hold}}")
    small = instance.submit("steps: {small: {count: 9, run: hold}}")
    muster.holds.wait_started("old.0.0", "small.0.0")
    muster.holds.release("old.0.0")
    muster("wait", old)
    assert steps_of(muster, small)["small"] == {"running": "0", "waiting": "1-8"}
    muster.holds.release("small.0.0")
    muster.holds.wait_started("wide.0.0")
    assert muster.holds.started() == {"old.0.0", "small.0.0", "wide.0.0"}


def test_jobs_keep_their_own_environment_folder_and_failures(muster: Muster, instance: Instance) -> None:
    muster.env["WORD"] = "of-the-instance"
    instance.start()
    del muster.env["WORD"]
    bystander = instance.submit("steps: {a: {run: 'hold; echo ${WORD-none}'}}")
    muster.write("other/flow.yaml", "steps: {b: {on-failure: kill-job, run: 'echo $WORD $PWD; exit 3'}}")
    assert muster.shell("WORD=own muster run other/flow.yaml", 3).out == f"b: own {muster.folder}/other\n"
    muster.holds.release_all()
    muster("wait", bystander)
    assert muster("logs", f"{bystander}/a").out == "none\n"


def test_a_job_that_no_node_could_hold_is_refused(muster: Muster, instance: Instance) -> None:
    instance.start()
    flow = instance.file("steps: {a: {cores: 64, run: 'true'}}")
    assert muster("submit", flow, status=125).said("can never start", "64 cores")
    assert instance.jobs() == []


def test_jobs_are_followed_cancelled_and_resumed(muster: Muster, instance: Instance) -> None:
    instance.start()
    job = instance.submit("steps: {a: {count: 3, run: 'echo try $MUSTER_ATTEMPT; [ -e again ] || hold'}}")
    follower, waiter = muster.start("logs", "--follow", f"{job}/a/1"), muster.start("wait", job)
    muster.holds.wait_started("a.0.0", "a.1.0", "a.2.0")
    wait_for_text(follower, "try 1")
    assert muster("resume", job, status=125).said("still running")
    muster.holds.release("a.0.0")
    muster("cancel", f"{job}/a/1")
    instance.wait_for(job, "a", done="0", cancelled="1", running="2")
    muster("cancel", job)
    waiter.wait(130)
    assert follower.wait().out == "try 1\n"
    muster.write("again", "")
    assert sorted(muster("resume", job).lines) == ["a/1: try 2", "a/2: try 2"]
    assert instance.jobs() == [(job, "done")]


def test_continue_takes_up_the_same_job(muster: Muster, instance: Instance) -> None:
    instance.start()
    workflow = "steps: {a: {run: echo a >> ran}, b: {needs: a, run: '[ $MUSTER_ATTEMPT = 2 ]'}}"
    muster.run(workflow, "--continue", status=1)
    muster.run(workflow, "--continue")
    assert muster.run(workflow, "--continue").said("already finished")
    assert instance.jobs() == [(1, "done")] and tally(muster) == {"a": 1}


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_an_attached_job_ends_with_its_command(muster: Muster, instance: Instance, ending: int) -> None:
    instance.start()
    instance.submit("steps: {other: {run: hold}}")
    job = instance.attach("steps: {a: {run: hold}}")
    muster.holds.wait_started("a.0.0", "other.0.0")
    job.process.send_signal(ending)
    muster("wait", 2, status=128 + ending)
    assert muster.holds.alive() == {"other.0.0"}


def test_resource_options_make_a_private_instance_beside_it(muster: Muster, instance: Instance) -> None:
    instance.start("--node-cores", 1)
    instance.submit("steps: {a: {run: hold}}")
    muster.run("steps: {a: {run: 'true'}}", "--node-cores", 1)
    muster("exec", "--node-cores", 1, "true")
    assert instance.jobs() == [(1, "running"), (2, "done")]


def test_exec_takes_the_instances_slots(muster: Muster, instance: Instance) -> None:
    instance.start()
    placed = json.loads(muster("exec", "--dry-run", "--json", "true").out)["tasks"]
    assert [task["node"] for task in placed] == [0, 0, 1, 1] and instance.jobs() == []
    assert sorted(muster("exec", "printenv", "MUSTER_NODE_ID").lines) == ["0", "0", "1", "1"]
    crowded = muster("exec", "-n", 7, "printenv", "MUSTER_RANK")
    assert sorted(crowded.lines) == list("0123456") and crowded.said("unbound")
    assert muster("exec", "-n", 2, "sh", "-c", "exit $((MUSTER_RANK * 3))", status=3).said("rank 1")
    assert muster("exec", "-n", 1, "no-such-program", status=127).said("no-such-program")
    assert muster.shell("seq 100000 | muster exec -n 3 wc -l | sort").lines == ["0", "0", "100000"]
    assert muster("resume", "last", status=125).said("exec")


def test_exec_waits_its_turn_and_hears_signals(muster: Muster, instance: Instance) -> None:
    instance.start()
    instance.submit("steps: {a: {count: 4, run: hold}}")
    launch = muster.start("exec", "-n", 3, "sh", "-c",
                          "trap 'echo heard' USR1; hold r$MUSTER_RANK & while :; do sleep 0.02; done")
    wait_until(lambda: len(instance.jobs()) == 2, "the launch is a job")
    assert list(steps_of(muster, 2).values()) == [{"waiting": "0"}]
    muster.holds.release_all()
    muster.holds.wait_started("r0", "r1", "r2")
    launch.process.send_signal(signal.SIGUSR1)
    wait_until(lambda: launch.out() == "heard\n" * 3, "each rank has heard")
    launch.process.terminate()
    launch.wait(143)


def test_exec_makes_a_world_over_its_nodes(muster: Muster, instance: Instance, check: Path) -> None:
    muster.env["OMPI_MCA_btl_tcp_if_include"] = "lo"
    instance.start()
    assert muster("exec", "-n", 4, check, 4, 2).lines == ["a world of 4 is right"]


def test_commands_in_a_task_reach_the_instance(muster: Muster, instance: Instance) -> None:
    instance.start()
    muster.write("child.yaml", "steps: {a: {run: echo child}}")
    result = muster.run("""
        steps:
          a:
            workdir: elsewhere
            run: |
              job=$(muster submit ../child.yaml)
              muster wait "$job"
              muster logs "$job/a"
              muster config get fan-out
              muster exec -n 1 echo nested
        """)
    assert result.lines == ["a: child", "a: 32", "a: nested"]
    assert instance.jobs() == [(1, "done"), (2, "done")]


def test_a_licence_pool_is_shared_and_changes_at_once(muster: Muster, instance: Instance) -> None:
    instance.start(settings="licenses: {seat: 1}")
    for step in "abc":
        instance.submit(f"steps: {{{step}: {{licenses: {{seat: 1}}, run: hold}}}}")
    assert steps_of(muster, 2) == {"b": {"waiting": "0"}}
    muster("config", "set", "licenses.seat", 2)
    muster.holds.wait_started("a.0.0", "b.0.0")
    muster("config", "set", "licenses.seat", 1)
    muster.holds.release("a.0.0")
    muster("wait", 1)
    assert "seat" in job_of(muster, 3)["steps"][0]["why"] and muster.holds.alive() == {"b.0.0"}
    muster.holds.release_all()
    muster("wait", 3)


def test_a_setting_lasts_for_the_instances_life(muster: Muster, instance: Instance) -> None:
    instance.start()
    muster("config", "set", "defaults.env.WORD", "007")
    assert "node-timeout" in muster("config", "set", "node-timout", "1m", status=125).err
    muster("config", "set", "node-timeout", "soon", status=125)
    instance.crash()
    instance.behead()
    instance.start()
    assert muster("config", "get", "node-timeout").out == "30s\n"
    assert muster.run("steps: {a: {run: echo $WORD}}").out == "a: 007\n"
    muster("stop")
    instance.start()
    muster("config", "get", "defaults.env.WORD", status=125)


def test_settings_that_are_changed_at_once_all_hold(muster: Muster, instance: Instance) -> None:
    instance.start()
    with instance.gap():
        changes = [muster.start("config", "set", f"licenses.pool{count}", count) for count in range(8)]
    for change in changes:
        change.wait()
    pools = json.loads(muster("config", "get", "licenses", "--json").out)
    assert pools == {f"pool{count}": str(count) for count in range(8)}


def test_a_node_that_joins_takes_waiting_work(muster: Muster, instance: Instance) -> None:
    instance.start("--node-cores", 1)
    instance.submit("steps: {busy: {run: hold}}")
    job = instance.submit("steps: {a: {run: printenv MUSTER_NODE_ID}}")
    node = muster.start("join", "--offset", 10, "--node-cores", 2)
    muster("wait", job)
    assert muster("logs", f"{job}/a").out == "10\n"
    assert muster("join", "--offset", 10, status=125).said("node 10 is taken", "11")
    instance.crash()
    assert muster.run("steps: {a: {cores: 2, run: printenv MUSTER_NODE_ID}}").out == "a: 10\n"
    muster("stop", "--cancel")
    node.wait()


def test_no_secret_can_be_seen_by_others(muster: Muster, instance: Instance) -> None:
    muster.spawn("muster", "start", *TWO_NODES, umask=0).wait()
    muster.spawn("muster", "submit", instance.file("steps: {a: {count: 4, run: hold}}"), umask=0).wait()
    muster.holds.wait_started("a.0.0", "a.3.0")
    state = muster.folder / ".muster"
    (key,) = re.findall(rb"[a-z0-9]{48,}", (state / "instance/contact").read_bytes())
    for pid in (*muster.named("musterd"), muster.holds.pid("a.0.0"), muster.holds.pid("a.3.0")):
        for part in ("cmdline", "environ"):
            assert key[8:40] not in Path(f"/proc/{pid}/{part}").read_bytes()
    assert key[8:40].decode() not in muster("config", "get").out + muster("nodes", "--json").out
    private = [state, state / "instance/contact", *instance.journals(), *muster.scratch.contents()]
    assert [path for path in private if path.stat().st_mode & 0o077] == []


def test_a_task_inherits_no_descriptor_of_the_instance(muster: Muster, instance: Instance) -> None:
    instance.start()
    opened = muster("exec", "-n", 1, "ls", "-l", "/proc/self/fd").out
    assert "pipe:" in opened and "/dev/shm" not in opened and ".muster" not in opened


def test_a_resume_goes_to_the_instance_despite_the_jobs_own_settings(muster: Muster,
                                                                     instance: Instance) -> None:
    instance.start(settings="licenses: {seat: 1}")
    flow = "steps: {a: {licenses: {seat: 1}, run: test -e mended}}"
    muster.run(flow, "--config", "settings.yaml", status=1)
    instance.submit("steps: {b: {licenses: {seat: 1}, run: hold}}")
    muster.holds.wait_started("b.0.0")
    muster.write("mended", "")
    resume = muster.start("resume", 1)
    wait_until(lambda: "seat" in muster("status", 1).out, "the resumed job waits for the licence")
    muster.holds.release_all()
    resume.wait()


def test_a_private_runs_task_reaches_its_own_instance(muster: Muster, instance: Instance) -> None:
    instance.start(settings="licenses: {seat: 1}")
    muster.run("""
        steps:
          a:
            run: |
              muster config set licenses.seat 7
              muster config get licenses.seat > seats
              muster resize --node 0 --memory 300M
              muster drain $((1 - MUSTER_NODE_ID))
              muster resize --node $MUSTER_NODE_ID --memory 400M
              muster nodes --json > nodes
        """, *TWO_NODES)
    assert muster.read("seats") == "7\n"
    assert [node["memory_bytes"] for node in json.loads(muster.read("nodes"))["nodes"]
            if node["state"] == "up"] == [400 << 20]
    assert muster("config", "get", "licenses.seat").out == "1\n" and list(instance.agents()) == [0, 1]


def test_a_stateless_launch_is_not_taken_for_the_job_with_its_id(muster: Muster) -> None:
    job = muster.start_workflow("steps: {a: {run: hold}}")
    muster.holds.wait_started("a.0.0")
    assert muster("exec", "-n", 1, "muster", "drain", 0, status=125).said("no standing instance")
    muster.holds.release_all()
    job.wait()
