"""The page that `muster report` writes."""

from __future__ import annotations

import contextlib
import html
import os
import re
import signal
import sqlite3
import tempfile
from html.parser import HTMLParser
from pathlib import Path

import pytest

from .harness import ROOMY, Muster, require_program
from .instances import Instance, kill_together
from .jobs import job_of, wait_for_indices
from .waiting import wait_until

LIMIT = 2_000_000
HOSTILE = "\"'></title></pre></svg><script>document.title='ran'</script><img src=x onerror=ran()>&lt;"


class Page(HTMLParser):
    def __init__(self, source: str) -> None:
        super().__init__()
        self.source = source
        self.tags: set[str] = set()
        self.attributes: set[str] = set()
        self.texts: list[str] = []
        self.feed(source)

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self.tags.add(tag)
        self.attributes.update(name for name, _ in attrs)

    def handle_data(self, data: str) -> None:
        self.texts.append(data)

    def is_inert(self) -> bool:
        return not (self.tags & {"script", "img", "link", "iframe", "a"}
                    or any(name in ("src", "href") or name.startswith("on") for name in self.attributes))

    def section(self, name: str) -> str:
        return self.source.partition(f"<section id={name}")[2].partition("</section>")[0]

    def bars(self) -> list[tuple[str, int, str]]:
        """The index, number and outcome of each that the timeline has."""
        found = re.findall(r"<title>(\S+), attempt (\d+), \S+: (.*?)</title>", self.section("timeline"))
        return sorted((index, int(number), outcome) for index, number, outcome in found)

    def rows(self, section: str) -> list[list[str]]:
        lines = self.section(section).partition("</table>")[0].split("<tr>")[2:]
        return [[re.sub("<.*?>", "", cell).strip() for cell in re.split("<td.*?>", line)[1:]]
                for line in lines]

    def outputs(self) -> list[str]:
        return [html.unescape(text) for text in re.findall("<pre>\n?(.*?)</pre>", self.source, re.S)]


def report(muster: Muster) -> Page:
    assert muster("report", "last", "-o", "page.html").out == ""
    assert (muster.folder / "page.html").stat().st_size < LIMIT
    page = Page(muster.read("page.html"))
    assert page.is_inert()
    return page


def change_store(folder: Path, script: str, **values: object) -> None:
    with contextlib.closing(sqlite3.connect(folder / ".muster/jobs/1/store.db")) as database, database:
        for statement in script.split(";"):
            database.execute(statement, values)


def test_it_shows_steps_attempts_use_and_failures(muster: Muster) -> None:
    muster.env["API_TOKEN"] = "secret-in-the-environment"
    muster.run("""
        params: {password: secret-in-a-parameter}
        steps:
          plot: {needs: {solve: each}, run: "true"}
          solve:
            needs: [mesh]
            matrix: {size: [small, odd, large]}
            memory: 64M
            retries: 1
            run: |
              seq 5000
              printf '10%%\\r\\033[31m%s, try %s\\033[0m\\n' "$size" "$MUSTER_ATTEMPT"
              case $size$MUSTER_ATTEMPT in odd1) kill -SEGV $$ ;; large*) exit 3 ;; esac
          mesh: {run: "true"}
        """, *ROOMY, status=3)
    page = report(muster)
    columns = re.findall(r'translate\((\d+) \d+\)"><title>(.*?)<', page.section("steps"))
    assert [title for _, title in sorted(columns, key=lambda box: int(box[0]))] == [
        "mesh: done", "solve: 1 failed, 2 done", "plot: 2 done, 1 skipped"]
    assert re.findall(r'class="edge (\w+)', page.source) == ["success", "each"]
    assert [bar for bar in page.bars() if bar[0].startswith("solve")] == [
        ("solve/0", 1, "done"), ("solve/1", 1, "was killed by SIGSEGV"), ("solve/1", 2, "done"),
        ("solve/2", 1, "exited with status 3"), ("solve/2", 2, "exited with status 3")]
    assert [(row[0], row[1], row[6]) for row in page.rows("use")] == [
        ("plot", "2", "–"), ("solve", "5", "64M"), ("mesh", "1", "–")]
    assert page.rows("failures") == [["solve", "exited with status 3", "failed", "1", "2"],
                                     ["solve", "was killed by SIGSEGV", "tried again", "1", "1"],
                                     ["solve", "exited with status 3", "tried again", "1", "2"]]
    assert [text.splitlines()[-2:] for text in page.outputs()] == [
        ["5000", "large, try 2"], ["5000", "odd, try 1"], ["5000", "large, try 1"]]
    assert page.outputs()[0].splitlines()[:2] == ["…", "4987"]
    assert "size=large" in page.texts and "muster logs 1/solve/2 --attempt 2" in page.texts
    assert "secret" not in page.source


