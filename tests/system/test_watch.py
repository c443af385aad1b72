"""`muster status --watch`, and users' text on its way to a terminal."""

from __future__ import annotations

import contextlib
import json
import os
import re
import signal
import termios
import unicodedata
from typing import Iterator

import pytest

from .harness import BUILD, Muster, Running
from .instances import wait_for_text
from .terminal import Terminal
from .waiting import eventually, wait_until

ENTER, LEAVE, HOME = "\x1b[?1049h", "\x1b[?1049l", "\x1b[H"
COLOUR = re.compile(r"\x1b\[\d+m")
SEQUENCE = re.compile(r"\x1b\[[\d?]*[a-zA-Z]")
CONTROL = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\u202e\ud800-\udfff]")

SWEEP = """
    name: sweep
    steps:
      solve: {count: 4, max-running: 1, run: hold}
      plot: {needs: {solve: always}, run: "true"}
"""
HELD = "steps: {a: {run: hold}}"


@pytest.fixture
def terminal() -> Iterator[Terminal]:
    with contextlib.closing(Terminal()) as made:
        made.resize(24, 80)
        yield made


def watch(terminal: Terminal, muster: Muster, *target: object) -> Running:
    return terminal.start(muster, BUILD / "muster", "status", "--watch", *target)


def width(line: str) -> int:
    return sum(2 if unicodedata.east_asian_width(letter) == "W" else 1 for letter in line)


def picture(terminal: Terminal) -> list[str]:
    """The last that was painted whole."""
    frames = re.findall(r"\x1b\[H((?:(?!\x1b\[H).)+?)\x1b\[J", terminal.text(), re.DOTALL)
    return SEQUENCE.sub("", frames[-1]).split("\r\n") if frames else []


def expect(terminal: Terminal, pattern: str) -> list[str]:
    seen: list[str] = []

    def is_shown() -> bool:
        seen[:] = picture(terminal)
        return any(re.search(pattern, line) for line in seen)

    assert eventually(is_shown), f"{pattern!r} is not in {seen}"
    return seen


def left_behind(terminal: Terminal, text: str) -> str:
    """What follows the return to the main screen, once that has this text."""
    def rest() -> str:
        return SEQUENCE.sub("", terminal.text().partition(LEAVE)[2])

    assert eventually(lambda: text in rest()), terminal.text()
    return rest()


def echoes(terminal: Terminal) -> bool:
    return bool(termios.tcgetattr(terminal.device)[3] & termios.ECHO)


def test_a_job_is_shown_through_a_crash_to_its_end(muster, instance, terminal):
    instance.start()
    job = instance.submit(SWEEP)
    watcher = watch(terminal, muster, job)
    muster.holds.release("solve.0.0")
    muster.holds.release("solve.1.0", 3)
    expect(terminal, r"^solve +running +#+x+>+\.+ +1/4 +1 +1 +[\d.]+/\w+ +\d\w+$")
    lines = expect(terminal, r"^  1/solve/1 failed: rank 0 on")
    assert re.fullmatch(r"job 1 \(sweep\): running, at least \w+ left", lines[0])
    assert lines[1].split() == ["STEP", "STATE", "PROGRESS", "DONE", "RUN", "FAIL", "RATE", "LEFT"]
    assert "  is at its max-running of 1" in lines and "  needs solve to end" in lines
    assert any(line.startswith("nodes: 2 up; in use: 1/4 cores") for line in lines)
    assert COLOUR.search(terminal.text()) and not echoes(terminal)

    instance.crash()
    muster.holds.release("solve.2.0")
    assert any("1/solve/1 failed" in line for line in expect(terminal, r"^solve +running .* 2/4 "))
    muster.holds.release("solve.3.0")
    watcher.wait(0)
    assert "  failed: 1\r\n" in left_behind(terminal, "kill-index")
    assert left_behind(terminal, "").startswith("job 1 (sweep): failed, exit status 3\r\n")
    assert terminal.text().count(ENTER) == 1 and "\x1b[2J" not in terminal.text() and echoes(terminal)


