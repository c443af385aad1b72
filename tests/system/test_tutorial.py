"""The commands in the README and the tutorial run as they stand, and print what is shown.

A `yaml` block is the file that its first line names. In a `console` block, "$ " starts a command, which must
succeed unless "echo $?" follows. Its lines may come in any order and with any spacing. "..." stands for any
text, or alone for any further lines.
"""

from __future__ import annotations

import os
import re
import shlex
import shutil
from dataclasses import dataclass

import pytest

from .. import mpis
from .harness import BUILD, Muster, require_program

# CI runs these itself.
BUILD_LINE = re.compile(r"\./quickstart\b|\./autogen\.sh ")
END = "--- the status was "


@dataclass
class Command:
    text: str
    shown: list[str]


def commands_of(page: str) -> list[Command]:
    commands = []
    for language, block in re.findall(r"^```(\w*)\n(.*?)^```$", page, re.M | re.S):
        lines = block.splitlines()
        if language == "yaml":
            (name,) = re.findall(r"^# (\S+\.yaml)$", lines[0])
            commands.append(Command(f"printf %s {shlex.quote(block)} > {name}", []))
        elif language == "console":
            for text, *shown in map(str.splitlines, re.split(r"^\$ ", block, flags=re.M)[1:]):
                commands.append(Command(text, shown))
        elif language != "text":
            assert all(map(BUILD_LINE.match, lines)), f"no test would run this:\n{block}"
    return commands


def is_as_shown(printed: list[str], shown: list[str]) -> bool:
    left = [" ".join(line.split()) for line in printed]
    for line in (line for line in shown if line != "..."):
        pattern = ".*".join(map(re.escape, " ".join(line.split()).split("...")))
        found = next((text for text in left if re.fullmatch(pattern, text)), None)
        if found is None:
            return False
        left.remove(found)
    return not left or "..." in shown


@pytest.mark.parametrize("printed, shown, expected", [
    (["b  2", "a 1"], ["a ...", "b 2"], True),
    (["a", "b"], ["a", "..."], True),
    (["a", "b"], ["a"], False),
    (["a"], ["a", "a"], False),
    (["axb"], ["a.b", "..."], False),
])
def test_the_comparison(printed: list[str], shown: list[str], expected: bool) -> None:
    assert is_as_shown(printed, shown) == expected


@pytest.mark.parametrize("name", ["README.md", "docs/tutorial.md"])
def test_a_page_runs_as_shown(muster: Muster, name: str) -> None:
    require_program("mpicc")
    if muster("exec", "--dry-run", "true").out.count("\n") < 3:
        pytest.skip("the pages are for two cores or more")
    shutil.copytree(mpis.PROJECT / "examples", muster.folder / "examples",
                    ignore=shutil.ignore_patterns("output", ".muster"))
    (muster.folder / "build").symlink_to(BUILD)
    muster.env.update(mpis.OPENMPI_PROBES_OFF, PATH=os.environ["PATH"])
    commands = commands_of((mpis.PROJECT / name).read_text())
    assert sum(command.text.startswith("muster ") for command in commands) >= 2
    script = "".join(f'{command.text}\ns=$?; echo "{END}$s"; (exit $s)\n' for command in commands)
    parts = re.split(rf"{END}(\d+)\n", muster.shell(f"exec 2>&1\n{script}").out)
    assert len(parts) == 2 * len(commands) + 1, parts[-1]
    for i, command in enumerate(commands):
        printed, status = parts[2 * i], parts[2 * i + 1]
        may_fail = [later.text for later in commands[i + 1:i + 2]] == ["echo $?"]
        assert (status == "0" or may_fail) and is_as_shown(printed.splitlines(), command.shown), \
            f"$ {command.text}\n{printed}gave {status}"


def test_the_readme_leads_to_every_page_and_no_link_is_broken() -> None:
    pages = sorted(mpis.PROJECT.glob("docs/*.md"))
    readme = mpis.PROJECT / "README.md"
    assert [page.name for page in pages if f"(docs/{page.name})" not in readme.read_text()] == []
    for page in [readme, *pages]:
        for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / path if path else page
            assert target.exists(), f"{page.name}: {path}"
            titles = re.findall(r"^#+ (.*)", target.read_text(), re.M) if anchor else [""]
            anchors = [re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles]
            assert anchor in anchors, f"{page.name}: {path}#{anchor}"
