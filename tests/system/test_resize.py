"""Changing what running work holds. Under root, each test also runs as a user with no privilege."""

from __future__ import annotations

import contextlib
import os
import shlex
import signal
import subprocess
from pathlib import Path
from typing import Iterator

import pytest

from .harness import HERE, Muster, Running
from .instances import Instance, tally
from .jobs import job_of, steps_of
from .unprivileged import Unprivileged
from .waiting import wait_until

ONE_NODE = ("--node-cores", 32, "--node-memory", "1000M")
OFTEN = "accounting: {interval: 100ms}"
NEW, EXTEND, RELEASE, SET = 1, 2, 3, 129


@pytest.fixture(scope="module")
def tools(tmp_path_factory: pytest.TempPathFactory) -> Path:
    folder = tmp_path_factory.mktemp("tools")
    pmix = shlex.split(subprocess.check_output(["pkg-config", "--cflags", "--libs", "pmix"], text=True))
    for name, flags in (("sprawl", ["-pthread"]), ("pmix_resize", pmix)):
        subprocess.run(["cc", "-o", folder / name, HERE / f"programs/{name}.c", *flags], check=True)
    return folder


@pytest.fixture(params=["self", "nobody"])
def muster(request: pytest.FixtureRequest, muster: Muster, tools: Path) -> Iterator[Muster]:
    if request.param == "self":
        muster.env["PATH"] += f":{tools}"
        yield muster
        return
    if os.geteuid() != 0:
        pytest.skip("only root can be another user")
    harness = Unprivileged(*tools.iterdir())
    yield harness
    assert harness.close() == []


def free(instance: Instance) -> list[tuple[int, int]]:
    """Each node's cores and megabytes."""
    return [(node["free_cores"], node["free_memory_bytes"] >> 20) for node in instance.roster()["nodes"]]


def refused(muster: Muster, *arguments: object) -> str:
    return muster("resize", *arguments, status=125).err


def start_pair(instance: Instance, run: str = "hold") -> None:
    """Job 1, whose steps a and b each hold 300M of 1000M."""
    instance.start(*ONE_NODE)
    instance.submit(f"steps: {{a: {{memory: 300M, run: {run}}}, b: {{memory: 300M, run: hold}}}}")
    instance.muster.holds.wait_started("a.0.0", "b.0.0")


def memory_is_awaited(muster: Muster) -> bool:
    """For start_pair(). A request that waits has first call on what is free."""
    result = muster("resize", "1/b/0", "--memory", "301M", status=None)
    muster("resize", "1/b/0", "--memory", "300M")
    return result.said("held for an earlier resize")


def wait_for_memory(muster: Muster) -> Running:
    command = muster.start("resize", "1/a/0", "--memory", "800M", "--wait")
    wait_until(lambda: memory_is_awaited(muster), "the request waits")
    return command


def test_an_index_a_step_a_job_and_a_node_are_resized(muster: Muster, instance: Instance) -> None:
    instance.start(*ONE_NODE)
    instance.submit("""steps:
      a: {count: 3, max-running: 2, memory: 100M, run: hold}
      b: {tasks: 2, memory: 100M, run: hold}
    """)
    muster.holds.wait_started("a.0.0", "a.1.0", "b.0.1")
    muster("resize", "1/a/1", "--memory", "250M", "--cores", 3)
    assert free(instance) == [(26, 450)]
    muster("resize", "1/b", "--memory", "150M")
    assert free(instance) == [(26, 350)]
    muster("resize", 1, "--memory", "50M", "--cores", 1)
    assert free(instance) == [(28, 800)]
    muster("resize", "1/a", "--max-running", 3)
    muster.holds.wait_started("a.2.0")
    assert free(instance) == [(27, 750)]
    muster("resize", "--node", 0, "--cores", 8, "--memory", "500M")
    assert "cores" in refused(muster, "1/a/0", "--cores", 5, "--force")
    assert "from 1 to" in refused(muster, "1/a/0", "--cores", 0)
    assert "no pool" in refused(muster, 1, "--license", "seat=1")
    assert "name a target" in refused(muster, "--cores", 1)
    assert free(instance) == [(3, 250)]
    instance.crash()
    assert free(instance) == [(3, 250)]
    muster.holds.release_all()
    muster("wait", 1)
    assert free(instance) == [(8, 500)]