def test_a_huge_job_fits_every_size_without_colour(muster, instance, terminal):
    instance.start()
    steps = {f"a-step-with-a-long-name{number}": {"needs": ["vast"], "run": "true"} for number in range(2000)}
    steps["vast"] = {"count": 10**18, "run": "hold"}
    job = instance.submit(json.dumps({"name": "漢字" * 30, "steps": steps}, ensure_ascii=False))
    muster.env["NO_COLOR"] = "1"
    watch(terminal, muster, job)
    lines = expect(terminal, r"^vast +running +>\.+ +0/1e\+18 +4 ")
    assert any(re.fullmatch(r"not shown: 19\d\d waiting", line) for line in lines)
    assert 20 < len(lines) < 24 and max(map(width, lines)) < 80
    for rows, columns in (10, 41), (3, 12), (1, 2), (50, 200):
        terminal.resize(rows, columns)
        assert eventually(lambda: rows / 3 < len(picture(terminal)) <= rows
                          and columns / 3 < max(map(width, picture(terminal))) < columns), picture(terminal)
    assert not COLOUR.search(terminal.text()) and "\ufffd" not in terminal.text()
    muster("cancel", job)
    left_behind(terminal, "cancelled")


def test_ctrl_z_and_ctrl_c_leave_the_terminal_sane(muster, instance, terminal):
    instance.start()
    job = instance.submit(HELD)
    shell = terminal.start(muster, "bash", "-mc",
                           f"muster status --watch {job}; echo suspended; read -r; fg; echo ended")
    expect(terminal, "^a +running")
    terminal.type("\x1a")
    assert "job 1 (" in left_behind(terminal, "suspended") and echoes(terminal)
    terminal.type("\n")
    wait_until(lambda: terminal.text().count(ENTER) == 2, "it paints again")
    terminal.type("\x03")
    shell.wait(None)
    wait_until(lambda: "job 1 (" in "".join(terminal.text().split(LEAVE)[2:]), "the picture stays")
    assert terminal.text().count("\x1b[?25l") == terminal.text().count("\x1b[?25h") == 2 and echoes(terminal)
    assert instance.jobs() == [(job, "running")]


def test_a_signal_ends_it_while_no_controller_answers(muster, instance, terminal):
    instance.start()
    watcher = watch(terminal, muster, instance.submit(HELD))
    expect(terminal, "^a +running")
    with instance.gap():
        expect(terminal, "the controller does not answer")
        os.kill(watcher.pid, signal.SIGTERM)
        watcher.wait(-signal.SIGTERM)
    assert left_behind(terminal, "does not answer") and echoes(terminal)


def test_pipes_json_and_dumb_terminals_get_only_changes(muster, instance, terminal):
    instance.start()
    job = instance.submit(SWEEP)
    muster.holds.release("solve.0.0")
    instance.wait_for(job, "solve", done="0", running="1", waiting="2-3")
    muster.env["TERM"] = "dumb"
    plain = muster.start("status", "--watch", job)
    data = muster.start("status", "--watch", "--json", f"{job}/solve/1-2")
    dumb = watch(terminal, muster, job)
    wait_for_text(plain, "1/4")
    wait_for_text(data, "\n")
    terminal.expect("1/4")
    # Another watcher's two rounds are time enough for a repeat.
    for number in 1, 2:
        other = muster.start("status", "--watch", instance.submit(f"steps: {{b{number}: {{run: hold}}}}"))
        wait_for_text(other, "running")
        muster.holds.release(f"b{number}.0.0")
        other.wait()
    for index in 1, 2:
        muster.holds.release(f"solve.{index}.0")
    first, *_, last = (json.loads(line)["jobs"][0] for line in data.wait().lines)
    assert first["steps"][0]["counts"] == {"running": 1, "waiting": 1} and first["exit_code"] is None
    assert first["steps"][0]["indices_per_second"] > 0 and first["steps"][0]["seconds_left"] > 0
    assert (last["state"], last["steps"][0]["counts"]) == ("running", {"done": 2})
    muster.holds.release("solve.3.0")
    snapshots = plain.wait().out.split("\n\n")
    gists = [re.sub(r"[\d.]+/(s|min|h) .*|at least .*", "", snapshot) for snapshot in snapshots]
    assert all(one != other for one, other in zip(gists, gists[1:]))
    assert snapshots[-1].startswith("job 1 (sweep): done, exit status 0\n")
    dumb.wait()
    assert "\x1b" not in terminal.text() + plain.out()


