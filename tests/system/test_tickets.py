"""What a ticket lets its holder do, and for how long."""

from __future__ import annotations

import json
import re
import socket
import struct
import textwrap
from pathlib import Path

import pytest

from ..mpis import PROJECT
from .cluster import Cluster
from .cluster_groups import ON_LOOPBACK, ONE_CORE, issue, join, name_of, nodes_by_id, start_joining
from .harness import BUILD, Muster
from .instances import Instance
from .waiting import DEADLINE_SECONDS, wait_until

PROTOCOL = (PROJECT / "runtime/link/protocol.h").read_text()
VERSION = int(re.findall(r"#define PROTOCOL_VERSION (\d+)", PROTOCOL)[0])
TYPES = {name: number for number, name in enumerate(re.findall(r"^    MESSAGE_(\w+)", PROTOCOL, re.M), 1)}


@pytest.fixture
def ticket(muster: Muster, instance: Instance) -> Path:
    instance.start(*ONE_CORE, *ON_LOOPBACK)
    return issue(muster, "cloud")


def states(muster: Muster) -> dict[str, str]:
    tickets = json.loads(muster("ticket", "--list", "--json").out)["tickets"]
    return {each["group"]: each["state"] for each in tickets}


def frame(kind: str, value: int = 0) -> bytes:
    """A number below 64 is one byte, which holds twice its value."""
    numbers = [TYPES[kind], 0, 0, 0, 0, 0, 0, value] + ([] if kind == "HELLO" else [0, 0])
    return struct.pack("!I", len(numbers)) + bytes(2 * number for number in numbers)


def answer_to(muster: Muster, ticket: Path, request: bytes) -> bytes:
    """All that the instance says before it hangs up."""
    ours, theirs = socket.socketpair()
    with ours:
        with theirs:
            relay = muster.spawn(BUILD / "musterd", "relay-by-ticket", ticket, stdin=theirs)
        ours.settimeout(DEADLINE_SECONDS)
        ours.sendall(request)
        answer = b"".join(iter(lambda: ours.recv(65536), b""))
    relay.wait()
    return answer


def test_a_ticket_can_neither_submit_nor_configure_nor_look(muster: Muster, instance: Instance,
                                                            ticket: Path) -> None:
    hello = frame("HELLO", VERSION)
    requests = [hello + frame(kind) for kind in ("SUBMIT", "SETTINGS", "TICKET", "BURST", "DRAIN", "CANCEL",
                                                 "SHUT_DOWN", "NODES", "STATUS", "LOGS")]
    for request in (*requests, frame("SUBMIT")):
        assert b"a ticket lets machines join, and nothing else" in answer_to(muster, ticket, request)
    assert instance.jobs() == [] and list(instance.agents()) == [0] and states(muster) == {"cloud": "valid"}


def test_a_ticket_is_for_one_group_and_one_key(muster: Muster, instance: Instance, ticket: Path) -> None:
    assert start_joining(muster, "--ticket", ticket, "--group", "home").wait(125).said('"cloud"', '"home"')
    fields = ticket.read_text().split("/")
    assert fields[3] not in muster("ticket", "--list").out + muster("ticket", "--list", "--json").out
    muster.write("wrong", ticket.read_text().replace(fields[3], fields[3][::-1]))
    assert start_joining(muster, "--ticket", "wrong").wait(125).said("ticket")
    join(muster, "--ticket", muster.write("edited", ticket.read_text().replace("/cloud/", "/home/")))
    assert [node["group"] for node in instance.roster()["nodes"]] == ["home", "cloud"]


def test_an_expired_ticket_keeps_its_members_and_admits_no_more(muster: Muster, instance: Instance) -> None:
    instance.start(*ONE_CORE, *ON_LOOPBACK)
    # On an overloaded machine, a ticket may expire before it is used.
    for seconds in 2, 8, 32:
        ticket = issue(muster, f"for{seconds}", "--valid", f"{seconds}s")
        member = start_joining(muster, "--ticket", ticket, "--offset", 10)
        wait_until(member.err, "the node has an answer")
        if "has joined" in member.err():
            break
    job = instance.attach(f"steps: {{a: {{group: for{seconds}, run: hold}}}}")
    muster.holds.wait_started("a.0.0")
    agents = instance.agents()
    wait_until(lambda: states(muster)[f"for{seconds}"] == "expired", "the ticket has expired")
    instance.crash()
    assert start_joining(muster, "--ticket", ticket).wait(125).said("expired", "muster ticket")
    muster.holds.release_all()
    job.wait()
    assert instance.agents() == agents


def test_revoking_drains_its_nodes_and_no_others(muster: Muster, instance: Instance, ticket: Path) -> None:
    member = join(muster, "--ticket", ticket, "--offset", 10)
    join(muster, "--ticket", issue(muster, "other"), "--offset", 20)
    job = instance.attach("steps: {a: {group: cloud, run: hold}}")
    muster.holds.wait_started("a.0.0")
    muster("ticket", "--revoke", name_of(ticket))
    instance.crash()
    assert states(muster) == {"cloud": "revoked", "other": "valid"}
    assert nodes_by_id(instance)[10]["state"] == "draining"
    assert start_joining(muster, "--ticket", ticket).wait(125).said("revoked")
    assert muster("exec", "--ticket", ticket, "--world", "w", "--world-size", 1, "-n", 1, *ONE_CORE, "true",
                  status=125).said("revoked")
    muster.holds.release_all()
    job.wait()
    member.wait()
    assert list(nodes_by_id(instance)) == [0, 20]
    assert muster("ticket", "--revoke", "absent", status=125).said("absent", "--list")


def test_a_ticket_may_be_saved_as_people_do(muster: Muster, instance: Instance, ticket: Path) -> None:
    printed = muster("ticket", "--group", "cloud")
    text = printed.out.strip()
    forms = [text.encode(), f"\r\n{text} \r\n\r\n".encode("utf-8-sig"), f"{text}\r\n".encode("utf-16"),
             textwrap.fill(text, 40, initial_indent="  ", subsequent_indent="  ").encode(),
             (printed.out + printed.err).encode(), f"# For Ann's half/share\n{text}\n".encode()]
    for index, form in enumerate(forms):
        (muster.folder / str(index)).write_bytes(form)
        join(muster, "--ticket", index, "--offset", 10, "--index", index)
    for form, words in (text[:-8], "cut short"), ("", "not a ticket"), (f"{text}\n{text}", "several tickets"):
        assert start_joining(muster, "--ticket", muster.write("bad", form)).wait(125).said("bad: ", words)


def test_an_instance_that_takes_only_munge_prints_no_ticket(muster: Muster, cluster: Cluster,
                                                            instance: Instance) -> None:
    instance.start(*ONE_CORE, *ON_LOOPBACK,
                   settings=f"{{auth: munge, munge-socket: {cluster.munge_socket()}}}")
    refusal = muster("ticket", status=125)
    assert refusal.said("auth: munge") and refusal.out == ""


def test_a_ticket_as_json_can_be_revoked_by_its_name(muster: Muster, instance: Instance) -> None:
    instance.start()
    made = json.loads(muster("ticket", "--group", "far", "--json").out)
    assert made["group"] == "far" and made["ticket"].startswith("muster-ticket-")
    muster("ticket", "--revoke", made["name"])
