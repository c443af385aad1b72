"""What a new user gets wrong, or does not expect: each is answered with the cause and the next step."""

from __future__ import annotations

import contextlib
import json
import os
import re
import shlex
import signal

import pytest

from ..mpis import PROJECT
from .harness import BUILD, ROOMY, Muster
from .instances import Instance
from .processes import is_alive, state_of
from .terminal import Terminal
from .waiting import wait_until

ONE_NODE = ("--node-cores", "2", "--node-memory", "4G")
SLICE = "exec --world w --world-size 4 -n 2 --node-cores 2"
ARRAY_SCRIPT = '#!/bin/bash\n#SBATCH --array=1-40%8\necho "case $SLURM_ARRAY_TASK_ID"\n'


@pytest.mark.parametrize("command, status, words", [
    ("exec -n 1 ./array.sbatch", 126, ("not executable", "chmod +x")),
    ("exec -n 1 array.sbatch", 126, ("not executable", "chmod +x")),
    ("exec -n 1 ../work", 126, ("is a folder",)),
    ("exec -n 1 ./absent", 127, ("was not found in /", "/work")),
    ("exec -n 1 A=/opt true", 127, ('put "env" before it',)),
    ("exec -n 1 'echo a=b'", 127, ("separate words",)),
    ("exec --array=1-3 true", 125, ('"indices"', "muster run")),
    ("exec --world '' --world-size 1 true", 125, ("--world is empty",)),
    (f"{SLICE} --rank-offset 3 --dry-run true", 125, ("do not fit in --world-size 4",)),
    ("submit array.sbatch", 125, ("a program or a script", "#SBATCH")),
    ("run /bin/true", 125, ("a program or a script", "muster exec")),
    ("submit --array=1-3 flow.yaml", 125, ("--indices STEP=SET",)),
    ("run flow.yaml --dry-run", 125, ("muster plan",)),
    ("run -n 2 flow.yaml", 125, ('"tasks"', "muster exec")),
    ("run flow.yaml --mem=4G", 125, ('"memory"',)),
    ("resume last --set a=1", 125, ("keeps its parameters", "muster run")),
    ("squeue", 125, ('did you mean "status"',)),
    ("-n 2 true", 125, ('did you mean "exec"',)),
    ("help workflow", 125, ('"manual workflow"',)),
    ("logs flow.yaml", 125, ("last/solve/13", "muster status")),
    ("join 127.0.0.1:port", 125, ("is not HOST:PORT",)),
])
def test_a_mistaken_command_names_the_next_step(muster: Muster, command: str, status: int,
                                                words: tuple[str, ...]) -> None:
    muster.write("array.sbatch", ARRAY_SCRIPT)
    result = muster(*shlex.split(command), status=status)
    assert result.said(*words), result.err


def test_a_slurm_array_runs_as_the_manual_says(muster: Muster) -> None:
    section = (PROJECT / "docs/workflows.md").read_text().partition("## From a Slurm script")[2]
    muster.write("array.sbatch", ARRAY_SCRIPT)
    result = muster.run(re.findall(r"```yaml\n(.*?)```", section, re.S)[0], "--indices", "array=7,40")
    assert sorted(result.lines) == ["array/40: case 40", "array/7: case 7"]
    assert "max-running: N" in muster.run("steps: {a: {indices: 1-4%2, run: x}}", status=125).err


@pytest.mark.parametrize("keys, warns", [
    ('tasks: 2, run: "cd x\\n  mpirun -n 2 x"', True),
    ("tasks: 2, run: [muster, exec, x]", True),
    ("tasks: 2, batch: muster exec x", False),
    ("tasks: 2, run: sruns x", False),
    ("cores: 2, run: mpirun x", False),
])
def test_a_launcher_in_every_task_is_warned_of(muster: Muster, keys: str, warns: bool) -> None:
    muster.write("flow.yaml", f"steps: {{a: {{{keys}}}}}")
    assert muster("plan", "flow.yaml", *ROOMY).said("each of the 2 tasks", '"batch"') == warns


def test_commands_after_a_run_say_what_is_missing(muster: Muster) -> None:
    muster.run("steps: {a: {run: exit 1}}", status=1)
    assert muster("logs", 1).said("no output is stored", "muster status 1")
    assert muster("logs", "1/a").err == ""
    assert muster("stop", status=125).said("no standing instance", "muster cancel JOB")
    assert not muster("logs", 2, status=125).said("folder above")
    for command in ("status", "logs last", "resume 1", "stop"):
        below = muster.shell(f"mkdir -p a/b; cd a/b; muster {command}", status=None)
        assert below.said(f"--state {muster.folder}/.muster"), below.err
    (muster.folder / "flow.yaml").unlink()
    assert muster("resume", 1, status=125).said("flow.yaml", "put that back")


def test_a_slices_placement_has_its_ranks_in_the_world(muster: Muster) -> None:
    command = f"{SLICE} --rank-offset 2 --dry-run".split()
    result = muster(*command, "--report-bindings", "true")
    assert [line.split()[0] for line in result.lines] == ["RANK", "2", "3"]
    assert result.said("rank 2 on") and result.said("rank 3 on")
    assert [task["rank"] for task in json.loads(muster(*command, "--json", "true").out)["tasks"]] == [2, 3]


