"""The kinds of job. Each starts on entering its block, and is awaited and checked on leaving it.
Tasks append a line to the file `ran` for each thing that they do, which shows lost and repeated work."""

from __future__ import annotations

import random
from collections import Counter
from contextlib import contextmanager
from pathlib import Path
from typing import Callable, ContextManager, Iterable, Iterator

from .. import mpis
from ..system.harness import Muster
from ..system.instances import Instance, tally
from ..system.jobs import steps_of
from ..system.waiting import wait_until


class Work:
    def __init__(self, muster: Muster, instance: Instance, dice: random.Random, programs: Path) -> None:
        self.muster, self.instance, self.dice = muster, instance, dice
        self.expected: Counter[str] = Counter()
        self.jobs = 0
        self._checks = [mpi.compile(mpis.PROJECT / "examples/mpi_check.c", programs)
                        for mpi in (mpis.DEBIAN_MPICH, mpis.DEBIAN_OPENMPI) if mpi.is_installed()]
        muster.env.update(mpis.OPENMPI_PROBES_OFF)
        self.kinds: list[Callable[[], ContextManager[None]]] = [
            self.array, self.world, self.retries, self.output, self.launch, self.cancel, self.resize]

    def _expect(self, lines: Iterable[object]) -> str:
        """Returns the command with which a new job's tasks write those lines."""
        self.jobs += 1
        self.expected.update(f"{self.jobs} {line}" for line in lines)
        return f"echo >>ran {self.jobs}"

    def check(self) -> None:
        ran = tally(self.muster)
        assert not self.expected - ran, "work was lost"
        assert not ran - self.expected, "work was repeated"

    @contextmanager
    def array(self) -> Iterator[None]:
        count = self.dice.randrange(1, 60)
        note = self._expect(f"{step} {index}" for step in "ab" for index in range(count))
        job = self.instance.submit(f"""
            defaults: {{shell: sh}}
            steps:
              a: {{count: {count}, run: '{note} a $MUSTER_INDEX'}}
              b: {{needs: {{a: each}}, run: '{note} b $MUSTER_INDEX'}}
            """)
        yield
        self.muster("wait", job)

    @contextmanager
    def world(self) -> Iterator[None]:
        tasks = self.dice.randrange(2, 5)
        note = self._expect(range(tasks))
        check = f"{self.dice.choice(self._checks)} {tasks} $MUSTER_LOCAL_SIZE" if self._checks else "true"
        job = self.instance.submit(f"steps: {{a: {{tasks: {tasks}, run: '{check}; {note} $MUSTER_RANK'}}}}")
        yield
        self.muster("wait", job)

    @contextmanager
    def retries(self) -> Iterator[None]:
        """Index N fails N times, which for the last is once too often."""
        note = self._expect([*(f"{index} {attempt + 1}" for index in range(4)
                               for attempt in range(min(index, 2) + 1)), "tidied"])
        run = self.instance.attach(f"""
            defaults: {{shell: sh}}
            steps:
              a:
                count: 4
                retries: 2
                retry-delay: 50ms
                run: {note} $MUSTER_INDEX $MUSTER_ATTEMPT; [ $MUSTER_ATTEMPT -gt $MUSTER_INDEX ] || exit 7
              b: {{needs: {{a: failure}}, run: '{note} tidied'}}
              c: {{needs: a, run: '{note} wrongly'}}
            """)
        yield
        run.wait(7)

    @contextmanager
    def output(self) -> Iterator[None]:
        lines = self.dice.randrange(1, 200000)
        job = self.instance.submit(f"steps: {{a: {{run: 'seq {lines}; {self._expect(['once'])} once'}}}}")
        yield
        self.muster("wait", job)
        is_whole = self.muster("logs", f"{job}/a").lines == [str(line + 1) for line in range(lines)]
        assert is_whole, f"job {job}'s output has a gap or a repeat"
        usage = self.muster("usage", job, "--csv")
        assert len(usage.lines) == 2

    @contextmanager
    def launch(self) -> Iterator[None]:
        tasks = self.dice.randrange(1, 5)
        script = f"{self._expect(range(tasks))} $MUSTER_RANK; echo $MUSTER_RANK"
        launch = self.muster.start("exec", "-n", tasks, "sh", "-c", script)
        yield
        assert sorted(launch.wait().lines) == [str(rank) for rank in range(tasks)]

    @contextmanager
    def cancel(self) -> Iterator[None]:
        """Index 1 hangs in its first attempt. Resuming runs it again, and index 2, but not index 0."""
        note = self._expect(["0 1", "1 1", "1 2", "2 1"])
        sign = self.muster.folder / "hanging"
        job = self.instance.submit(f"""
            steps:
              a:
                count: 3
                max-running: 1
                run: |
                  {note} $MUSTER_INDEX $MUSTER_ATTEMPT
                  [ $MUSTER_INDEX$MUSTER_ATTEMPT != 11 ] || {{ : >{sign}; sleep inf; }}
            """)
        yield
        wait_until(sign.exists, f"job {job} hangs")
        sign.unlink()
        self.muster("cancel", job)
        assert steps_of(self.muster, job)["a"] == {"done": "0", "cancelled": "1-2"}
        self.muster("resume", job)

    @contextmanager
    def resize(self) -> Iterator[None]:
        """The step is resized from outside, and its indices take turns at the only licence."""
        note = self._expect(range(3))
        gate = self.muster.folder / "gate"
        gate.unlink(missing_ok=True)
        job = self.instance.submit(f"""
            steps:
              a:
                count: 3
                run: |
                  until [ -e {gate} ]; do sleep 0.05; done
                  muster resize --license seat=1 --wait
                  mkdir seat; {note} $MUSTER_INDEX; rmdir seat
            """)
        self.muster("resize", f"{job}/a", "--memory", f"{self.dice.randrange(1, 50)}M", "--timeout", "1h")
        gate.touch()
        yield
        self.muster("wait", job)
