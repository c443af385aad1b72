"""An installation that is not where it was configured to be. .ci/check-install moves a whole one."""

from __future__ import annotations

import json
import shutil
from pathlib import Path

import pytest

from .harness import BUILD, Muster


@pytest.fixture(autouse=True)
def usual_layout() -> None:
    if "-DSETTINGS_MOVE" not in (BUILD / "Makefile").read_text():
        pytest.skip("configure was told to fix the settings folder")


def place(muster: Muster, folder: str) -> Path:
    """Copies the program there, and writes settings in the etc beside that folder."""
    home = muster.folder / folder
    home.mkdir(parents=True)
    muster.write(f"{home.parent}/etc/muster/config.yaml", "defaults: {on-failure: kill-job}")
    return Path(shutil.copy(BUILD / "muster", home))


def action_and_origin(muster: Muster, program: Path) -> tuple[str, str]:
    muster.write("flow.yaml", "steps: {a: {run: hold}}")
    step, = json.loads(muster.spawn(program, "plan", "flow.yaml", "--json").wait().out)["steps"]
    return step["on_failure"], step["on_failure_origin"]


def test_the_system_settings_are_found_from_the_program_itself_and_not_from_a_link(muster):
    link = muster.folder / "bin/muster"
    link.parent.mkdir()
    link.symlink_to(place(muster, "site/bin"))
    muster.write("etc/muster/config.yaml", "defaults: {on-failure: ignore}")
    assert action_and_origin(muster, link) == ("kill-job", f"{muster.folder}/site/etc/muster/config.yaml:1")


def test_the_users_settings_win_over_those_of_a_moved_installation(muster):
    muster.write("../.config/muster/config.yaml", "defaults: {on-failure: kill-step}")
    assert action_and_origin(muster, place(muster, "site/bin"))[0] == "kill-step"


def test_what_lies_beside_a_build_folder_is_not_read(muster):
    assert action_and_origin(muster, place(muster, "build")) == action_and_origin(muster, BUILD / "muster")
