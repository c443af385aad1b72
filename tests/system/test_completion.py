"""Completion: what muster offers, and what bash and zsh make of that when Tab is pressed."""

from __future__ import annotations

import os
import re
import signal
from typing import Iterator

import pytest

from .harness import BUILD, ROOMY, Muster, require_program
from .terminal import Terminal
from .waiting import wait_until

FLOW = "params: {mesh: 1}\nsteps: {solve: {count: 2, run: 'true'}, sum: {run: 'true'}}"


def offers(muster: Muster, line: str) -> list[str] | str:
    """The replacements, or the kind of thing that the shell is to find."""
    result = muster("completion", "--line", line)
    kind, *words = [line.partition("\t")[0] for line in result.lines]
    assert result.err == ""
    return words if kind == "words" else kind


def check(muster: Muster, expected: dict[str, list[str] | str]) -> None:
    assert {line: offers(muster, line) for line in expected} == expected


def test_commands_options_and_values(muster: Muster) -> None:
    muster.write("my flow.yaml", FLOW)
    muster.env["MPIEXEC_TIMEOUT"] = "nonsense"
    check(muster, {
        "muster st": ["status ", "start ", "stop "],
        "muster help resi": ["resize "],
        "muster nonsense ": [],
        "muster stop --c": ["--cancel "],
        "muster exec --bind": ["--bind-to "],
        "muster exec --hostf": ["--hostfile "],
        "muster exec --part": [],
        "muster exec -n 2 --bind-to l": ["l3cache ", "l2cache ", "l1cache "],
        "muster exec -n2 -bind-to=co": ["-bind-to=core "],
        "muster exec -K=": ["-K=0 ", "-K=1 "],
        "muster exec -K ": "programs",
        "muster exec -n ": [],
        "muster exec -genv A ": [],
        "muster exec -genv A 1 ": "programs",
        "muster exec -genv A=1 ": "programs",
        "muster exec ./a --bind": "files",
        "muster exec ./a : --overs": ["--oversubscribe "],
        "muster exec -- ./a : --overs": "files",
        "muster exec -H ": "hosts",
        "/opt/muster-mpirun -N 2 --rank-by f": ["fill "],
        "muster cancel --signal USR": ["USR1 ", "USR2 "],
        "muster cancel --signal SIGTE": ["SIGTERM "],
        "muster run \\\n ": "files",
        "muster run --state ": "folders",
        "muster run --config=": "files",
        "muster run 'my flow.yaml' ": [],
        "muster run 'my flow.yaml' --set ": ["mesh="],
        "muster run my\\ flow.yaml --indices so": ["solve="],
        'muster run "my flow.yaml" --on-failure s': ["solve=", "sum="],
        "muster run absent.yaml --on-failure a=kill-s": ["a=kill-step "],
        "muster config ": ["get ", "set "],
        "muster config get a": ["auth ", "accounting."],
        "muster config get defaults.retr": ["defaults.retries ", "defaults.retry-delay "],
        "muster config set accounting.gatherer p": ["proc "],
        "muster config set bursts.a.auto ": ["true ", "false "],
        "muster manual w": ["workflow "],
        "muster completion ": ["bash ", "zsh "],
        "muster status ": [],
        "muster drain ": [],
        "": [],
    })
    assert os.listdir(muster.folder) == ["my flow.yaml"]


def test_every_option_of_the_help_is_offered(muster: Muster) -> None:
    for command in offers(muster, "muster "):
        rows = re.findall(r"^  (-[^ ,\[\n]+(?:, -[^ ,\[\n]+)*)", muster(command.strip(), "--help").out, re.M)
        names = [f"{name} " for row in rows for name in row.split(", ")]
        assert offers(muster, f"muster {command}-") == [*names, "--help "]


def test_every_offered_value_is_accepted(muster: Muster) -> None:
    for option in ("--map-by", "--rank-by", "--bind-to", "--stdin", "--on-failure"):
        values = offers(muster, f"muster exec {option} ")
        assert len(values) > 1
        for value in values:
            muster("exec", option, value.strip(), "--version")


def test_targets(muster: Muster) -> None:
    muster.run(FLOW)
    muster.run("steps: {other: {run: 'true'}}", "--state", muster.env["HOME"] + "/else where")
    check(muster, {
        "muster wait ": ["last ", "1 "],
        "muster logs ": ["last", "1"],
        "muster logs last": ["last/solve", "last/sum "],
        "muster status --json 1/so": ["1/solve"],
        "muster logs 2/": [],
        "muster logs 1 ": [],
        "muster logs --state ~/else\\ where last/": ["last/other "],
        "muster resume last --keep su": ["sum "],
    })


