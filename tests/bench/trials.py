"""Traced windows of one running load, each between two untraced ones."""

import math
import os
import random
import tempfile
import time
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

from .load import Load, Work, running
from .watchers import BUDGET, WATCHERS, Watch
from .workloads import Workload

_WARM_UP_WINDOWS = 4  # Ganesha's pool grows, and the caches fill
_AFTER_WATCHER = 0.1  # seconds, in which the kernel frees a watcher's maps and buffers
_START_AND_STOP = 1.0  # seconds that a watcher takes for both, roughly
# rpcscope reads /proc about once a second. A window at a fixed time would always meet that, or never.
_LONGEST_DELAY = 1.0


class Timing(NamedTuple):
    rounds: int
    settle: float  # the least seconds from a watcher's start to its window
    traced: float
    untraced: float  # on each side

    @property
    def seconds(self) -> float:
        return self.rounds * (self.settle + _LONGEST_DELAY + self.traced + 2 * self.untraced
                              + _START_AND_STOP)


class Window(NamedTuple):
    work: Work
    machine_seconds: float  # of processor time: client, server, probes and watcher
    watcher_seconds: float  # the watcher's own process


class Trial(NamedTuple):
    """No window is in two trials, so that they are independent, as their confidence interval assumes."""

    before: Window
    traced: Window
    after: Window
    watch: Watch
    calls_made: float  # by the load's own count, in the stretch of time that rpcscope's report covers

    @property
    def untraced_rate(self) -> float:
        return (self.before.work.rate + self.after.work.rate) / 2


def _timing(workload: Workload, watcher: str, rounds: int, seconds: float) -> Timing:
    if watcher == BUDGET and workload.has_long_calls:
        # One of rpcscope's windows then lasts 2 s, and the gap that pays for it some 20 s.
        return Timing(math.ceil(rounds / 6), settle=0, traced=160 * seconds, untraced=20 * seconds)
    if watcher == BUDGET or workload.may_overload:
        # rpcscope may then trace in windows of its own, and ours must span several of them.
        return Timing(math.ceil(rounds / 3), settle=1, traced=8 * seconds, untraced=4 * seconds)
    # rpcscope holds events for 0.1 s before it does most of its work on them.
    return Timing(rounds, settle=0.3, traced=seconds, untraced=seconds)


def _machine_seconds() -> float:
    user, nice, system, _idle, _iowait, irq, softirq = map(int, Path("/proc/stat").read_text().split()[1:8])
    return (user + nice + system + irq + softirq) / os.sysconf("SC_CLK_TCK")


def _process_seconds(pid: int | None) -> float:
    # The clock that clock_getcpuclockid() names. Unlike /proc's schedstat, it keeps threads that have ended.
    return time.clock_gettime(~pid << 3 | 2) if pid else 0


def _window(load: Load, seconds: float, watcher_pid: int | None = None) -> Window:
    machine, process = _machine_seconds(), _process_seconds(watcher_pid)
    work = load.work_during(seconds)
    process = _process_seconds(watcher_pid) - process
    return Window(work, _machine_seconds() - machine, process)


def _trial(workload: Workload, load: Load, watcher: str, timing: Timing, delay: float) -> Trial:
    before = _window(load, timing.untraced)
    with ExitStack() as watching:
        folder = Path(watching.enter_context(tempfile.TemporaryDirectory(prefix="bench-")))
        # Only the report will tell at which instants the trace began and ended.
        with load.taking_notes():
            watch = watching.enter_context(WATCHERS[watcher](workload, folder))
        time.sleep(timing.settle + delay)
        traced = _window(load, timing.traced, watch.pid)
        with load.taking_notes():
            watching.close()
    time.sleep(_AFTER_WATCHER)
    after = _window(load, timing.untraced)
    calls_made = load.calls_between(watch.count.start, watch.count.end) if watch.count else 0
    return Trial(before, traced, after, watch, calls_made)


def run_trials(workload: Workload, watchers: Sequence[str], rounds: int, seconds: float,
               seed: int) -> dict[str, list[Trial]]:
    timings = {watcher: _timing(workload, watcher, rounds, seconds) for watcher in watchers}
    order = [watcher for watcher in watchers for _ in range(timings[watcher].rounds)]
    chance = random.Random(f"{seed} {workload.name}")
    chance.shuffle(order)
    trials: dict[str, list[Trial]] = {watcher: [] for watcher in watchers}
    with running(workload, sum(timing.seconds for timing in timings.values())) as load:
        time.sleep(_WARM_UP_WINDOWS * seconds)
        for watcher in order:
            delay = chance.uniform(0, _LONGEST_DELAY)
            trials[watcher].append(_trial(workload, load, watcher, timings[watcher], delay))
    return trials
