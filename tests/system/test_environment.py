"""What a task is given: variables, arguments and a working folder."""

from __future__ import annotations

import json

import pytest

from .harness import ROOMY, Muster


def variables(muster: Muster, name: str) -> dict[str, str]:
    """Reads a file that `env -0` wrote."""
    return dict(entry.split("=", 1) for entry in muster.read(name).split("\0") if entry)


def test_a_steps_tasks_know_who_they_are(muster: Muster) -> None:
    muster.run("""
        steps:
          solve: {indices: 13, tasks: 2, cores: 3, run: 'env -0 > "rank-$MUSTER_RANK"'}
        """, *ROOMY)
    for rank in "01":
        found = variables(muster, f"rank-{rank}")
        expected = {
            "MUSTER_STEP": "solve", "MUSTER_INDEX": "13", "MUSTER_ATTEMPT": "1", "MUSTER_NODE_ID": "0",
            "MUSTER_RANK": rank, "MUSTER_SIZE": "2", "MUSTER_LOCAL_RANK": rank, "MUSTER_LOCAL_SIZE": "2",
            "MUSTER_CORES": "3", "OMP_NUM_THREADS": "3",
        }
        assert {name: found.get(name) for name in expected} == expected
        assert found["MUSTER_JOB"].isdigit()


def test_execs_tasks_know_who_they_are(muster: Muster) -> None:
    muster.env.update(MUSTER_RANK="7", MUSTER_SIZE="9", OMPI_COMM_WORLD_RANK="7")
    muster("exec", "-n", 3, "sh", "-c", 'env -0 > "rank-$MUSTER_RANK"')
    for rank in "012":
        found = variables(muster, f"rank-{rank}")
        for name in ("MUSTER_LOCAL_RANK", "OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_LOCAL_RANK", "PMI_RANK"):
            assert found.get(name) == rank, name
        for name in ("MUSTER_SIZE", "MUSTER_LOCAL_SIZE", "OMPI_COMM_WORLD_SIZE", "PMI_SIZE"):
            assert found.get(name) == "3", name


def test_the_users_thread_count_is_kept(muster: Muster) -> None:
    muster.env["OMP_NUM_THREADS"] = "7"
    result = muster.run("""
        steps:
          a: {run: printenv OMP_NUM_THREADS}
          b: {run: printenv OMP_NUM_THREADS, env: {OMP_NUM_THREADS: 5}}
        """)
    assert sorted(result.lines) == ["a: 7", "b: 5"]


def test_musters_own_hwloc_settings_do_not_reach_tasks(muster: Muster) -> None:
    assert [line for line in muster("exec", "-n", 1, "env").lines if line.startswith("HWLOC_")] == []


def test_tasks_inherit_no_descriptors_and_no_signal_settings(muster: Muster) -> None:
    for probe in ("ls /proc/self/fd", "grep -E '^Sig(Blk|Ign)' /proc/self/status"):
        assert muster.shell(f"muster exec -n 1 {probe}").out == muster.shell(probe).out


def test_env_adds_to_the_submitters_environment(muster: Muster) -> None:
    muster.env.update(KEPT="outer", REPLACED="outer", EXTENDED="outer")
    muster.run("""
        params: {mesh: 128}
        steps:
          a:
            indices: 4
            env:
              REPLACED: inner
              EXTENDED: inner:${EXTENDED}
              DERIVED: ${REPLACED}-${mesh}-${MUSTER_INDEX}
            run: env -0 > found
        """)
    found = variables(muster, "found")
    assert [found[name] for name in ("KEPT", "REPLACED", "EXTENDED", "DERIVED")] == [
        "outer", "inner", "inner:outer", "inner-128-4"]


def test_set_overrides_a_parameter(muster: Muster) -> None:
    result = muster.run("""
        params: {mesh: 128, solver: cg, note: none}
        steps:
          a: {run: 'echo "$mesh $solver $note"'}
        """, "--set", "mesh=256", "--set", "note=a=b")
    assert result.lines == ["a: 256 cg a=b"]


def test_defaults_apply_unless_the_step_says_otherwise(muster: Muster) -> None:
    result = muster.run("""
        defaults: {count: 2, run: echo default}
        steps:
          a: {}
          b: {count: 1, run: echo own}
        """)
    assert sorted(result.lines) == ["a/0: default", "a/1: default", "b/0: own"]


def test_anchors_and_merges_work(muster: Muster) -> None:
    result = muster.run("""
        steps:
          a: &base {indices: 1, run: echo base}
          b: {indices: 2, <<: *base}
          c: {<<: *base, indices: 3}
        """)
    assert sorted(result.lines) == ["a/1: base", "b/2: base", "c/3: base"]


@pytest.mark.parametrize("value", ["007", "no", "2.10", "1e3", "0x1F", "null", "true", "09:00:00"])
def test_values_stay_as_typed(muster: Muster, value: str) -> None:
    result = muster.run(f"""
        params:
          param: {value}
        steps:
          a:
            env:
              variable: {value}
            run:
              - echo
              - {value}
              - ${{param}}
              - ${{variable}}
        """)
    assert result.lines == [f"a: {value} {value} {value}"]


@pytest.mark.parametrize("run", [["printf", "<%s>\\n", "${value}"], "printf '<%s>\\n' \"$value\""],
                         ids=["argv", "script"])
def test_a_value_is_one_word_and_never_code(muster: Muster, run: object) -> None:
    value = "two  words; $(touch ran) `touch ran` ${HOME} * 'é\""
    workflow = json.dumps({"params": {"value": "none"}, "steps": {"a": {"run": run}}})
    assert muster.run(workflow, "--set", f"value={value}").lines == [f"a: <{value}>"]
    assert not (muster.folder / "ran").exists()


def test_other_dollars_in_an_argv_are_left_alone(muster: Muster) -> None:
    result = muster.run("steps: {a: {run: [echo, '$${HOME}', '$HOME', '$', '$$', '*']}}")
    assert result.lines == ["a: ${HOME} $HOME $ $$ *"]


def test_execs_arguments_are_untouched(muster: Muster) -> None:
    arguments = ["--version", "-n", "", "a b", "${HOME}", "\udcff"]
    assert muster("exec", "-n", 1, "printf", "<%s>\\n", *arguments).lines == [f"<{it}>" for it in arguments]


def test_folders_are_relative_to_the_workflow_file(muster: Muster) -> None:
    muster.write("project/flow.yaml", """
        steps:
          plain: {run: [pwd, -P]}
          made: {run: [pwd, -P], indices: 4, workdir: 'cases/${MUSTER_INDEX}'}
          named: {run: [printenv, PWD], workdir: named}
        """)
    project = muster.folder.resolve() / "project"
    assert sorted(muster("run", "project/flow.yaml").lines) == [
        f"made/4: {project}/cases/4", f"named: {project}/named", f"plain: {project}"]


def test_a_workdir_that_cannot_be_made_fails_the_task(muster: Muster) -> None:
    muster.write("occupied", "a file")
    result = muster.run("steps: {a: {workdir: occupied/inside, run: echo ran}}", status=None)
    assert result.status != 0 and result.out == "" and result.said("occupied/inside")


def test_programs_are_found_on_the_steps_own_path(muster: Muster) -> None:
    muster.write("tools/tool", "#!/bin/sh\necho found\n", 0o755)
    result = muster.run(f"steps: {{a: {{env: {{PATH: '{muster.folder}/tools:${{PATH}}'}}, run: [tool]}}}}")
    assert result.lines == ["a: found"]
