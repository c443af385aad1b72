"""Matrices, sample sheets and lists of lines, as their tasks see them."""

from __future__ import annotations

import pytest

from .harness import ROOMY, Muster
from .jobs import states_of, steps_of


def test_a_matrix_runs_every_combination_with_the_last_name_fastest(muster: Muster) -> None:
    result = muster.run("""
        steps:
          a:
            matrix: {x: [007, no], y: [2.10, "a b", $(touch hacked)]}
            start: 10
            run: echo "$x|$y"
        """)
    assert sorted(result.lines) == [f"a/{10 + n}: {x}|{y}" for n, (x, y) in enumerate(
        (x, y) for x in ("007", "no") for y in ("2.10", "a b", "$(touch hacked)"))]
    assert not (muster.folder / "hacked").exists()


def test_rows_may_stand_in_the_workflow(muster: Muster) -> None:
    result = muster.run("""steps: {a: {each-row: [{n: x, m: 1}, {n: y, m: 2}], run: [echo, "${n}${m}"]}}""")
    assert sorted(result.lines) == ["a/0: x1", "a/1: y2"]


@pytest.mark.parametrize("sheet", [
    b"name,size\nann,007\nb c,2.10\n",
    b"\xef\xbb\xbfname,size\r\nann,007\r\n\r\nb c,2.10",
    b'name;size\nann;007\n;\n"b c";2.10\n',
    b"name\tsize\nann\t007\nb c\t2.10\n",
], ids=["clean", "windows", "semicolons", "tabs"])
def test_a_sheet_gives_the_same_however_it_was_saved(muster: Muster, sheet: bytes) -> None:
    (muster.folder / "sheet.csv").write_bytes(sheet)
    result = muster.run("""steps: {a: {each-row: sheet.csv, run: 'echo "$name=$size."'}}""")
    assert sorted(result.lines) == ["a/0: ann=007.", "a/1: b c=2.10."]


PIPELINE = """
    steps:
      find: {run: cat source > list}
      use: {needs: [find], each-line: list, run: 'echo "$MUSTER_ITEM"; [ "$MUSTER_ITEM" != bad -o -e ok ]'}
      after: {needs: {use: each}, run: 'echo "$MUSTER_ITEM"'}
    """


def test_an_earlier_step_may_write_the_list_and_later_ones_inherit_it(muster: Muster) -> None:
    muster.write("source", "one\n\ntwo words\n")
    assert sorted(muster.run(PIPELINE).lines) == ["after/0: one", "after/1: two words",
                                                  "use/0: one", "use/1: two words"]


def test_an_empty_list_fails_its_step_and_is_read_again_on_resuming(muster: Muster) -> None:
    muster.write("source", "")
    assert muster.run(PIPELINE, status=125).said("use failed", "list")
    assert states_of(muster) == {"find": "done", "use": "failed", "after": "skipped"}
    muster.write("list", "late\n")
    assert muster("resume", "last").lines == ["use/0: late", "after/0: late"]


def test_a_list_is_stored_with_its_job(muster: Muster) -> None:
    muster.write("source", "good\nbad\n")
    muster.run(PIPELINE, status=1)
    assert steps_of(muster)["after"] == {"done": "0", "skipped": "1"}
    muster.write("list", "all\nnew\nlines\n")
    muster.write("ok", "")
    resumed = muster("resume", "last")
    assert resumed.lines == ["use/1: bad", "after/1: bad"] and resumed.said("list has changed", "--redo use")
    muster.write("source", "fresh\n")
    assert muster("resume", "last", "--redo", "find").lines == ["use/0: fresh", "after/0: fresh"]


def test_indices_pick_among_a_lists_items(muster: Muster) -> None:
    muster.write("list", "a\nb\nc\n")
    workflow = "steps: {s: {each-line: list, run: printenv MUSTER_ITEM}}"
    assert muster.run(workflow, "--indices", "s=2", *ROOMY).lines == ["s/2: c"]
    assert "3" in muster.run(workflow, "--indices", "s=3", status=125).err


def test_each_of_indices_that_a_late_list_lacks_is_a_failure(muster: Muster) -> None:
    muster.write("source", "one\ntwo\n")
    workflow = PIPELINE.replace("after: {", "after: {count: 3, ")
    assert muster.run(workflow, status=125).said("after failed", '"use"', "lacks 1")


def test_a_late_list_with_a_repeated_file_name_fails_before_any_is_written(muster: Muster) -> None:
    muster.write("source", "one\nsame\nsame\n")
    workflow = PIPELINE.replace("after: {", "after: {stdout: '${MUSTER_ITEM}.txt', ")
    assert muster.run(workflow, status=125).said("indices 1 and 2", "same.txt")
    assert muster("resume", 1, status=125).said("indices 1 and 2")
    assert list(muster.folder.glob("*.txt")) == []
