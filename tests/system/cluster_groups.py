"""Nodes that join an instance later, and views of them."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from .harness import Muster, Running
from .instances import Instance
from .waiting import wait_until

ONE_CORE = ("--node-cores", "1")
ON_LOOPBACK = ("--listen", "127.0.0.1")


def issue(muster: Muster, group: str, *options: object) -> Path:
    """Returns the file of a new ticket."""
    return muster.write(f"{group}.ticket", muster("ticket", "--group", group, *options).out, 0o600)


def name_of(ticket: Path) -> str:
    return ticket.read_text().split("/")[1]


def start_joining(muster: Muster, *options: object) -> Running:
    return muster.start("join", *ONE_CORE, *options)


def join(muster: Muster, *options: object) -> Running:
    """Returns once one of its nodes is in."""
    member = start_joining(muster, *options)
    wait_until(lambda: member.err() or member.process.poll() is not None, f"{member.argv} has an answer")
    assert "has joined" in member.err(), member.err()
    return member


def nodes_by_id(instance: Instance) -> dict[int, dict[str, Any]]:
    return {node["id"]: node for node in instance.roster()["nodes"]}


def wait_for_ids(instance: Instance, *ids: int) -> None:
    wait_until(lambda: set(instance.agents()) == set(ids), f"the nodes that are up are {ids}")


def wait_for_subtree(instance: Instance, group: str) -> None:
    def is_behind_one() -> bool:
        parents = {node["id"]: node["parent"] for node in nodes_by_id(instance).values()
                   if node["group"] == group}
        return [parent for parent in parents.values() if parent not in parents] == [None]

    wait_until(is_behind_one, f"all of {group} is behind one of its members")