def test_nodes_join_leave_and_are_lost_across_a_crash(muster: Muster, instance: Instance) -> None:
    instance.start("--local-nodes", 2, "--node-cores", 1, "--listen", "127.0.0.1")
    job = instance.submit("""
        steps:
          wide: {nodes: 2, tasks: 2, run: hold}
          far: {count: 2, group: cloud, run: hold}
        """)
    muster.holds.wait_started("wide.0.0", "wide.0.1")
    ticket = muster.write("ticket", muster("ticket", "--group", "cloud").out, 0o600)
    joins = [muster.start("join", "--ticket", ticket, "--offset", 10, "--node-cores", 1)]
    muster.holds.wait_started("far.0.0")
    joins.append(muster.start("join", "--ticket", ticket, "--offset", 11, "--node-cores", 1))
    muster.holds.wait_started("far.1.0")
    instance.crash()
    live = report(muster)
    assert live.bars() == [(index, 1, "running") for index in ("far/0", "far/1", "wide", "wide")]
    assert "as of" in live.source and "2 nodes, joining at" in live.source

    muster("drain", 10)
    muster.holds.release("far.0.0")
    joins[0].wait()
    os.kill(instance.agents()[11], signal.SIGKILL)
    joins[1].wait(None)
    instance.wait_for(job, "far", done="0", failed="1")
    muster.holds.release("wide.0.0")
    muster.holds.release("wide.0.1")
    muster("wait", job, status=1)
    muster("stop")
    page = report(muster)
    assert page.bars() == [("far/0", 1, "done"), ("far/1", 1, "lost a node"), *[("wide", 1, "done")] * 2]
    assert re.findall("class=mark .*?<title>(.*?)<", page.source) == ["joined", "left", "joined", "lost"]
    assert ticket.read_text().strip()[-20:] not in page.source


def test_a_crashed_job_and_its_resumption(muster: Muster) -> None:
    job = muster.start_workflow("""
        steps:
          a: {count: 2, run: 'test $MUSTER_INDEX$MUSTER_ATTEMPT != 11 || hold'}
        """, *ROOMY)
    muster.holds.wait_started("a.1.0")
    wait_for_indices(muster, "a", done="0", running="1")
    muster.scratch.is_checked = False
    kill_together([job.pid, *muster.named("musterd")])
    job.wait(None)
    wait_until(lambda: job_of(muster)["state"] == "interrupted", "the job has no owner")
    assert report(muster).bars() == [("a/0", 1, "done"), ("a/1", 1, "interrupted")]
    week_ms = 7 * 86400 * 1000
    change_store(muster.folder, "UPDATE runs SET started = started - :ms, ended = ended - :ms", ms=week_ms)
    muster("resume", 1)
    page = report(muster)
    assert page.bars() == [("a/0", 1, "done"), ("a/1", 1, "interrupted"), ("a/1", 2, "done")]
    assert "between the job's 2 runs is left out" in page.source
    assert "d" not in re.findall('Time<dd class="">(.*?)<', page.source)[0]