def test_no_target_follows_the_live_jobs_of_every_instance(muster, instance, terminal):
    assert muster("status", "--watch").said("no job is running")
    muster.run("steps: {old: {run: 'true'}}")
    private = muster.start_workflow("{name: own, steps: {p: {run: hold}}}", "--node-cores", "1")
    muster.holds.wait_started("p.0.0")
    instance.start()
    instance.submit("{name: wide, steps: {w: {tasks: 4, run: hold}}}")
    watcher = watch(terminal, muster)
    instance.submit("{name: late, steps: {l: {run: 'true'}}}")
    lines = expect(terminal, "^4 +late +waiting")
    assert lines[0] == "jobs: 2 running, 1 waiting" and lines[5].startswith("  needs 1 ")
    assert [line.split()[:2] for line in lines[2:4]] == [["2", "own"], ["3", "wide"]]
    assert lines[-1].startswith("nodes: 3 up; in use: 5/5 cores")
    muster.holds.release("p.0.0", 5)
    for rank in range(4):
        muster.holds.release(f"w.0.{rank}")
    private.wait(5)
    watcher.wait(0)
    assert "running" not in left_behind(terminal, "PROGRESS")


def test_wrong_targets_ended_jobs_and_closed_pipes_end_it(muster, instance):
    instance.start()
    job = instance.submit(SWEEP)
    assert muster("status", "--watch", f"{job}/solv", status=125).said('did you mean "solve"')
    assert muster("status", "--watch", f"{job}/solve/9", status=125).said("none of those indices")
    assert muster.shell(f"muster status --watch {job} | head -1").out.startswith("job 1 (sweep): ")
    muster("cancel", job)
    assert muster("status", "--watch", job).lines[0] == "job 1 (sweep): cancelled, exit status 130"


def test_it_waits_for_a_killed_instance_to_be_adopted(muster, instance):
    instance.start()
    job = instance.submit(HELD)
    muster.holds.wait_started("a.0.0")
    watchers = [muster.start("status", "--watch", job), muster.start("status", "--watch")]
    for watcher in watchers:
        wait_for_text(watcher, "running")
    instance.behead()
    for watcher in watchers:
        wait_for_text(watcher, '"muster start" adopts them')
    muster("start")
    muster.holds.release("a.0.0")
    assert all(" done" in watcher.wait().out.split("\n\n")[-1] for watcher in watchers)


def test_users_text_carries_no_control_characters(muster, instance, terminal):
    instance.start()
    program = "p\x1b]0;t\x07\x9b\u202e\udcff漢"
    spelt = "p\\x1b]0;t\\x07\\u009b\\u202e\\xff漢"
    muster.write(program, "#!/bin/sh\nexit 3", 0o755)
    shown = [muster("exec", "-n", "1", f"./{program}", status=3).err,
             *(muster(*words).out for words in (["status"], ["status", 1], ["usage", 1]))]
    assert all(spelt in text for text in shown), shown
    shown += [muster("status", *words).out for words in (["--watch", 1], ["--watch", "--json", 1])]
    shown.append(muster("status", program, status=125).err)

    flow = muster.write("n\x1b[41m\x9b\n.yaml", HELD)
    attached = terminal.start(muster, BUILD / "muster", "run", flow)
    terminal.expect("(n\\x1b[41m\\u009b\\x0a) [")
    shown += [muster("status", "--json").out, muster("nodes").out]
    muster.holds.release("a.0.0")
    attached.wait()
    assert "\x1b[41m" not in terminal.text() and "\x9b" not in terminal.text()
    assert not [text for text in shown if CONTROL.search(text)]


def test_a_shrunk_node_says_how_far_it_is_over(muster, instance):
    instance.start("--node-cores", "4", "--node-memory", "4G")
    instance.submit("steps: {a: {cores: 3, memory: 3G, run: hold}}")
    muster.holds.wait_started("a.0.0")
    muster("resize", "--node", "0", "--cores", "1", "--memory", "1G")
    assert re.search(r" 0/1 \(2 over\) .* 0/1G \(2G over\)$", muster("nodes").lines[1])
    assert instance.roster()["nodes"][0]["free_cores"] == -2
