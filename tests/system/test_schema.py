"""The JSON Schema for editors agrees with Muster about good and bad workflows."""

from __future__ import annotations

import json
from pathlib import Path

import jsonschema
import pytest
import yaml

from ..mpis import PROJECT
from .harness import ROOMY, Muster

SCHEMA = json.loads((PROJECT / "workflows/workflow.schema.json").read_text())

MOST_KEYS = """
x-base: &base {grace: 0, nodes: 1, tasks-per-node: 1, group: home, span-groups: false, on-node-loss: retry}
params: {mesh: 128}
defaults: {timeout: 1h30m, shell: [sh, -e], env: {A: 1}}
steps:
  db: {service: true, run: x, ready: [y], ready-timeout: 1-00:00:00}
  a: {<<: *base, batch: x, matrix: {m: [1, b]}, start: 1, needs: db, memory: 1.5 MiB, stdout: "${m}"}
  b: {run: x, needs: {a: each}, retries: 2, retry-delay: 5s, max-failures: 2.5%, exit-codes: {3: success}}
  c: {run: x, each-row: [{p: 1}], needs: [a, b], on-failure: ignore, max-running: 1, bind-to: none}
  d: {run: x, indices: [1, 4-8:2], tasks: 2, cores: 2, gpus: 0, workdir: out}
"""


def errors(text: str) -> list[str]:
    return [error.message for error in jsonschema.Draft7Validator(SCHEMA).iter_errors(yaml.safe_load(text))]


def test_the_schema_is_a_schema() -> None:
    jsonschema.Draft7Validator.check_schema(SCHEMA)


@pytest.mark.parametrize("path", [path for path in sorted((PROJECT / "examples").rglob("*.yaml"))
                                  if "steps:" in path.read_text()], ids=lambda path: path.name)
def test_each_example_is_valid(path: Path) -> None:
    assert errors(path.read_text()) == []


def test_both_accept_a_workflow_with_most_keys(muster: Muster) -> None:
    assert errors(MOST_KEYS) == []
    assert len(muster.plan(MOST_KEYS, *ROOMY)) == 5


@pytest.mark.parametrize("keys", [
    "retrys: 2", "tasks: 0", "tasks: many", "timeout: 90", "memory: 512", "memory: [1G, 2]", "nodes: 0",
    "on-failure: stop", "needs: {a: done}", "matrix: {m: []}", "matrix: {a-b: [1]}",
    "each-row: [a.csv]", "exit-codes: {3: fine}", "max-failures: 0.1", "env: [A]", "workdir: ~/out",
    "indices: all", "service: maybe", "group: [a, b]", "group: ''", "tasks-per-node: 0", "span-groups: maybe",
    "on-node-loss: requeue",
])
def test_both_refuse_a_bad_step(muster: Muster, keys: str) -> None:
    workflow = f"steps: {{a: {{run: x}}, b: {{run: x, {keys}}}}}"
    assert errors(workflow) != []
    muster.write("flow.yaml", workflow)
    muster("plan", "flow.yaml", status=125)
