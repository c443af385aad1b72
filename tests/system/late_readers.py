"""Three ranks that read a large stdin only when the test lets them. One of them closes it instead."""

from __future__ import annotations

import hashlib
import random

from .harness import Muster


class LateReaders:
    """Writes the input as `data`, and the ranks' program as `rank`. Launch that with labels."""

    def __init__(self, muster: Muster, megabytes: int, closer: int) -> None:
        self._muster = muster
        self._closer = closer
        self._data = random.Random(1).randbytes(1 << 20) * megabytes
        (muster.folder / "data").write_bytes(self._data)
        muster.write("rank", f"""
            #!/bin/sh
            [ "$MUSTER_RANK" = {closer} ] && exec <&-
            hold "before$MUSTER_RANK" </dev/null
            [ "$MUSTER_RANK" = {closer} ] || md5sum
            hold "after$MUSTER_RANK" </dev/null
        """, 0o755)

    def wait_started(self) -> None:
        self._muster.holds.wait_started("before0", "before1", "before2")

    def let_read(self) -> None:
        """Returns once all have read. They then live until they are released."""
        for rank in range(3):
            self._muster.holds.release(f"before{rank}")
        self._muster.holds.wait_started("after0", "after1", "after2")

    def check(self, lines: list[str], readers: list[int]) -> None:
        """That `readers` got all of the input, and the others none. Removes it."""
        assert sorted(lines) == [
            f"{rank}: {hashlib.md5(self._data if rank in readers else b'').hexdigest()}  -"
            for rank in range(3) if rank != self._closer]
        (self._muster.folder / "data").unlink()
