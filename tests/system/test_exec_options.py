"""Command lines that were written for mpirun, Hydra and srun, and the surroundings that they run in."""

from __future__ import annotations

import json
import os
import shlex

import pytest

from .harness import BUILD, Muster, Result


@pytest.mark.parametrize("count", ["-n 5", "-n5", "--n 5", "-np 5", "--np=5", "--ntasks=5", "-ntasks 5"])
def test_spellings_of_the_task_count(muster: Muster, count: str) -> None:
    assert muster("exec", *count.split(), "printenv", "MUSTER_SIZE").lines == ["5"] * 5


def test_a_programs_arguments_are_untouched(muster: Muster) -> None:
    arguments = ["--version", "-n", "", "\udcff\udcfe", "${HOME}", "a b", "--help", "--", ":", "-x"]
    assert muster("exec", "-n", 1, "printf", r"%s\0", *arguments).out.split("\0")[:-1] == arguments


def test_a_colon_after_dashes_is_an_argument(muster: Muster) -> None:
    assert muster("exec", "-n", 1, "--", "echo", "a", ":", "b").out == "a : b\n"


def test_several_programs_share_one_world(muster: Muster) -> None:
    (muster.folder / "sub").mkdir()
    show = ["sh", "-c", 'echo "$0 $MUSTER_SIZE ${A-} ${B-} ${C-} ${D-} ${PWD##*/}"']
    result = muster("exec", "-l", "-x", "A=a", "-env", "B", "b", "-wdir", "sub", "-n", 2, *show, "one",
                    ":", "-x", "C=c", "-genv", "D=d", *show, "two")
    assert sorted(result.lines) == ["0: one 3 a b  d sub", "1: one 3 a b  d sub", "2: two 3 a  c d work"]


def test_variables_and_parameters_are_passed_as_text(muster: Muster) -> None:
    muster.env["A"] = "inherited"
    options = shlex.split("-n 1 -x A -x B=1=${A} -mca btl ^openib -genv C '' --allow-run-as-root")
    result = muster("exec", *options, "printenv", "A", "B", "OMPI_MCA_btl", "C")
    assert (result.lines, result.err) == (["inherited", "1=${A}", "^openib", ""], "")


def test_exporting_a_variable_that_is_not_set_is_pointed_out(muster: Muster) -> None:
    assert muster("exec", "-n", 1, "-x", "NOT_SET", "true").said("NOT_SET", "not set")


@pytest.mark.parametrize("option, survivors", [("-K0", {"0", "1"}), ("--kill-on-bad-exit=0", {"0", "1"}),
                                               ("-K1", {"0"}), ("-K", {"0"})])
def test_sruns_failure_option(muster: Muster, option: str, survivors: set[str]) -> None:
    job = muster.start("exec", option, "-n", 2, "sh", "-c", 'exec hold "$MUSTER_RANK"')
    muster.holds.wait_started("0", "1")
    muster.holds.release("0", 3)
    muster.holds.wait_ended(*({"0", "1"} - survivors), "0")
    muster.holds.release_all()
    assert job.wait(3).said("--kill-on-bad-exit")
    assert muster.holds.survived() == survivors


def test_the_timeout_variable_is_read(muster: Muster) -> None:
    muster.env["MPIEXEC_TIMEOUT"] = "1"
    assert muster("exec", "-n", 1, "hold", "a", status=124).said("timed out after 1s")


@pytest.mark.parametrize("option, names", [("-c", ["--ntasks", "--cpus-per-task"]),
                                           ("-N", ["npernode", "--nodes"])])
def test_exec_refuses_what_launchers_disagree_on(muster: Muster, option: str, names: list[str]) -> None:
    assert muster("exec", option, 2, "true", status=125).said(option, *names)


@pytest.mark.parametrize("name", ["muster-mpirun", "mpirun", "mpiexec"])
@pytest.mark.parametrize("option", ["-c", "-N"])
def test_under_mpiruns_name_they_have_its_meanings(muster: Muster, name: str, option: str) -> None:
    (muster.folder / name).symlink_to(BUILD / "muster-mpirun")
    assert muster.spawn(f"./{name}", option, 3, "printenv", "MUSTER_SIZE").wait().lines == ["3"] * 3


@pytest.mark.parametrize("line, advice", [
    ("--bind-to-core", "--bind-to"),
    ("--npersocket 2", "ppr:N"),
    ("--cpu-bind=cores", "--bind-to"),
    ("-outfile-pattern out", "--output-filename"),
    ("-t5", "--timeout"),
    ("--partition=gpu", "sbatch"),
    ("--mca rmaps_base_mapping_policy core", "--map-by"),
    ("--mca mca_base_env_list A=1", "-x NAME"),
    ("--mca orte_tag_output 1", "own launcher"),
    ("--lable", "--label"),
    ("--never-heard-of", "unknown option"),
])
def test_an_unsupported_option_is_refused_by_name(muster: Muster, line: str, advice: str) -> None:
    name = line.split()[0].split("=")[0].rstrip("5")
    assert muster("exec", *line.split(), "touch", "ran", status=125).said(name, advice)
    assert not (muster.folder / "ran").exists()


