"""State that an earlier release stored opens, whole. A format's text here never changes."""

from __future__ import annotations

import contextlib
import sqlite3

import pytest

from .harness import Muster
from .jobs import attempts_of, steps_of

# A run that was killed after its first index.
FORMAT_1 = """
    PRAGMA application_id = 1299542900;
    PRAGMA user_version = 1;
    PRAGMA journal_mode = WAL;
    CREATE TABLE job (name TEXT, run INTEGER, state TEXT, exit_code INTEGER, verdict TEXT,
        failed_target TEXT);
    CREATE TABLE origin (part TEXT, value TEXT);
    CREATE TABLE steps (id INTEGER PRIMARY KEY, name TEXT UNIQUE, position INTEGER, fingerprint TEXT,
        list_mark TEXT, is_indexed INTEGER, tasks INTEGER, state TEXT, waiting TEXT, running TEXT, done TEXT,
        failed TEXT, cancelled TEXT, interrupted TEXT, skipped TEXT);
    CREATE TABLE items (step INTEGER PRIMARY KEY, bytes BLOB);
    CREATE TABLE attempts (step INTEGER, idx INTEGER, attempt INTEGER, run INTEGER, state TEXT,
        exit_code INTEGER, PRIMARY KEY (step, idx, attempt)) WITHOUT ROWID;
    CREATE TABLE output (id INTEGER PRIMARY KEY, step INTEGER, idx INTEGER, attempt INTEGER, rank INTEGER,
        stream INTEGER, start INTEGER, length INTEGER);
    CREATE INDEX output_by_index ON output (step, idx);
    INSERT INTO job VALUES ('flow', 1, 'running', 0, '', NULL);
    INSERT INTO origin VALUES ('env', 'PATH=/usr/bin:/bin'), ('param', 'word=new');
    INSERT INTO steps VALUES (1, 'a', 0, '722f58ab2ead3e16', '0:10deaaa0c31cd19d', 1, 1, 'waiting', '0-1',
        NULL, NULL, NULL, NULL, NULL, NULL);
    INSERT INTO items VALUES (1, X'780A790A');
    INSERT INTO attempts VALUES (1, 0, 1, 1, 'done', 0), (1, 1, 1, 1, 'running', 0);
    INSERT INTO output VALUES (1, 1, 0, 1, 0, 1, 0, 6);
"""

# Its marks are of the killed run, and must not hold back the next run's output.
FORMAT_2 = FORMAT_1 + """
    PRAGMA user_version = 2;
    CREATE TABLE marks (sender INTEGER PRIMARY KEY, number INTEGER);
    INSERT INTO marks VALUES (0, 1000), (1, 1000);
    ALTER TABLE attempts ADD COLUMN figures BLOB;
    ALTER TABLE attempts ADD COLUMN started INTEGER;
    ALTER TABLE attempts ADD COLUMN ended INTEGER;
    ALTER TABLE attempts ADD COLUMN node INTEGER;
    ALTER TABLE attempts ADD COLUMN other_nodes TEXT;
    ALTER TABLE steps ADD COLUMN needs TEXT;
    CREATE INDEX steps_by_position ON steps (position);
    CREATE TABLE runs (run INTEGER PRIMARY KEY, started INTEGER, ended INTEGER);
    CREATE TABLE nodes (id INTEGER, run INTEGER, incarnation INTEGER, host TEXT, node_group TEXT,
        cores INTEGER, joined INTEGER, departed INTEGER, was_lost INTEGER,
        PRIMARY KEY (id, run, incarnation)) WITHOUT ROWID;
    UPDATE attempts SET figures = X'086578697402048020804000A01F80897A80108010000204020401' WHERE idx = 0;
    UPDATE attempts SET started = 1700000000000 + 2000 * idx, ended = (idx = 0) * 1700000002000, node = 0;
    INSERT INTO runs VALUES (1, 1700000000000, 1700000003000);
    INSERT INTO nodes VALUES (0, 1, 1, 'n0', 'home', 2, 1700000000000, 0, 0);
"""


FIGURES_1 = {"state": "done", "cause": None, "gatherers": [], "cores": None}
FIGURES_2 = {"state": "done", "cause": "exit", "gatherers": ["proc"], "tasks": 1, "cores": 2,
             "memory_bytes": 2048, "memory_limit_bytes": 4096, "wall_seconds": 2, "cpu_seconds": 1,
             "peak_memory_bytes": 1024, "peak_task_bytes": 1024, "read_bytes": 1, "written_bytes": 2,
             "cpu_efficiency": 0.25, "memory_efficiency": 0.5}


@pytest.mark.parametrize("script, figures", [(FORMAT_1, FIGURES_1), (FORMAT_2, FIGURES_2)], ids=["1", "2"])
def test_format(muster: Muster, script: str, figures: dict[str, object]) -> None:
    workflow = muster.write("flow.yaml", """
        params: {word: new}
        steps:
          a: {each-line: list, run: printenv MUSTER_ITEM word}
        """).resolve()
    muster.write("list", "x\ny\n")
    muster.write(".muster/jobs/1/output", "x\nnew\n")
    key = muster.write(".muster/jobs/1/key", f"{len(str(workflow))}:{workflow}\n\n8:word=new\n\n\n")
    store = key.with_name("store.db")
    with contextlib.closing(sqlite3.connect(store)) as database:
        database.executescript(script)
        with database:
            database.execute("INSERT INTO origin VALUES ('file', ?)", [str(workflow)])
    before = store.read_bytes()
    assert steps_of(muster) == {"a": {"done": "0", "interrupted": "1"}}
    assert muster("logs", "1/a/0").out == "x\nnew\n"
    done, cut_short = attempts_of(muster)
    assert figures.items() <= done.items()
    assert (cut_short["state"], cut_short["cause"], cut_short["gatherers"]) == ("interrupted", "killed", [])
    page = muster("report", 1, "-o", "-").out
    assert "1 interrupted, 1 done" in page
    assert ("Left out: 2 attempts with no stored time" in page) == (script is FORMAT_1)
    assert ("a/0, attempt 1, 2s: done" in page) == (script is FORMAT_2)
    assert store.read_bytes() == before
    assert not any(log.stat().st_size for log in store.parent.glob("store.db-*"))
    assert muster("run", "--continue", "flow.yaml").lines == ["a/1: y", "a/1: new"]
    assert muster("logs", "1/a/0").out == "x\nnew\n"
    assert muster("logs", "1/a/1", "--attempt", 2).out == "y\nnew\n"
    assert "a/1, attempt 2, " in muster("report", 1, "-o", "-").out
    *old, new = attempts_of(muster)
    assert old == [done, cut_short] and (new["index"], new["attempt"], new["cause"]) == (1, 2, "exit")
    with contextlib.closing(sqlite3.connect(store)) as database:
        assert database.execute("PRAGMA user_version").fetchone() == (2,)
