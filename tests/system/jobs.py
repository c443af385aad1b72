"""What `muster status --json` and `muster usage --json` say."""

from __future__ import annotations

import json
from typing import Any

from .harness import Muster
from .waiting import wait_until


def job_of(muster: Muster, target: object = "last") -> dict[str, Any]:
    (job,) = json.loads(muster("status", target, "--json").out)["jobs"]
    return job


def steps_of(muster: Muster, target: object = "last") -> dict[str, dict[str, str]]:
    """Each step's indices, by state."""
    return {step["name"]: step["indices"] for step in job_of(muster, target)["steps"]}


def states_of(muster: Muster) -> dict[str, str]:
    return {step["name"]: step["state"] for step in job_of(muster)["steps"]}


def why(muster: Muster, step: str) -> str:
    return job_of(muster, f"last/{step}")["steps"][0].get("why", "")


def wait_for_indices(muster: Muster, step: str, **states: str) -> None:
    wait_until(lambda: steps_of(muster)[step] == states, f"{step} has {states}")


def usage_of(muster: Muster, target: object = "last") -> dict[str, Any]:
    return json.loads(muster("usage", target, "--json").out)


def attempts_of(muster: Muster, target: object = "last") -> list[dict[str, Any]]:
    return usage_of(muster, target)["attempts"]


def members(compact: str) -> set[int]:
    """For a set with no strides."""
    ranges = (part.split("-") for part in compact.split(",") if part)
    return {index for ends in ranges for index in range(int(ends[0]), int(ends[-1]) + 1)}