def test_a_task_resizes_itself_on_any_node(muster: Muster, instance: Instance) -> None:
    instance.start("--local-nodes", 2, "--node-cores", 3, "--node-memory", "1000M", "--listen", "127.0.0.1")
    muster.write("ticket", muster("ticket", "--group", "far").out, 0o600)
    owner = muster.folder.stat()
    os.chown(muster.folder / "ticket", owner.st_uid, owner.st_gid)
    member = muster.start("join", "--ticket", "ticket", "--state", "absent", "--node-cores", 3,
                          "--node-memory", "1000M")
    run = "cd / && env -u MUSTER_STATE muster resize --cores 3 --memory 400M && hold"
    instance.submit(f"steps: {{a: {{count: 2, cores: 2, group: home, run: {run}}},"
                    f" b: {{group: far, run: {run}}}}}")
    muster.holds.wait_started("a.0.0", "a.1.0", "b.0.0")
    assert free(instance) == [(0, 600)] * 3
    muster("stop", "--cancel")
    member.wait()


def test_a_launch_resizes_itself(muster: Muster) -> None:
    script = "muster resize --timeout 1ms; hold"
    assert muster("exec", "-n", 1, "sh", "-c", script, status=124).said("timed out")


def test_a_launch_in_an_instance_resizes_itself(muster: Muster, instance: Instance) -> None:
    instance.start(*ONE_NODE)
    launch = muster.start("exec", "-n", 2, "sh", "-c",
                          "muster resize --cores 3 --memory 200M && hold $MUSTER_RANK")
    muster.holds.wait_started("0", "1")
    assert free(instance) == [(26, 600)]
    muster.holds.release_all()
    launch.wait()


def test_every_thread_of_every_descendant_is_rebound(muster: Muster, instance: Instance) -> None:
    instance.start("--node-memory", "1000M")
    if free(instance)[0][0] < 2:
        pytest.skip("rebinding needs two cores")
    instance.submit("steps: {a: {run: (setsid sprawl 0 hold orphan &); sprawl 0 sprawl 0 hold}}")
    muster.holds.wait_started("a.0.0", "orphan")
    pids = [*muster.named("sprawl"), muster.holds.pid("a.0.0"), muster.holds.pid("orphan")]
    threads = [int(thread) for pid in pids for thread in os.listdir(f"/proc/{pid}/task")]
    assert len(threads) == 8

    def binding() -> frozenset[int]:
        (cpus,) = {frozenset(os.sched_getaffinity(thread)) for thread in threads}
        return cpus

    narrow = binding()
    muster("resize", "1/a/0", "--cores", 2)
    wide = binding()
    instance.crash()
    muster("resize", "1/a/0", "--cores", 1)
    assert narrow < wide and binding() < wide


def test_nested_commands_start_with_the_new_size(muster: Muster) -> None:
    muster.write("inner.yaml", "steps: {a: {cores: 3, memory: 300M, run: 'true'}}")
    result = muster.run("""
        steps:
          a:
            memory: 100M
            batch: |
              muster resize --cores 3 --memory 500M
              muster run inner.yaml
              muster resize --cores 2
              muster exec printenv MUSTER_SIZE > sizes
        """, *ONE_NODE)
    assert (muster.folder / "sizes").read_text() == "2\n2\n", result.err


def test_a_nested_run_leaves_the_cores_that_were_given_back(muster: Muster, instance: Instance) -> None:
    instance.start("--node-memory", "1000M")
    if free(instance)[0][0] < 2:
        pytest.skip("rebinding needs two cores")
    muster.write("inner.yaml", "steps: {first: {run: hold first},"
                               " then: {needs: [first], count: 2, run: hold then$MUSTER_INDEX}}")
    instance.submit("steps: {a: {cores: 2, batch: muster run inner.yaml}}")
    muster.holds.wait_started("first")
    muster("resize", "1/a/0", "--cores", 1)
    kept = os.sched_getaffinity(muster.holds.pid("first"))
    muster.holds.release("first")
    muster.holds.wait_started("then0", "then1")
    assert [os.sched_getaffinity(muster.holds.pid(name)) for name in ("then0", "then1")] == [kept, kept]


def test_growth_holds_a_job_back_and_shrinking_starts_it(muster: Muster, instance: Instance) -> None:
    start_pair(instance, "muster resize --memory 600M && hold && muster resize --memory 200M && hold small")
    instance.submit("steps: {c: {memory: 300M, run: hold}}")
    assert steps_of(muster, 2) == {"c": {"waiting": "0"}}
    muster.holds.release("a.0.0")
    muster.holds.wait_started("small")
    assert steps_of(muster, 2) == {"c": {"running": "0"}}