def test_a_direct_launch_and_a_job_that_waits(muster: Muster, instance: Instance) -> None:
    instance.start()
    muster("exec", "-n", 2, "--timeout", "100ms", "hold", status=124)
    page = report(muster)
    assert {outcome for *_, outcome in page.bars()} == {"timed out"} and "No output is stored." in page.texts
    instance.submit("steps: {a: {group: later, run: 'true'}}")
    page = report(muster)
    assert "No attempt has started." in page.texts and "later" in page.section("steps")


def test_lines_of_several_ranks_are_labelled(muster: Muster) -> None:
    muster.run("steps: {a: {tasks: 2, on-failure: ignore, run: 'printf r$MUSTER_RANK; false'}}", *ROOMY,
               status=1)
    assert sorted(report(muster).outputs()[0].splitlines()) == ["0: r0", "1: r1"]


def inflate(folder: Path, steps: int, attempts: int, nodes: int, name: str = "s") -> None:
    """Gives job 1's first step that many indices, a third of them failed, and puts a mesh of steps after."""
    numbers = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < {})".format
    change_store(folder, f"""
        UPDATE runs SET ended = started + 3600000;
        UPDATE steps SET failed = '0-{attempts}:3', done = NULL;
        {numbers(nodes)} INSERT INTO nodes SELECT i, 1, i, :name || i, :name || (i * 4 / ({nodes} + 1)), 8,
            started + i * 1000, iif(i % 7, 0, ended - i * 500), i % 2 FROM n, runs;
        {numbers(attempts)} INSERT INTO attempts SELECT 1, i, 1, 1, iif(i % 3, 'done', 'failed'), i % 90,
            figures, r.started + i * 3500000 / {attempts}, r.started + i * 3500000 / {attempts} + i % 20000,
            1 + i * 7919 % min({nodes}, 1 + i * 3500 / {attempts}), NULL FROM n, runs r, attempts a;
        {numbers(min(attempts, 500))} INSERT INTO output
            SELECT NULL, 1, i, 1, 0, 1, start, length FROM n, output;
        {numbers(steps)} INSERT INTO steps (name, position, is_indexed, tasks, state, done, needs)
            SELECT char(97 + i % 11) || :name || i, i, 0, 1, 'done', '0',
            ((i - 1) / 300 * 300) || ':success ' || (i * 5 / 7 / 300 * 299) || ':each' FROM n;
        INSERT INTO attempts SELECT s.id, 0, 1, 1, 'done', 0, figures, started, ended, 1, NULL
            FROM steps s, attempts a WHERE s.id > 1 AND a.step = 1 AND a.idx = 0
        """, name=name)


@pytest.mark.parametrize("steps, attempts, nodes, left_out", [
    (7000, 30000, 1000, ["too many nodes", "7,001 steps are too many", "the 6,976 steps", "Of the 10,001"]),
    (9, 1900, 60, ["other steps and reasons"]),
], ids=["summed", "each-drawn"])
def test_the_page_stays_small(muster: Muster, steps: int, attempts: int, nodes: int,
                              left_out: list[str]) -> None:
    muster.run("""steps: {a: {count: 1, run: 'printf "\\42%.0s" {1..9000}; false'}}""", status=1)
    inflate(muster.folder, steps, attempts, nodes, name="<" * 300)
    page = report(muster)
    assert [words for words in left_out if words not in page.source] == []
    assert sum(int(row[-2].replace(",", "")) for row in page.rows("failures")) == attempts // 3 + 1
    assert len(page.outputs()) == 24
    assert len(page.bars()) == (1 + steps + attempts if nodes < 64 else 0)