def dry_run(muster: Muster, options: str, status: int = 0) -> Result:
    return muster("exec", "--dry-run", "--json", "--topology", "core:2 pu:2", *options.split(), "x",
                  status=status)


def test_extra_tasks_go_to_hosts_that_may_take_them(muster: Muster) -> None:
    muster.write("hosts", "a slots=2 max_slots=2\nb slots=2 max_slots=3\n")
    assert [task["host"] for task in json.loads(dry_run(muster, "-f hosts -n 5").out)["tasks"]] == [*"aabbb"]
    assert dry_run(muster, "-f hosts -n 6", 125).said("max_slots")


def test_ppr_gives_threads_and_refuses_a_conflict(muster: Muster) -> None:
    tasks = json.loads(dry_run(muster, "--map-by ppr:2:core --bind-to hwthread").out)["tasks"]
    assert [task["cpus"] for task in tasks] == ["0", "1", "2", "3"]
    assert dry_run(muster, "-npernode 2 --map-by ppr:1:node", 125).said("ppr:1:node")


def test_a_program_in_the_working_folder_is_found_after_the_path(muster: Muster) -> None:
    muster.write("app", "echo no first line", 0o755)
    muster.write("true", "echo wrong", 0o755)
    assert muster("exec", "-n", 1, "app", ":", "true").out == "no first line\n"


@pytest.mark.parametrize("script, out", [
    ("muster exec -n 2 sh -c 'cat; echo out' <&-", "out\nout\n"),
    ("muster exec -n 2 sh -c 'echo out; echo err >&2' >&- 2>&-; echo $?", "0\n"),
    ("muster exec -n 1 cat <(echo substituted)", "substituted\n"),
    ("muster exec -n 1 sh -c 'echo seven >&7' 7>&1", "seven\n"),
    ("muster exec -n 1 echo logged > >(sleep 0.3; cat) | cat", "logged\n"),
    ("muster exec -n 1 ls /proc/self/fd", "0\n1\n2\n3\n"),
    ("ulimit -Sn 32; muster exec -q -n 40 sh -c 'ulimit -Sn' | uniq -c | xargs", "40 32\n"),
    ("umask 027; muster exec -n 1 sh -c umask", "0027\n"),
    ("muster exec -n 1 grep -E 'Sig(Blk|Ign)' /proc/self/status | grep -c '00000000$'", "2\n"),
    ("env --ignore-signal=CHLD muster exec -n 1 sh -c 'exit 3' 2>&-; echo $?", "3\n"),
    ("env -i \"$(command -v muster)\" exec -n 1 echo bare", "bare\n"),
    ("TMPDIR=/nowhere muster exec -n 1 printenv TMPDIR", "/nowhere\n"),
    ("mkdir gone; cd gone; rmdir ../gone; muster exec -n 1 echo still", "still\n"),
    ("BIG=$(printf %0100000d 1) muster exec -n 1 sh -c 'echo ${#BIG}'", "100000\n"),
    ("muster exec -n 1 muster exec -n 2 printenv MUSTER_SIZE", "2\n2\n"),
])
def test_unusual_surroundings(muster: Muster, script: str, out: str) -> None:
    assert muster.shell(script).out == out


def test_a_non_blocking_stdout_loses_nothing(muster: Muster) -> None:
    reader, output = os.pipe()
    os.set_blocking(output, False)
    job = muster.start("exec", "-n", 1, "seq", 500000, stdout=output)
    os.close(output)
    with open(reader) as lines:
        assert [int(line) for line in lines] == list(range(1, 500001))
    job.wait()


def test_running_out_of_descriptors_is_explained(muster: Muster) -> None:
    assert muster.shell("ulimit -n 40; muster exec -n 64 sleep 1000", status=126).said("ulimit -Hn")


def test_ten_launches_share_a_tmpdir(muster: Muster) -> None:
    jobs = [muster.start("exec", "-n", 2, "sh", "-c", f'hold {n}.$MUSTER_RANK; echo {n}') for n in range(10)]
    muster.holds.wait_started(*(f"{n}.{rank}" for n in range(10) for rank in range(2)))
    muster.holds.release_all()
    assert [job.wait().out for job in jobs] == [f"{n}\n{n}\n" for n in range(10)]
    assert muster.leftovers() == []
