"""How workflow and settings files are read, seen through `muster plan`."""

from __future__ import annotations

import resource
from typing import Callable

import pytest

from .harness import ROOMY, Muster, is_sanitized

ONE_STEP = "steps: {a: {run: x}}"


def refusal(muster: Muster, workflow: str, *arguments: object) -> str:
    muster.write("flow.yaml", workflow)
    return muster("plan", "flow.yaml", *arguments, status=125).err


@pytest.mark.parametrize("value", ["007", "no", "2.10", "09:00:00", "11:00:00", "null"])
def test_values_stay_as_typed(muster: Muster, value: str) -> None:
    """The refusal of a shared output file shows the value that tasks would get."""
    assert f"would both write /{value}\n" in refusal(muster, f"""
        steps:
          a:
            run: x
            stdout: /${{v}}
            matrix:
              v:
                - {value}
                - "{value}"
        """)


@pytest.mark.parametrize("time", ["09:00:00", "11:00:00"])
def test_an_unquoted_clock_time_is_a_time(muster: Muster, time: str) -> None:
    assert "a" in muster.plan(f"steps:\n  a:\n    run: x\n    timeout: {time}\n")


def test_a_step_defined_twice_is_refused_with_both_lines(muster: Muster) -> None:
    assert "on lines 2 and 4" in refusal(muster, "steps:\n  a: {run: x}\n  b: {run: x}\n  a: {run: y}\n")


@pytest.mark.parametrize("keys", ["<<: *wide, tasks: 2", "tasks: 2, <<: *wide"])
def test_an_explicit_key_beats_a_merged_one(muster: Muster, keys: str) -> None:
    step = muster.plan(f"x-wide: &wide {{run: x, tasks: 4, cores: 3}}\nsteps: {{a: {{{keys}}}}}", *ROOMY)["a"]
    assert (step["tasks"], step["cores"]) == (2, 3)


def test_later_settings_files_win(muster: Muster) -> None:
    def origin(*arguments: object) -> str:
        return muster.plan(ONE_STEP, *arguments)["a"]["on_failure_origin"]

    for name in "../.config/muster/config.yaml", "xdg/muster/config.yaml", "own.yaml":
        muster.write(name, "defaults:\n  on-failure: kill-job\n")
    assert origin() == f"{muster.env['HOME']}/.config/muster/config.yaml:2"
    muster.env["XDG_CONFIG_HOME"] = str(muster.folder / "xdg")
    assert origin() == f"{muster.folder}/xdg/muster/config.yaml:2"
    assert origin("--config", "own.yaml") == "own.yaml:2"
    assert origin("--config", "own.yaml", "--on-failure", "ignore") == "--on-failure"


def test_a_list_is_found_beside_the_workflow(muster: Muster) -> None:
    muster.write("project/flow.yaml", "steps: {a: {run: x, each-row: samples.csv}}")
    muster.write("project/samples.csv", "id,reads\na\n")
    assert "project/samples.csv:2: " in muster("plan", "project/flow.yaml", status=125).err


LIMITS: dict[str, tuple[Callable[[], str], str]] = {
    "file": (lambda: "#" * (33 << 20), "32M"),
    "nesting": (lambda: "[" * 1_000_000, "64"),
    "values": (lambda: "-\n" * 2_000_000, "2000000"),
    "aliases": (lambda: "x-a: &a0 [x]\n" + "".join(f"x-{i}: &a{i + 1} [*a{i}, *a{i}]\n" for i in range(70)),
                "256M"),
    "matrix": (lambda: "steps: {a: {run: x, matrix: {%s}}}" % ", ".join(f"v{i}: [a, b]" for i in range(70)),
               "10^12"),
    "list": (lambda: "steps: {a: {run: x, each-line: huge}}", "256M"),
}


@pytest.mark.parametrize("name", LIMITS)
def test_a_limit_refuses_quickly_in_little_memory(muster: Muster, name: str) -> None:
    workflow, limit = LIMITS[name]
    muster.write("flow.yaml", workflow())
    with (muster.folder / "huge").open("wb") as sparse:
        sparse.truncate(4 << 30)
    before = resource.getrusage(resource.RUSAGE_CHILDREN).ru_utime
    confine = "" if is_sanitized() else "ulimit -v 400000; "
    result = muster.shell(confine + "muster plan flow.yaml", status=125)
    assert f"limit of {limit}" in result.err
    # Processor time, which a busy machine does not stretch.
    assert is_sanitized() or resource.getrusage(resource.RUSAGE_CHILDREN).ru_utime - before < 1
