"""docs/guarantees.md names real tests."""

from __future__ import annotations

import re

from ..mpis import PROJECT


def test_every_promise_names_tests_that_exist() -> None:
    sources = (path.read_text() for path in (PROJECT / "tests").rglob("*") if path.suffix in (".py", ".c"))
    known = {name for source in sources for name in re.findall(r"(?:def|void) (\w+)\(", source)}
    rows = re.findall(r"^\| (?!Promise \|).*\|(.*)\|$", (PROJECT / "docs/guarantees.md").read_text(), re.M)
    cells = [re.findall(r"`(\w+)`", row) for row in rows]
    assert cells and all(cells)
    assert {name for names in cells for name in names} - known == set()