def test_use_beyond_a_reservation_holds_a_job_back(muster: Muster, instance: Instance) -> None:
    instance.start("--node-cores", 4, "--node-memory", "100M", settings=OFTEN)
    instance.submit("steps: {a: {memory: 10M, run: sprawl 80 hold; hold small}}")
    wait_until(lambda: free(instance)[0][1] < 50, "the node counts what is used")
    instance.submit("steps: {b: {memory: 50M, run: hold}}")
    assert steps_of(muster, 2) == {"b": {"waiting": "0"}}
    muster.holds.release("a.0.0")
    muster.holds.wait_started("b.0.0", "small")
    assert "a.0.0" in muster.holds.survived()


def test_forced_memory_stops_new_work_until_it_fits(muster: Muster, instance: Instance) -> None:
    start_pair(instance)
    assert "--force" in refused(muster, "1/a/0", "--memory", "800M")
    muster("resize", "1/a/0", "--memory", "800M", "--force")
    instance.submit("steps: {c: {run: hold}}")
    assert steps_of(muster, 2) == {"c": {"waiting": "0"}}
    muster("resize", "1/b/0", "--memory", "100M")
    muster.holds.wait_started("c.0.0")


def test_limits_are_set_and_lifted(muster: Muster, instance: Instance) -> None:
    instance.start(*ONE_NODE, settings=OFTEN)
    instance.submit("""steps:
      late: {run: hold}
      large: {run: hold; sprawl 60 hold never}
      spared: {memory-limit: 30M, run: hold; sprawl 60 hold grown}
    """)
    muster.holds.wait_started("late.0.0", "large.0.0", "spared.0.0")
    muster("resize", "1/large", "--memory-limit", "30M")
    muster("resize", "1/spared", "--memory-limit", 0)
    muster("resize", "1/late", "--timeout", "1ms")
    muster.holds.release("spared.0.0")
    muster.holds.wait_started("grown")
    instance.wait_for(1, "late", failed="0")
    muster.holds.release("large.0.0")
    instance.wait_for(1, "large", failed="0")
    muster.holds.release("grown")
    muster("wait", 1, status=None)
    assert steps_of(muster, 1)["spared"] == {"done": "0"}
    assert job_of(muster, 1)["exit_code"] == 124 and "large.0.0" in muster.holds.survived()


def test_twenty_tasks_never_hold_three_of_two_licences(muster: Muster, instance: Instance) -> None:
    instance.start(*ONE_NODE, settings="licenses: {seat: 2}")
    instance.submit("""steps:
      a:
        count: 20
        run: |
          echo asks >> ran
          muster resize --license seat=1 --wait
          echo 1 >> seats; hold; echo -1 >> seats
          [ $((MUSTER_INDEX % 2)) = 0 ] || muster resize --license seat=0
    """)
    wait_until(lambda: tally(muster)["asks"] == 20 and len(muster.holds.started()) >= 2, "two have a seat")
    instance.crash()
    muster.holds.release_all()
    muster("wait", 1)
    changes = list(map(int, muster.read("seats").split()))
    assert len(changes) == 40 and max(sum(changes[:end]) for end in range(40)) == 2


def test_two_that_wait_on_each_other_do_not_hang(muster: Muster, instance: Instance) -> None:
    instance.start(*ONE_NODE, settings="licenses: {seat: 2}")
    instance.submit("""steps:
      a:
        count: 2
        licenses: {seat: 1}
        run: hold; muster resize --license seat=2 --wait 2>> why && echo granted >> ran || echo refused >> ran
    """)
    muster.holds.wait_started("a.0.0", "a.1.0")
    muster.holds.release_all()
    muster("wait", 1)
    assert tally(muster) == {"granted": 1, "refused": 1} and "wait for ever" in muster.read("why")


def test_a_larger_pool_lets_a_task_have_more(muster: Muster, instance: Instance) -> None:
    instance.start(*ONE_NODE, settings="licenses: {seat: 1}")
    instance.submit("steps: {a: {licenses: {seat: 1}, run: hold}, b: {run: hold}}")
    muster.holds.wait_started("a.0.0", "b.0.0")
    assert "0 free" in refused(muster, "1/b/0", "--license", "seat=1", "--force")
    command = muster.start("resize", "1/b/0", "--license", "seat=1", "--wait")
    muster("config", "set", "licenses.seat", 2)
    command.wait()
    instance.crash()
    assert "0 free" in refused(muster, "1/a/0", "--license", "seat=2")


