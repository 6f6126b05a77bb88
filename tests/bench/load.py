"""A load that keeps running while watchers come and go."""

import bisect
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from labs.process import PATIENCE, wait_until

from .progress import Progress, progress_file
from .workloads import Workload

_NOTE_INTERVAL = 0.002


class Work(NamedTuple):
    calls: float
    seconds: float

    @property
    def rate(self) -> float:
        return self.calls / self.seconds


class Load:
    def __init__(self, progress: Progress, bytes_per_call: int | None) -> None:
        self._progress = progress
        self._bytes_per_call = bytes_per_call
        self._notes: list[tuple[float, float]] = []  # wall times, and the calls done by then

    @property
    def calls_answered(self) -> int:
        return int(self._progress.calls)

    def calls_done(self) -> float:
        """With the part of a long call that is done."""
        return self._progress.bytes / self._bytes_per_call if self._bytes_per_call else self.calls_answered

    def work_during(self, seconds: float) -> Work:
        """It only sleeps, and so takes nothing from the load."""
        start, calls = time.monotonic(), self.calls_done()
        time.sleep(seconds)
        return Work(self.calls_done() - calls, time.monotonic() - start)

    @contextmanager
    def taking_notes(self) -> Iterator[None]:
        """Lets calls_between() answer for instants in the block. It polls, so keep it out of windows."""
        enough = threading.Event()

        def take_notes() -> None:
            while not enough.wait(_NOTE_INTERVAL):
                self._take_note()

        self._take_note()
        thread = threading.Thread(target=take_notes)
        thread.start()
        try:
            yield
        finally:
            enough.set()
            thread.join()
        self._take_note()

    def calls_between(self, start: float, end: float) -> float:
        """Both are wall times."""
        return self._calls_at(end) - self._calls_at(start)

    def _take_note(self) -> None:
        self._notes.append((time.time(), self.calls_done()))

    def _calls_at(self, instant: float) -> float:
        after = bisect.bisect(self._notes, (instant,), 1, len(self._notes) - 1)
        (start, first), (end, last) = self._notes[after - 1:after + 1]
        return first + (last - first) * (instant - start) / (end - start)


@contextmanager
def running(workload: Workload, expected_seconds: float) -> Iterator[Load]:
    """The block's end waits for the open calls, so `calls_answered` is then all that the load has made."""
    with progress_file(10 * expected_seconds + 5 * PATIENCE) as (file, progress), workload.client(file):
        load = Load(progress, workload.bytes_per_call)
        wait_until(load.calls_done, f"the load of {workload.name} to start")
        yield load
        progress.should_stop = True


def run_for(workload: Workload, seconds: float) -> tuple[int, float]:
    """A load from its start to its end: exactly how many calls it made, and their rate."""
    with running(workload, seconds) as load:
        work = load.work_during(seconds)
    return load.calls_answered, work.rate