def test_names_from_an_instance_even_if_it_is_frozen(muster: Muster) -> None:
    muster.write("site.yaml", """
        licenses: {matlab: 1, '$(touch ran)': 1}
        bursts: {cloud: {provider: command, start: ['false'], stop: ['true']}}
        """)
    muster("start", "--config", "site.yaml", *ROOMY)
    check(muster, {
        "muster burst ": ["cloud "],
        "muster drain ": ["0 "],
        "muster resize --node ": ["0 "],
        "muster resize --license ": ["matlab="],
        "muster config set licenses.": ["licenses.matlab "],
        "muster config get bursts.": ["bursts.cloud."],
    })
    controller = int(re.findall(r'"pid": (\d+)', muster("nodes", "--json").out)[0])
    os.kill(controller, signal.SIGSTOP)
    assert muster("completion", "--line", "muster drain ", status=125).out == ""
    os.kill(controller, signal.SIGCONT)
    muster("stop")


class Shell:
    """An interactive one, in which Ctrl-T writes the line to a file and clears it."""

    def __init__(self, muster: Muster, terminal: Terminal) -> None:
        self._lines = muster.write("lines", "")
        self._terminal = terminal

    def complete(self, typed: str) -> str:
        before = self._lines.read_text()
        self._terminal.type(typed + "\t\x14")
        wait_until(lambda: self._terminal.text() and self._lines.read_text() != before, f"{typed!r} is done")
        return self._lines.read_text()[len(before):-1]


BASH_KEY = """bind -x '"\\C-t": printf "%s\\n" "$READLINE_LINE" >> lines; READLINE_LINE='"""
ZSH_KEY = "keep() { print -r -- $BUFFER >> lines; BUFFER= }; zle -N keep; bindkey -e; bindkey '^T' keep"
STARTS = {
    "bash": f"source <(muster completion bash); {BASH_KEY}",
    "zsh": f"fpath+=('{BUILD}/completions'); autoload compinit; compinit -u -D; {ZSH_KEY}",
    "zsh sourced": f"autoload compinit; compinit -u -D; source <(muster completion zsh); {ZSH_KEY}",
}


@pytest.fixture(params=STARTS)
def shell(request: pytest.FixtureRequest, muster: Muster) -> Iterator[Shell]:
    name = request.param.split()[0]
    require_program(name)
    start = muster.write(".zshrc", f"PS1='ready> '; {STARTS[request.param]}")
    muster.env.update(TERM="xterm", LC_ALL="C.UTF-8", ZDOTDIR=str(muster.folder))
    terminal = Terminal()
    running = terminal.start(muster, name, *(["--rcfile", start] if name == "bash" else ["-d"]))
    terminal.expect("ready> ")
    yield Shell(muster, terminal)
    os.kill(running.pid, signal.SIGKILL)
    terminal.close()


def test_tab_in_a_real_shell(muster: Muster, shell: Shell) -> None:
    muster.run(FLOW)
    muster.write("odd name/site.yaml", "")
    muster.write("odd.txt", "")
    muster.write("evil.yaml", "steps: {'a$(touch ran)': {}, 'a;touch ran': {}, ab: {}}")
    added = {
        "muster subm": "it ",
        "muster exec --bind-t": "o ",
        "muster exec --bind-to=hw": "thread ",
        "muster-mpirun --map-by pa": "ckage ",
        "muster exec -n 2 muster-mpi": "run ",
        "muster exec ./a : -n 1 --oversu": "bscribe ",
        "muster run flo": "w.yaml ",
        "muster run --config=odd\\ name/s": "ite.yaml ",
        "muster run --state od": "d\\ name/",
        "muster run flow.yaml --set ": "mesh=",
        "muster run flow.yaml --on-failure solve=kill-j": "ob ",
        "muster run evil.yaml --indices a": "b=",
        "muster logs la": "st",
        "muster logs last/su": "m ",
        "muster logs 'last/su": "m' ",
        "muster exec -x A=é:b --rank-by fi": "ll ",
        "true; A=1 muster logs 1/so": "lve",
        "muster logs --state '$(touch ran)' la": "",
        'muster logs --state "$(touch ran)" `touch ran` la': "",
        "muster exec '$(touch ran)": "",
    }
    expected = {typed: typed + rest for typed, rest in added.items()}
    assert {typed: shell.complete(typed) for typed in added} == expected
    assert not (muster.folder / "ran").exists()