def test_a_waiting_request_outlasts_a_crash(muster: Muster, instance: Instance) -> None:
    start_pair(instance)
    command = wait_for_memory(muster)
    instance.crash()
    wait_until(lambda: memory_is_awaited(muster), "the request waits again")
    muster.holds.release("b.0.0")
    command.wait()
    assert free(instance) == [(31, 200)]


@pytest.mark.parametrize("in_gap", [False, True])
def test_a_waiting_request_goes_with_its_command(muster: Muster, instance: Instance, in_gap: bool) -> None:
    start_pair(instance)
    command = wait_for_memory(muster)
    with instance.gap() if in_gap else contextlib.nullcontext():
        command.process.kill()
        command.wait(None)
    wait_until(lambda: not memory_is_awaited(muster), "the request is withdrawn")


def test_a_tasks_waiting_request_goes_with_its_command(muster: Muster, instance: Instance) -> None:
    start_pair(instance, "muster resize --memory 800M --wait & hold; kill $!; hold on")
    wait_until(lambda: memory_is_awaited(muster), "the request waits")
    muster.holds.release("a.0.0")
    wait_until(lambda: not memory_is_awaited(muster), "the request is withdrawn")
    assert steps_of(muster, 1)["a"] == {"running": "0"}


def test_pmix_extends_releases_and_sets(muster: Muster, instance: Instance) -> None:
    instance.start(*ONE_NODE, settings="licenses: {seat: 1}")
    job = instance.attach(f"""steps:
      a:
        memory: 300M
        run: |
          pmix_resize {EXTEND} pmix.alloc.ncpus=3 pmix.alloc.msize=200 pmix.alloc.time=1 muster.license.seat=1
          hold more
          pmix_resize {RELEASE} pmix.alloc.ncpus=2 pmix.alloc.msize=100
          pmix_resize {RELEASE} pmix.alloc.ncpus=2
          pmix_resize {SET} muster.license.seat=2
          pmix_resize {NEW} pmix.alloc.ncpus=1
          pmix_resize {EXTEND} pmix.alloc.nnodes=1
          pmix_resize {EXTEND} pmix.alloc.msize=-1
          hold less
          pmix_resize {SET} pmix.alloc.time=1
          hold never
    """)
    muster.holds.wait_started("more")
    assert free(instance) == [(28, 500)]
    muster.holds.release("more")
    muster.holds.wait_started("less")
    assert free(instance) == [(30, 600)]
    muster.holds.release("less")
    result = job.wait(124)
    assert [line.split()[1] for line in result.lines][:7] == [
        "SUCCESS", "SUCCESS", *["OUT-OF-RESOURCE"] * 2, *["NOT-SUPPORTED"] * 2, "BAD-PARAM"]
    assert "release less" in result.err and "its pool has 1" in result.err


def test_a_pmix_request_waits_and_outlasts_a_crash(muster: Muster, instance: Instance) -> None:
    start_pair(instance, f"pmix_resize {SET} pmix.alloc.msize=800 muster.wait >> ran & hold")
    wait_until(lambda: memory_is_awaited(muster), "the request waits")
    instance.crash()
    muster.holds.release("b.0.0")
    wait_until(lambda: tally(muster), "it is answered")
    assert tally(muster) == {"SUCCESS": 1} and free(instance) == [(31, 200)]


def test_a_pmix_request_goes_with_its_task(muster: Muster, instance: Instance) -> None:
    instance.start(*ONE_NODE)
    instance.submit(f"""steps:
      a:
        tasks: 2
        memory: 150M
        on-failure: ignore
        run: if [ $MUSTER_RANK = 0 ]; then exec pmix_resize {SET} pmix.alloc.msize=400 muster.wait; fi; hold
      b: {{memory: 300M, run: hold}}
    """)
    muster.holds.wait_started("a.0.1", "b.0.0")
    wait_until(lambda: memory_is_awaited(muster), "the request waits")
    os.kill(*muster.named("pmix_resize"), signal.SIGKILL)
    wait_until(lambda: not memory_is_awaited(muster), "the request is withdrawn")
