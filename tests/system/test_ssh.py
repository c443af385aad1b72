"""Real hosts, reached by ssh: from --hosts, a host file, PBS or LSF."""

from __future__ import annotations

import os
from pathlib import Path

import pytest

from .. import mpis
from .cluster import DECOY_ADDRESS, Cluster
from .cluster_work import (HOSTS, WORLD_OF_SIX, check_mixed_workflow, compile_mpi_hosts, nodes_of, two_cores,
                           wait_for_branch, write_mixed_workflow)
from .harness import BUILD, Muster

pytestmark = pytest.mark.usefixtures("cluster")

PLACE = ("sh", "-c", 'echo "$MUSTER_RANK $(hostname) $MUSTER_NODE_ID $MUSTER_LOCAL_RANK/$MUSTER_LOCAL_SIZE"')
UNEVEN = ["0 n1 0 0/2", "1 n1 0 1/2", "2 n2 1 0/2", "3 n2 1 1/2", "4 n3 2 0/3", "5 n3 2 1/3", "6 n3 2 2/3"]

HOSTILE = "a b\t'c' \"d\" $(touch ran) `touch ran` ; touch ran \\ * ! %h\n\x01\udcff"


def test_a_world_of_six_is_right(muster: Muster, mpi: mpis.Mpi, programs: Path) -> None:
    result = muster("exec", "--hosts", "n1:2,n2:2,n3:2", compile_mpi_hosts(mpi, programs))
    assert sorted(result.lines) == WORLD_OF_SIX


def test_a_workflow_mixes_wide_and_small_steps(muster: Muster, programs: Path) -> None:
    write_mixed_workflow(muster, programs)
    muster("run", "flow.yaml", *HOSTS)
    check_mixed_workflow(muster)


def test_hosts_may_have_different_numbers_of_slots(muster: Muster) -> None:
    muster.write("hosts", "n1 slots=2\nroot@n2:2\nn3\nn3\nn3\n")
    assert sorted(muster("exec", "--hostfile", "hosts", *PLACE).lines) == UNEVEN


def test_hosts_may_have_different_cpus(muster: Muster, cluster: Cluster) -> None:
    first, second = two_cores()
    cluster.confine(cluster["n1"], {second})
    cluster.confine(cluster["n2"], {first, second})
    muster.write("hosts", "n1\nn2\n")
    result = muster("exec", "--hostfile", "hosts", "sh", "-c", 'echo "$(hostname) $(cpus)"')
    assert sorted(result.lines) == sorted([f"n1 {second}", f"n2 {first}", f"n2 {second}"])
    muster.run("steps: {a: {cores: 2, run: hostname > where}}", "--hostfile", "hosts")
    assert muster.read("where") == "n2\n"


def test_names_that_differ_only_in_their_domain_are_two_nodes(muster: Muster, cluster: Cluster) -> None:
    cluster.rename(cluster["n1"], "w.a.test")
    cluster.rename(cluster["n2"], "w.b.test")
    expected = ["0 w.a.test 0 0/1", "1 w.b.test 1 0/1"]
    assert sorted(muster("exec", "--hosts", "w.a.test,w.b.test", "-n", 2, *PLACE).lines) == expected
    with cluster["n1"].entered():
        assert sorted(muster("exec", "--hosts", "w.a.test,w.b.test", "-n", 2, *PLACE).lines) == expected


@pytest.mark.parametrize("own_name", ["n1", "n1.cluster.test"])
def test_this_machines_names_are_one_node(muster: Muster, cluster: Cluster, own_name: str) -> None:
    cluster.rename(cluster["n1"], own_name)
    with cluster["n1"].entered():
        result = muster("exec", "--hosts", "n1,n1.cluster.test,localhost", "--remote-shell", "false", *PLACE)
    assert sorted(result.lines) == [f"{rank} {own_name} 0 {rank}/3" for rank in range(3)]


def test_this_machine_may_be_one_of_several(muster: Muster) -> None:
    # The head runs no sshd.
    assert sorted(muster("exec", "--hosts", "n1:1,head:1", *PLACE).lines) == ["0 n1 0 0/1", "1 head 1 0/1"]


@pytest.mark.parametrize("holders", [["head"], ["head", "n1", "n2", "n3"]], ids=["dead", "shared"])
def test_a_useless_first_address_is_passed_over(muster: Muster, cluster: Cluster, holders: list[str]) -> None:
    cluster.add_decoy(*(cluster[name] for name in holders))
    muster.write("tree.yaml", "fan-out: 2")
    job = muster.start_workflow("""
        steps:
          a: {nodes: 3, tasks: 3, run: 'echo $MUSTER_LEADER_ADDRESS; hold', stdout: leaders}
        """, *HOSTS, "--config", "tree.yaml")
    muster.holds.wait_started("a.0.0", "a.0.1", "a.0.2")
    wait_for_branch(muster)
    muster.holds.release_all()
    job.wait()
    assert muster.read("leaders").split() == [cluster["n1"].address] * 3


def test_the_addresses_that_were_tried_are_listed(muster: Muster, cluster: Cluster) -> None:
    cluster.add_decoy(*cluster.machines)
    result = muster("exec", "--hosts", "n1", "--listen", DECOY_ADDRESS, "true", status=125)
    assert result.said("n1", DECOY_ADDRESS, "refused")


