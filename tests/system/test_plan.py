"""`muster plan` shows what `run` would do."""

from __future__ import annotations

import json

from .harness import Muster
from .instances import Instance

SWEEP = """
    name: sweep
    params: {mesh: 128}
    steps:
      plot:
        needs: [solve]
        run: touch ran
      solve:
        needs: [prepare]
        indices: 19,10-18
        tasks: 2
        cores: 2
        on-failure: kill-step
        run: touch ran
      prepare:
        workdir: made
        run: touch ran
    """


def test_the_table_shows_order_indices_and_actions(muster: Muster) -> None:
    muster.write("flow.yaml", SWEEP)
    heading, *rows = muster("plan", "flow.yaml", "--node-cores", 8).lines
    assert [row[heading.index("STEP"):].split()[0] for row in rows] == ["prepare", "solve", "plot"]
    assert all(word in rows[1] for word in ("10-19", "kill-step", "flow.yaml:12"))


def test_json_describes_each_step(muster: Muster) -> None:
    solve = muster.plan(SWEEP, "--node-cores", 8)["solve"]
    expected = {"indices": "10-19", "needs": ["prepare"], "tasks": 2, "cores": 2, "at_once": 2,
                "on_failure": "kill-step", "on_failure_origin": "flow.yaml:12"}
    assert {key: solve[key] for key in expected} == expected


def test_json_names_the_job(muster: Muster) -> None:
    muster.write("flow.yaml", SWEEP)
    assert json.loads(muster("plan", "flow.yaml", "--json", "--node-cores", 8).out)["name"] == "sweep"


def test_options_change_the_plan(muster: Muster) -> None:
    steps = muster.plan(SWEEP, "--node-cores", 16, "--indices", "solve=1-3", "--set", "mesh=1")
    assert (steps["solve"]["indices"], steps["solve"]["at_once"]) == ("1-3", 3)


def test_nothing_is_run_or_made(muster: Muster) -> None:
    muster.plan(SWEEP, "--node-cores", 8)
    assert [path.name for path in muster.folder.iterdir()] == ["flow.yaml"]


def test_a_step_that_cannot_fit_is_refused(muster: Muster) -> None:
    muster.write("flow.yaml", SWEEP)
    assert "solve" in muster("plan", "flow.yaml", "--node-cores", 3, status=125).err


def test_a_standing_instance_gives_its_settings_and_nodes(muster: Muster, instance: Instance) -> None:
    instance.start(settings="licenses: {matlab: 9}")
    muster("config", "set", "defaults.on-failure", "kill-job")
    flow = "steps: {a: {count: 9, licenses: {matlab: 1}, run: x}, b: {group: later, run: x}}"
    steps = muster.plan(flow)
    assert [steps["a"][key] for key in ("at_once", "on_failure", "on_failure_origin")] == [
        4, "kill-job", "muster config set"]
    assert (steps["b"]["at_once"], steps["b"]["nodes"]) == (0, None)
    muster("resize", "--node", 1, "--cores", 1)
    assert muster.plan(flow)["a"]["at_once"] == 3
    for options in (["--node-cores", "2"], ["--state", "other"]):
        assert "matlab" in muster("plan", "flow.yaml", *options, status=125).err


def test_wide_work_is_judged_as_the_instance_would(muster: Muster, instance: Instance) -> None:
    instance.start()
    muster.write("flow.yaml", "steps: {a: {tasks: 5, run: x}}")
    assert muster("plan", "flow.yaml", status=125).messages == muster("run", "flow.yaml", status=125).messages
    muster("config", "set", "bursts.more", "{provider: command, start: ['false'], stop: ['true']}")
    assert muster("plan", "flow.yaml").lines[1].split()[:2] == ["1", "a"]
