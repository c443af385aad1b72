"""Host lists, host files and rank files."""

from __future__ import annotations

import socket

import pytest

from .harness import Muster
from .placing import column, dry_run, refusal


@pytest.mark.parametrize("line, hosts", [
    ("-H r02-[09-11]", "r02-09 r02-10 r02-11"),
    ("-hosts n[8-11]", "n8 n9 n10 n11"),
    ("-host n[1-2]g[0-1]", "n1g0 n1g1 n2g0 n2g1"),
    ("-H n1,n01,n[1,3]:2", "n1 n1 n1 n01 n3 n3"),
    ("-H n[1-3] --ntasks-per-node 4(x2),2", "n1 n1 n1 n1 n2 n2 n2 n2 n3 n3"),
    ("-H a:4,b:4 -n 3 --map-by node", "a b a"),
    ("-H a:4,b:4 -n 3 --map-by node --rank-by slot", "a a b"),
    ("-H a:4,b:4 -n 4 --map-by socket:span", "a a b b"),
    ("-H a,b -n 4", "a a b b"),
    ("-H a,b -npernode 2", "a a b b"),
    ("-H a,b -ppn 2 -n 6", "a a b b a a"),
    ("-H a,b --map-by ppr:1:socket", "a a b b"),
    ("-H a:8,b:8 --cpus-per-task 6", "a a b b"),
    ("-H a:4,b:4,c:4 --nodes 2 -n 4", "a a b b"),
    ("-H a:2 x : -H b:3 y : -n 1", "a a b b b a"),
])
def test_options_give_these_hosts(muster: Muster, line: str, hosts: str) -> None:
    assert column(dry_run(muster, line), "host") == hosts


@pytest.mark.parametrize("line, words", [
    ("-H n[3-1]", "rising"), ("-H n[1-2", "not closed"), ("-H a,,b", "empty"), ("-H n[]", "rising"),
    ("-H n[1-999]g[1-999]", "limit"), ("-H " + "[1]" * 400, "too long"), ("-H a:0", "slots"),
    ("-H a/b", "not a host's name"), ("-H a,b -npernode 1 -n 3", "too many"), ("--nodes 2", "only 1"),
    ("-H a,b -ppn 1(x3)", "3 counts"), ("-ppn 2(x", "4(x2),2"), ("x : -H b", "first one needs it"),
], ids=lambda text: text[:24])
def test_bad_lists_are_refused(muster: Muster, line: str, words: str) -> None:
    assert words in refusal(muster, line)


@pytest.mark.parametrize("text", [
    "a:2\nb:2\n", "a slots=2\nb slots = 2", "me@a:2\nme@b slots=2 max_slots=4\n", "a\nb\na\nb\n",
    "# two\n\na\tslots=2  # first\n  b:2\n", "\ufeffa:2\r\nb slots=2\r\n", "a:2\rb:2",
])
def test_every_form_of_host_file_gives_the_same_map(muster: Muster, text: str) -> None:
    (muster.folder / "hosts").write_bytes(text.encode())
    assert dry_run(muster, "-hostfile hosts") == dry_run(muster, "-H a:2,b:2")


def test_a_host_with_no_count_has_a_slot_for_each_core(muster: Muster) -> None:
    muster.write("hosts", "a\nb\n")
    assert column(dry_run(muster, "-f hosts", "core:2 pu:2"), "host") == "a a b b"
    assert column(dry_run(muster, "-f hosts -H b", "core:2 pu:2"), "host") == "b b"
    assert "not in hosts" in refusal(muster, "-f hosts -H c")


@pytest.mark.parametrize("text, words", [
    ("a\nb slots=x\n", "hosts:2:"), ("a\r\n\r\nb 4\n", "hosts:3:"), ("a:2 slots=2", "twice"),
    ("# none\n", "no entries"), ("", "no entries"), ("a\0", "not plain text"), ("a max_slots=2", "max_slots"),
])
def test_a_bad_host_file_is_named(muster: Muster, text: str, words: str) -> None:
    muster.write("hosts", text)
    assert words in refusal(muster, "-n 3 -machinefile hosts")


def test_this_machines_names_are_one_node(muster: Muster) -> None:
    name = socket.gethostname()
    result = muster("exec", "-H", f"localhost,{name},{name.split('.')[0]}", "printenv", "MUSTER_LOCAL_SIZE")
    assert result.lines == ["3"] * 3


def test_a_host_that_cannot_be_reached_is_named(muster: Muster) -> None:
    shell = muster.write("shell", '#!/bin/sh\necho "no way to $1" >&2; exit 255\n', mode=0o755)
    result = muster("exec", "--remote-shell", shell, "--listen", "127.0.0.1", "-H", "localhost,other", "true",
                    status=125)
    assert result.said("cannot start on other", "no way to other")


def test_a_plan_shows_the_nodes_of_named_hosts(muster: Muster) -> None:
    options = ("--hosts", "a:2,b", "--topology", "core:4 pu:1")
    step = muster.plan("steps: {wide: {run: 'true', tasks: 6}}", *options)["wide"]
    assert sorted((node["id"], node["host"]) for node in step["nodes"]) == [(0, "a")] * 2 + [(1, "b")] * 4
    assert "NODES" in muster("plan", "flow.yaml", *options).lines[0]


@pytest.mark.parametrize("option", ["-rf ranks", "--map-by rankfile:file=ranks"])
def test_a_rank_file_places_each_rank(muster: Muster, option: str) -> None:
    muster.write("ranks", """
        rank 1=b slot=0:0
        rank 0=a slot=13   # a logical core
        rank 2=+n0 slot=0:*
        rank 3 = +n1 slot=1,3
        rank 4=a slots=1
        rank 5=b slot=0:7;1:0-1
        """)
    tasks = dry_run(muster, f"-H a,b {option}", "package:2 core:8 pu:2")
    assert column(tasks, "host") == "a b a b a b"
    assert column(tasks, "cpus") == "26-27 0-1 0-15 2-3,6-7 2-3 14-19"


def test_a_rank_file_binds_real_tasks(muster: Muster) -> None:
    muster.write("ranks", "rank 0=+n0 slot=0\nrank 1=localhost slot=0:0\n")
    first = muster("exec", "-n", 1, "--bind-to", "core", "--cpu-list", 0, "cpus").lines
    assert muster("exec", "-rankfile", "ranks", "cpus").lines == first * 2


@pytest.mark.parametrize("text, options, words", [
    ("rank 0=a slot=0\nrank 0=a slot=1", "", "ranks:2: rank 0 is placed twice"),
    ("rank 1=a slot=0", "", "no line for rank 0"),
    ("rank 0=a slot=0", "-n 2", "does not place rank 1"),
    ("rank 0=a slot=2:0", "", "no package 2"),
    ("rank 0=a slot=1:6", "", "cores 0 to 5"),
    ("rank 0=+n1 slot=0", "-H a", "no host +n1"),
    ("rank 0=b slot=0", "-H a", "not among"),
    ("rank 0=a", "", "ranks:1:"),
    ("rank 0=a slot=0", "--map-by core", "leave out"),
])
def test_a_bad_rank_file_is_named(muster: Muster, text: str, options: str, words: str) -> None:
    muster.write("ranks", text)
    assert words in refusal(muster, f"-rf ranks {options}")
