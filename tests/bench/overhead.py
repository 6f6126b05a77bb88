"""What each watcher costs a loaded server, as a ratio to an untraced run of the same round."""

import os
import statistics
import tempfile
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from .figures import print_heading, print_row, with_spread
from .watchers import WATCHERS
from .workloads import Workload


class Run(NamedTuple):
    rate: float
    machine_us: float  # of processor time for each call: client, server, probes and watcher
    watcher_us: float  # the watcher's own process
    lost: int
    miscounted: int


def _machine_seconds() -> float:
    user, nice, system, _idle, _iowait, irq, softirq = map(int, Path("/proc/stat").read_text().split()[1:8])
    return (user + nice + system + irq + softirq) / os.sysconf("SC_CLK_TCK")


def _process_seconds(pid: int | None) -> float:
    threads = Path(f"/proc/{pid}/task").iterdir() if pid else ()
    return sum(int((thread / "schedstat").read_text().split()[0]) for thread in threads) / 1e9


def _measure(workload: Workload, watcher: str, seconds: float) -> Run:
    with tempfile.TemporaryDirectory(prefix="bench-") as folder:
        with WATCHERS[watcher](workload, Path(folder)) as watch:
            machine, process = _machine_seconds(), _process_seconds(watch.pid)
            work = workload.run(seconds)
            machine, process = _machine_seconds() - machine, _process_seconds(watch.pid) - process
    is_counted = workload.makes_calls and watch.calls_seen is not None
    return Run(work.rate, 1e6 * machine / work.calls, 1e6 * process / work.calls, watch.lost,
               abs(work.calls - (watch.calls_seen or 0)) if is_counted else 0)


def print_overhead_heading() -> None:
    print_heading("Work", "Watcher", "Calls/s", "Of untraced", "CPU us/call", "Watcher's own", "Lost")


def compare(workload: Workload, watchers: Sequence[str], rounds: int, seconds: float) -> None:
    names = ["untraced", *(name for name in watchers if name == "rpcscope" or
                           (workload.makes_calls and (workload.is_nfs or name != "nfstrace")))]
    workload.run(seconds)  # Ganesha's pool grows, and the caches fill.
    runs: dict[str, list[Run]] = defaultdict(list)
    for turn in range(rounds):
        # The order changes, so that no watcher always follows the same one.
        for name in names[::-1] if turn % 2 else names:
            runs[name].append(_measure(workload, name, seconds))

    for name in names:
        rate, machine_us, watcher_us, _, _ = map(statistics.median, zip(*runs[name]))
        ratios = [run.rate / untraced.rate for run, untraced in zip(runs[name], runs["untraced"])]
        lost, miscounted = sum(run.lost for run in runs[name]), sum(run.miscounted for run in runs[name])
        watched = [with_spread(ratios), f"{machine_us:,.1f}", f"{watcher_us:,.1f}",
                   f"{lost:,}" + (f"; {miscounted} calls miscounted" if miscounted else "")]
        if name == "untraced":
            print_row(workload.title, name, f"{rate:,.0f}", "", f"{machine_us:,.1f}", "", "")
        else:
            print_row("", name, f"{rate:,.0f}", *watched)
