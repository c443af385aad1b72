"""Large jobs stay cheap to plan and to read."""

from __future__ import annotations

import json

from .harness import Muster
from .jobs import attempts_of, job_of, steps_of


def test_logs_and_usage_of_scattered_indices_are_just_those(muster: Muster) -> None:
    muster.write("flow.yaml", """
        steps:
          a: {indices: "0-11,20,1000000-1000002", run: [echo, "${MUSTER_INDEX}"]}
          b: {indices: 5-11, run: [echo, other]}
        """)
    muster("run", "flow.yaml")
    wanted = (0, 1, 3, 9, 20, 1000001)
    target = "1/a/0-1,3,9,15,20,500,1000001,2000000"
    assert muster("logs", target).lines == [f"a/{n}: {n}" for n in wanted]
    assert tuple(attempt["index"] for attempt in attempts_of(muster, target)) == wanted
    assert muster("logs", "--follow", "1/a/9").out == "9\n"


def test_an_index_waits_for_every_one_of_many_each_needs(muster: Muster) -> None:
    steps = {f"s{n}": {"count": 13, "run": f"test $MUSTER_INDEX != {n}"} for n in range(12)}
    last = {"needs": dict.fromkeys(steps, "each"), "run": "true"}
    muster.write("flow.yaml", json.dumps({"steps": {**steps, "last": last}}))
    muster("run", "flow.yaml", status=1)
    assert steps_of(muster)["last"] == {"done": "12", "skipped": "0-11"}


def test_json_that_is_printed_in_pieces_escapes_text(muster: Muster) -> None:
    name = 'a "b" \\ \u00e9'
    muster.write("flow.yaml", json.dumps({"name": name, "steps": {"a": {"run": "true"}}}))
    assert json.loads(muster("status", "--json").out) == {"jobs": []}
    assert json.loads(muster("plan", "flow.yaml", "--json").out)["name"] == name
    muster("run", "flow.yaml")
    assert job_of(muster)["name"] == name


def test_a_gap_is_filled_from_behind_thousands_of_wider_steps(muster: Muster) -> None:
    steps = {f"w{n}": {"cores": 2, "run": "hold"} for n in range(2000)}
    steps["narrow"] = {"run": "hold"}
    job = muster.start_workflow(json.dumps({"steps": steps}), "--node-cores", 3)
    muster.holds.wait_started("w0.0.0", "narrow.0.0")
    muster("cancel", 1)
    job.wait(130)
