"""Help, the version, and mistakes on the command line."""

from __future__ import annotations

import re

import pytest

from .harness import Muster

WORKFLOW_OPTIONS = ["--set", "--indices", "--on-failure", "--node-cores"]


def test_version(muster: Muster) -> None:
    assert re.match(r"muster \d+\.\d+\.\d+\n", muster("--version").out)


@pytest.mark.parametrize("command, words", [
    ([], ["exec", "run", "plan"]),
    (["exec"], ["-n", "--on-failure", "--grace", "--timeout", "--node-cores"]),
    (["run"], WORKFLOW_OPTIONS),
    (["plan"], [*WORKFLOW_OPTIONS, "--json"]),
])
def test_help_lists_what_there_is(muster: Muster, command: list[str], words: list[str]) -> None:
    result = muster(*command, "--help")
    assert [word for word in words if word not in result.out] == []
    assert result.err == ""


@pytest.mark.parametrize("line, word", [
    ("", "exec"),
    ("rnu flow.yaml", "run"),
    ("run", "FILE"),
    ("run flow.yaml other.yaml", "other.yaml"),
    ("run flow.yaml --sett a=1", "--set"),
    ("run flow.yaml --set", "--set"),
    ("exec", "PROGRAM"),
    ("exec -n", "-n"),
    ("exec -n 0 touch ran", "-n"),
    ("exec -n two touch ran", "two"),
    ("exec --timeout soon touch ran", "90s"),
    ("exec --on-failure kill-stp touch ran", "kill-step"),
    ("exec --no-such-option touch ran", "--no-such-option"),
])
def test_bad_usage_gives_125_and_runs_nothing(muster: Muster, line: str, word: str) -> None:
    muster.write("flow.yaml", "steps: {a: {run: touch ran}}")
    result = muster(*line.split(), status=125)
    assert word.lower() in result.err.lower() and result.out == ""
    assert not (muster.folder / "ran").exists()


def test_options_may_come_first_and_take_an_equals_sign(muster: Muster) -> None:
    muster.write("flow.yaml", "params: {a: 1}\nsteps: {s: {run: printenv a}}")
    assert muster("run", "--set=a=2", "flow.yaml").lines == ["s: 2"]