def test_load_is_a_share_of_the_cores_that_a_node_had_then(muster: Muster) -> None:
    muster.run("steps: {a: {run: 'true'}}", "--node-cores", 1)
    change_store(muster.folder, """
        DELETE FROM attempts;
        REPLACE INTO runs VALUES (1, 1000, 4000), (2, 9000, 12000);
        UPDATE nodes SET joined = 1;
        INSERT INTO nodes VALUES (0, 2, 1, 'larger', 'home', 4, 1, 0, 0);
        WITH RECURSIVE n(i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM n WHERE i < 2999),
            r(k) AS (VALUES (0), (1)) INSERT INTO attempts SELECT 1, i, 1 + k, 1 + k, 'done', 0, NULL,
            1000 + 8000 * k + i, 1001 + 8000 * k + i, 0, NULL FROM n, r
        """)
    # One core is busy throughout: all of the height for half of the width, and then a quarter of it.
    assert re.findall(r'class=done d="M\d+ \d+(.*?)"', report(muster).section("timeline")) == [
        "h0v-60h440v45h440v15z"]


def test_a_browser_takes_hostile_text_as_text(muster: Muster, tmp_path: Path) -> None:
    require_program("chromium")
    muster.write("list", f"item{HOSTILE}\n")
    muster.run("""
        steps:
          a: {each-line: list, run: 'echo "said$MUSTER_ITEM"; printf "\\0\\377\\340\\200\\274b>"; false'}
        """, status=1)
    change_store(muster.folder, """
        UPDATE job SET name = 'job' || :text, verdict = 'verdict' || :text;
        UPDATE steps SET name = 'step' || :text;
        UPDATE nodes SET host = 'host' || :text, node_group = :text
        """, text=HOSTILE)
    written = report(muster)
    # Without the policy, so that it is the escaping that is tested.
    bare, policies = re.subn("<meta http-equiv=Content-Security-Policy .*default-src 'none'.*", "",
                             written.source)
    assert policies == 1
    # Chromium makes a socket in TMPDIR, and tmp_path is too long for one.
    with tempfile.TemporaryDirectory(dir="/tmp") as short:
        browser = muster.spawn(
            "env", f"TMPDIR={short}", "chromium", "--headless", "--no-sandbox", "--disable-gpu",
            "--disable-background-networking", "--disable-component-update",
            "--host-resolver-rules=MAP * ~NOTFOUND", f"--user-data-dir={tmp_path}/profile",
            "--dump-dom", muster.write("bare.html", bare).as_uri())
        page = Page(browser.wait().out)
    assert page.is_inert() and page.tags - {"head", "tbody"} == written.tags
    assert f"job{HOSTILE}: job 1" in page.texts
    for start in "verdict", "host", "MUSTER_ITEM=item", "saiditem", "step":
        assert any(start + HOSTILE[:30] in text for text in page.texts), start
    assert page.outputs() == [f"saiditem{HOSTILE}\n" r"\x00\xff\xe0\x80\xbcb>"]


def test_the_file_is_written_whole_or_not_at_all(muster: Muster) -> None:
    muster.run("steps: {a: {run: 'echo words; false'}}", status=1)
    old = muster.write("out/old.html", "old", 0o600)
    (muster.folder / "link").symlink_to(old)
    failed = muster.shell("trap '' XFSZ; ulimit -f 2; exec muster report 1 -o link", status=125)
    assert failed.said("cannot write link", "too large")
    assert os.listdir(old.parent) == [old.name] and old.read_text() == "old"
    muster("report", 1, "-o", "link")
    assert old.read_text() == muster("report", 1, "-o", "-").out and old.stat().st_mode & 0o777 == 0o600
    assert muster("report", 1, "-o", "no/page.html", status=125).said("no/page.html", "No such")
    assert muster("report", 1, "-o", "flow.yaml", status=125).said("exists")
    assert muster.read("flow.yaml").startswith("steps:")
    assert muster("report", 1, status=125).said("-o report.html")
    assert muster("report", "1/a", "-o", "page.html", status=125).said("whole job")
    muster.write(".muster/jobs/1/output", "")
    assert "cut short" in report(muster).section("failures")
