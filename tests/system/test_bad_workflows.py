"""A bad workflow runs nothing, exits 125, and says where each error is and how to mend it."""

from __future__ import annotations

import pytest

from .harness import Muster

GOOD_START = "steps:\n  first:\n    run: touch ran\n  solve:\n"


def refusal(muster: Muster, workflow: str, *arguments: object, command: str = "run") -> str:
    muster.write("flow.yaml", workflow)
    result = muster(command, "flow.yaml", *arguments, status=125)
    assert result.out == ""
    assert not (muster.folder / "ran").exists()
    return result.err


@pytest.mark.parametrize("line, culprit, advice", [
    ("taks: 2", "taks", '"tasks"'),
    ("max_running: 2", "max_running", '"max-running"'),
    ("run: again", "run", "5"),
    ("tasks: many", "many", "number"),
    ("tasks: 0", "0", "1"),
    ("ntasks-per-node: 2", "ntasks", '"tasks-per-node"'),
    ("on-node-loss: requeue", "requeue", "retry or fail"),
    ("cores: -1", "-1", "1"),
    ("count: 1.5", "1.5", "number"),
    ("indices: 19-10", "19", "10-19"),
    ("indices: 9223372036854775808", "92", "9223372036854775807"),
    ("timeout: 90", "90", "90s"),
    ("timeout: 10:30", "10", "10m30s"),
    ("grace: soon", "soon", "90s"),
    ("on-failure: kill-stp", "kill", "kill-step"),
    ("needs: [frist]", "frist", '"first"'),
    ("env: [A]", "[", "NAME: value"),
    ("workdir: ${NOT_SET}", "$", "NOT_SET"),
])
def test_an_error_has_its_position_its_line_and_advice(muster: Muster, line: str, culprit: str,
                                                       advice: str) -> None:
    text = refusal(muster, f"{GOOD_START}    run: solver\n    {line}\n")
    assert f"flow.yaml:6:{5 + line.index(culprit)}: " in text
    assert f"6 |     {line}\n" in text
    assert advice in text.replace(f"6 |     {line}\n", "")


@pytest.mark.parametrize("rest, words", [
    ("    tasks: 2\n", ["solve", "run"]),
    ("    run: []\n", ["flow.yaml:5:"]),
    ("    run: [solver, '${MUSTER_INDX}']\n", ["flow.yaml:5:", "MUSTER_INDEX"]),
    ("    run: solver\n    count: 2\n    indices: 3\n", ["count", "indices"]),
    ("    run: solver\n    needs: [solve]\n", ["flow.yaml:6:", "solve"]),
    ("    run: solver\n    needs: [plot]\n  plot: {run: plot, needs: [solve]}\n", ["solve", "plot", "cycle"]),
    ("    run: solver\n  first:\n    run: again\n", ["flow.yaml:6:3:", "first"]),
    ("    run: solver\nparam: {a: 1}\n", ["flow.yaml:6:1:", '"params"']),
    ("    run: [solver\n", ["flow.yaml:"]),
    ("    run: solver\n    tasks: 2\n    nodes: 3\n", ["flow.yaml:7:12:", "fewer"]),
    ("\trun: solver\n", ["flow.yaml:5:1:", "tab"]),
], ids=["no-run", "empty-run", "unknown-variable", "two-index-sets", "needs-itself", "cycle", "repeated-step",
        "unknown-top-key", "unclosed-list", "fewer-tasks-than-nodes", "tab"])
def test_other_errors_are_explained(muster: Muster, rest: str, words: list[str]) -> None:
    text = refusal(muster, GOOD_START + rest)
    assert [word for word in words if word not in text] == []


@pytest.mark.parametrize("command", ["run", "plan"])
def test_all_errors_come_in_one_go(muster: Muster, command: str) -> None:
    text = refusal(muster, GOOD_START + "    run: x\n    taks: 2\n    timeout: 90\n    needs: [frist]\n",
                   command=command)
    positions = [line.split(": ")[0] for line in text.splitlines() if line.startswith("flow.yaml:")]
    assert positions == ["flow.yaml:6:5", "flow.yaml:7:14", "flow.yaml:8:13"]


@pytest.mark.parametrize("workflow", ["", "# a comment\n", "text\n", "- a list\n", "steps: {}\n", "\0\1"])
def test_a_file_with_no_steps_is_refused(muster: Muster, workflow: str) -> None:
    assert "flow.yaml" in refusal(muster, workflow)


@pytest.mark.parametrize("path", ["missing.yaml", "/"])
def test_an_unreadable_file_is_named(muster: Muster, path: str) -> None:
    assert path in muster("run", path, status=125).err


@pytest.mark.parametrize("option, value, word", [
    ("--set", "mehs=1", "mesh"),
    ("--set", "mesh", "="),
    ("--indices", "frist=1", "first"),
    ("--indices", "first=3-1", "1-3"),
    ("--indices", "1-3", "="),
    ("--on-failure", "kill-stp", "kill-step"),
    ("--on-failure", "frist=ignore", "first"),
    ("--node-cores", "0", "--node-cores"),
])
def test_a_bad_option_is_refused(muster: Muster, option: str, value: str, word: str) -> None:
    assert word in refusal(muster, "params: {mesh: 1}\nsteps: {first: {run: touch ran}}", option, value)