def test_a_launch_says_why_it_waits_and_why_it_has_no_logs(muster: Muster, instance: Instance) -> None:
    instance.start(*ONE_NODE)
    instance.submit("steps: {a: {cores: 2, run: hold}}")
    with contextlib.closing(Terminal()) as terminal:
        launch = terminal.start(muster, BUILD / "muster", "exec", "-n", 1, "echo")
        terminal.expect("job 2 waits its turn in the standing instance: needs 1 core")
        muster.holds.release_all()
        launch.wait()
    assert muster("logs", 2).said("direct launch of echo", "not stored", "--output-filename")


def test_a_negative_setting_is_a_value(muster: Muster, instance: Instance) -> None:
    instance.start(*ONE_NODE)
    muster("config", "set", "defaults.env.LEVEL", "-1", "--state", ".muster")
    assert muster("config", "get", "defaults.env.LEVEL").out.strip("\"'\n") == "-1"
    assert "from 0" in muster("config", "set", "licenses.a", "-1", status=125).err
    assert muster("config", "get", "-1", status=125).said("unknown option")


@pytest.mark.parametrize("nesting", ["", "muster exec -n 1"])
def test_a_task_can_stop_its_own_instance(muster: Muster, instance: Instance, nesting: str) -> None:
    instance.start(*ONE_NODE)
    controller = instance.controller()
    assert "does not wait" in muster.run(f"steps: {{a: {{run: {nesting} muster stop --wait}}}}").err
    wait_until(lambda: not is_alive(controller), "the instance has ended")


def test_a_task_waits_for_an_instance_that_it_started(muster: Muster) -> None:
    result = muster.run("steps: {a: {run: muster start; muster stop; ! test -e .muster/instance/contact}}")
    assert "does not wait" not in result.err


def test_an_instance_logs_that_its_folder_was_moved(muster: Muster, instance: Instance) -> None:
    instance.start(*ONE_NODE)
    controller = instance.controller()
    (muster.folder / ".muster").rename(muster.folder / "old")
    wait_until(lambda: not is_alive(controller), "the instance has ended")
    assert "state folder was moved" in muster.read("old/instance/log")


def test_an_adoption_says_which_options_it_passed_over(muster: Muster, instance: Instance) -> None:
    muster.write("settings.yaml", "{}")
    assert not muster("start", *ONE_NODE, "--config", "settings.yaml").said("adopted")
    instance.behead()
    result = muster("start", "--node-cores", 3, "--config", "settings.yaml")
    assert result.said("2 cores") and result.said("adopted stay as they were", "muster resize --node")
    assert result.said("keeps its settings", "settings.yaml")


def test_a_reservation_above_the_limit_is_remarked_on(muster: Muster, instance: Instance) -> None:
    instance.start(*ONE_NODE)
    job = instance.submit("steps: {a: {memory-limit: 200M, run: hold; muster resize --memory 1G}}")
    muster.holds.wait_started("a.0.0")
    assert muster("resize", job, "--memory", "200M").err == ""
    for target in (job, f"{job}/a/0"):
        assert muster("resize", target, "--memory", "300M").said("limit of 200M", "--memory-limit")
    assert muster("resize", job, "--memory", "400M", "--memory-limit", "400M").err == ""
    muster.holds.release_all()
    muster("wait", job)
    own = muster("logs", f"{job}/a")
    assert own.said("limit of 400M") and not own.said("nested")


def test_a_resize_in_a_nested_command_says_whose_it_is(muster: Muster) -> None:
    muster.write("inner.yaml", "steps: {b: {run: muster resize --timeout 1h}}")
    assert "not the outer one" in muster.run("steps: {a: {run: muster run inner.yaml}}").err


@pytest.mark.parametrize("command, ending, signal_number", [
    ("run flow.yaml", "cancel 1", signal.SIGTSTP),
    ("exec -n 1 sh flood", "stop --cancel", signal.SIGSTOP),
])
def test_a_suspended_command_does_not_hold_up_a_cancel(muster: Muster, instance: Instance, command: str,
                                                       ending: str, signal_number: int) -> None:
    instance.start(*ONE_NODE)
    muster.write("flood", "trap 'yes | head -c 8000000; exit' INT TERM; hold flood & wait")
    muster.write("flow.yaml", "steps: {a: {run: exec sh flood}, b: {needs: {a: always}, run: touch tidied}}")
    # Without a shell that has job control, the kernel would ignore SIGTSTP.
    shell = muster.spawn("bash", "-c", f"set -m; (ln -s $BASHPID pid; exec muster {command}) & wait -f $!")
    muster.holds.wait_started("flood")
    attached = int(os.readlink(muster.folder / "pid"))
    os.kill(attached, signal_number)
    wait_until(lambda: state_of(attached) == "T", "the command has stopped")
    muster(*ending.split())
    assert (muster.folder / "tidied").exists() == command.startswith("run")
    os.kill(attached, signal.SIGCONT)
    result = shell.wait(None)
    assert result.status != 0 and (result.said("is not shown") or result.said("controller has gone"))