def test_a_program_that_one_host_lacks_gives_one_message(muster: Muster, cluster: Cluster) -> None:
    program = muster.write("bin/app", "#!/bin/sh\nexec hold $MUSTER_RANK\n", 0o755)
    cluster.cover(cluster["n2"], program.parent)
    result = muster("exec", "--hosts", "n1:2,n2:2,n3:3", program, status=127)
    (message,) = (line for line in result.messages if str(program) in line)
    assert "n2" in message and muster.holds.survived() == set()


def test_a_folder_that_one_host_lacks_is_named(muster: Muster, cluster: Cluster) -> None:
    folder = muster.write("only/here/file", "").parent
    cluster.cover(cluster["n2"], folder.parent)
    result = muster("exec", "--hosts", "n1,n2", "-n", 2, "-wdir", folder, "true", status=None)
    assert result.status != 0 and result.said("n2", str(folder))


def test_environment_arguments_and_folder_travel_as_data(muster: Muster) -> None:
    muster.folder /= HOSTILE
    muster.folder.mkdir()
    variables = {"VALUE": HOSTILE, "EMPTY": "", "LARGE": "x" * 100_000, "odd name%%": "() { touch ran; }"}
    muster.env.update(variables)
    there = ("exec", "--hosts", "n2", "-n", 1)
    assert set(muster(*there, "env", "-0").out.split("\0")) >= {f"{k}={v}" for k, v in variables.items()}
    assert muster(*there, "printf", "[%s]", HOSTILE, "", "-n").out == f"[{HOSTILE}][][-n]"
    assert muster(*there, "pwd").out == f"{muster.folder}\n"
    assert os.listdir(muster.folder) == []


def test_muster_may_be_installed_under_an_awkward_path(muster: Muster, cluster: Cluster) -> None:
    folder = muster.folder / "it's $HOME; here"
    folder.mkdir()
    for machine in cluster.machines:
        cluster.cover(machine, folder, BUILD)
    assert muster.spawn(folder / "muster", "exec", "--hosts", "n1", "-n", 1, "hostname").wait().out == "n1\n"


def test_each_hosts_ssh_error_is_shown(muster: Muster) -> None:
    result = muster("exec", "--hosts", "n1,nowhere,stranger@n3", "-n", 3, "hold", "ran", status=125)
    assert result.said("nowhere", "Could not resolve") and result.said("n3", "Permission denied")
    assert muster.holds.started() == set()


def test_a_host_without_muster_is_named(muster: Muster, cluster: Cluster) -> None:
    cluster.cover(cluster["n2"], BUILD)
    assert muster.run("steps: {a: {run: hold}}", *HOSTS, status=125).said("n2", "musterd", "not found")


def test_a_remote_shell_replaces_ssh_and_all_run_at_once(muster: Muster) -> None:
    shell = muster.write("shell", """
        #!/bin/sh
        for word; do case $word in n[123]) hold "$word" </dev/null; esac; done
        exec ssh "$@"
        """, 0o755)
    job = muster.start("exec", *HOSTS, "--remote-shell", shell, "-ppn", 1, "hostname")
    muster.holds.wait_started("n1", "n2", "n3")
    muster.holds.release_all()
    assert sorted(job.wait().lines) == ["n1", "n2", "n3"]


def test_agents_use_munge_when_the_settings_ask(muster: Muster, cluster: Cluster) -> None:
    munge = cluster.munge_socket()
    muster.write("munge.yaml", f"{{auth: munge, munge-socket: {munge}}}")
    launch = ("exec", "--hosts", "n1", "--config", "munge.yaml", "-n", 1, "hostname")
    assert muster(*launch).out == "n1\n"
    cluster.cover(cluster["n1"], munge, muster.write("not-a-socket", ""))
    assert muster(*launch, status=125).said("n1", "MUNGE")


@pytest.mark.parametrize("variables", [
    {"PBS_JOBID": "7.head", "PBS_ENVIRONMENT": "PBS_BATCH", "PBS_NODEFILE": "slots"},
    {"LSB_JOBID": "7", "LSB_MCPU_HOSTS": "n1 2 n2 2 n3 3 "},
    {"LSB_JOBID": "7", "LSB_DJOB_HOSTFILE": "slots"},
], ids=["pbs", "lsf-list", "lsf-file"])
def test_a_schedulers_host_list_is_used(muster: Muster, cluster: Cluster, variables: dict[str, str]) -> None:
    muster.write("slots", "n1\nn1\nn2\nn2\nn3\nn3\nn3\n")
    muster.env.update(variables)
    with cluster["n1"].entered():
        assert sorted(muster("exec", *PLACE).lines) == UNEVEN
        job = muster.start_workflow("steps: {a: {nodes: 3, tasks: 3, run: hold}}")
        muster.holds.wait_started("a.0.0", "a.0.1", "a.0.2")
        assert {host: node["id"] for host, node in nodes_of(muster).items()} == {"n1": 0, "n2": 1, "n3": 2}
        muster.holds.release_all()
        job.wait()
