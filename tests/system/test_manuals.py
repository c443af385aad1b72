"""The help and the man pages are whole, and what they show is true."""

from __future__ import annotations

import json
import re
import shutil
import textwrap

import pytest
import yaml

from ..mpis import PROJECT
from .harness import BUILD, ROOMY, Muster, require_program


def commands(muster: Muster) -> list[str]:
    names = re.findall(r"^  (\w+)  ", muster("--help").out, re.M)
    assert {"exec", "drain", "completion"} <= set(names)
    return names


def page(muster: Muster, name: str, width: int = 1000) -> str:
    require_program("man")
    muster.env.update(MANWIDTH=str(width), MANOPT="--warnings=w", LC_ALL="C.UTF-8")
    result = muster("manual", name)
    assert result.err == ""
    return result.out


def section(text: str, title: str) -> str:
    return re.findall(rf"^{title}\n(.*?)^\S", text, re.M | re.S)[0]


def keys(text: str, title: str) -> dict[str, dict[str, str]]:
    """Each key's Values, Default and Example."""
    entries = [dict(re.findall(r"^ +(Values|Default|Example): (.*?)\.?$", entry, re.M))
               for entry in section(text, title).split("\n\n")]
    return {entry["Example"].partition(":")[0]: entry for entry in entries if entry}


def test_every_command_has_an_example_that_parses(muster: Muster) -> None:
    """In an empty folder, each gets as far as the file, job or instance that it lacks."""
    muster.write("bin/ssh", "#!/bin/sh\nexit 255\n", 0o755)
    muster.write("bin/man", "#!/bin/sh\n", 0o755)
    muster.env["PATH"] = f"{muster.folder}/bin:{muster.env['PATH']}"
    for command in commands(muster):
        text = muster(command, "--help").out
        (example,) = re.findall(rf"^Example:\n  (muster {command} \S.*)\n\Z", text, re.M)
        result = muster.shell(f"cd \"$(mktemp -d -p .)\"; {example}", status=None)
        assert result.status in (0, 125, 127) and "--help" not in result.err, example
        assert result.status == 0 or result.messages or "No such file" in result.err, example


def test_the_page_has_all_of_every_commands_help(muster: Muster) -> None:
    text = " ".join(page(muster, "muster").split())
    for command in commands(muster):
        for line in muster(command, "--help").lines:
            if line != "Options:":
                assert " ".join(line.replace("Usage: ", "").split()) in text


@pytest.mark.parametrize("name", ["muster", "workflow", "config"])
def test_a_page_fits_a_terminal(muster: Muster, name: str) -> None:
    lines = page(muster, name, 80).splitlines()
    assert "NAME" in lines and max(map(len, lines)) <= 80 and "@" not in "".join(lines)


def test_the_pages_examples_are_accepted(muster: Muster) -> None:
    muster.write("site.yaml", textwrap.dedent(section(page(muster, "config"), "EXAMPLE")))
    steps = muster.plan(section(page(muster, "workflow"), "EXAMPLE"), "--config", "site.yaml", *ROOMY)
    assert list(steps) == ["prepare", "solve", "plot"]


def test_the_pages_defaults_and_values_are_the_real_ones(muster: Muster) -> None:
    config = page(muster, "config")
    tables = {"": keys(config, "KEYS"), "accounting": keys(config, "ACCOUNTING KEYS"),
              "defaults": keys(page(muster, "workflow"), "STEP KEYS")}
    muster("start")
    real = json.loads(muster("config", "get", "--json").out)
    muster("stop")
    for name, table in tables.items():
        values = {key: value for key, value in real.get(name, real).items() if isinstance(value, str)}
        assert values and {key: table[key]["Default"] for key in values} == {
            key: "0" if value == "0s" else value for key, value in values.items()}
        for key, entry in table.items():
            for value in entry["Values"].split(", ") if "Values" in entry and key != "service" else []:
                muster.write("site.yaml", yaml.dump({name: {key: value}} if name else {key: value}))
                muster.plan("steps: {a: {run: x}}", "--config", "site.yaml", "--topology",
                            "package:1 numa:1 l3:1 l2:2 l1:1 core:1 pu:2")


def test_the_docs_name_every_command_option_and_key(muster: Muster) -> None:
    """The many spellings of a launch's options are left to its help."""
    docs = "".join(path.read_text() for path in [PROJECT / "README.md", *PROJECT.glob("docs/*.md")])
    config, workflow = page(muster, "config"), page(muster, "workflow")
    wanted = [f"muster {command}" for command in commands(muster)]
    for command in set(commands(muster)) - {"exec"}:
        wanted += re.findall(r"^  (?:-\w, )?(--[\w-]+)", muster(command, "--help").out, re.M)
    for text, title in [(config, "KEYS"), (config, "ACCOUNTING KEYS"), (config, "BURST KEYS"),
                        (workflow, "TOP-LEVEL KEYS"), (workflow, "STEP KEYS")]:
        wanted += [f"`{key}`" for key in keys(text, title)]
    assert [name for name in wanted if name not in docs] == []


def test_an_installation_anywhere_shows_its_own_pages(muster: Muster) -> None:
    require_program("man")
    (muster.folder / "moved/bin").mkdir(parents=True)
    shutil.copy(BUILD / "muster", muster.folder / "moved/bin")
    muster.write("moved/share/man/man5/muster-config.5", ".TH A 5\n.SH NAME\nthe moved one\n")
    assert "the moved one" in muster.shell("moved/bin/muster manual muster-config").out


def test_mistakes_are_explained(muster: Muster) -> None:
    assert muster("manual", "nonsense", status=125).said("nonsense", "workflow")
    assert muster("completion", "fish", status=125).said("bash or zsh")
    assert muster.shell(f"PATH=/absent '{BUILD}/muster' manual", status=125).said("man-db", "--help")
    assert muster("manual", "--fill", muster.write("page", "@KEYZ@\n"), status=125).said("@KEYZ@")
