"""A `run` string behaves as under `bash -euo pipefail`, whether or not Muster starts a shell for it."""

from __future__ import annotations

import json

import pytest

from .harness import Muster

SCRIPTS = [
    # Nothing here needs a shell.
    "./show one two",
    "  ./show \t spaced   out  ",
    "./show trailing-newline\n",
    "./show a=b --flag=1,2 +x %y @z a:b",
    "./show é",
    "./fails",
    "./no-interpreter-line argument",
    "./not-executable",
    "./no-such-program",
    "no-such-program",
    "printenv PWD",
    "printenv SHLVL",
    "printenv _",
    # Builtins and keywords, some with a program of the same name that behaves differently.
    "echo --version",
    "pwd --version",
    "true --version",
    "kill -l 9",
    "exit 4",
    "cd /",
    "exec ./show replaced",
    "command ./show through",
    "type cd",
    "umask",
    ":",
    "! ./fails",
    # Syntax.
    "GREETING=hello printenv GREETING",
    "./show 'a  b' \"c  d\" e\\ f ''",
    "./show $WORDS \"$WORDS\" ${WORDS}",
    "./show $UNSET",
    "./show sho* sho? sho[w] {a,b} ~",
    "./show one # a comment",
    "./show $(echo a) `echo b` $((1 + 2))",
    "./show one; ./show two",
    "./show one\n./show two",
    "./show one && ./fails || ./show two",
    "./show hidden > /dev/null",
    "./fails | cat",
    "./fails\n./show unreachable",
]


@pytest.mark.parametrize("script", SCRIPTS)
def test_same_as_bash(muster: Muster, script: str) -> None:
    muster.env["WORDS"] = "x  y"
    muster.write("show", "#!/bin/sh\nprintf '<%s>\\n' \"$@\"\n", 0o755)
    muster.write("fails", "#!/bin/sh\nexit 3\n", 0o755)
    muster.write("no-interpreter-line", 'echo "$1" {a,b}\n', 0o755)
    muster.write("not-executable", "echo ran\n")
    expected = muster.spawn("bash", "-euo", "pipefail", "-c", script).wait(None)
    result = muster.run(json.dumps({"steps": {"a": {"run": script}}}), status=expected.status)
    assert result.lines == [f"a: {line}" for line in expected.lines]


def test_an_exported_function_hides_a_program(muster: Muster) -> None:
    muster.write("flow.yaml", "steps: {a: {run: uname}}")
    result = muster.shell("uname() { echo function; }; export -f uname; muster run flow.yaml")
    assert result.lines == ["a: function"]


def test_bashs_start_up_file_is_read(muster: Muster) -> None:
    muster.env["BASH_ENV"] = str(muster.write("start-up", "export LOADED=yes\n"))
    assert muster.run("steps: {a: {run: printenv LOADED}}").lines == ["a: yes"]
