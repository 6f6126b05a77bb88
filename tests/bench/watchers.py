"""What watches a server while it is loaded: rpcscope, or one of its peers."""

import json
import re
import signal
import subprocess
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from labs.ganesha import NFS_PORT
from labs.outputs import Json
from labs.paths import RPCSCOPE
from labs.privileges import after_mounts
from labs.process import PATIENCE, Argument, LabError, background, wait_until

from .workloads import Workload

DEFAULT, SYSCALLS, BUDGET, NFSTRACE = "rpcscope", "rpcscope-syscalls", "rpcscope-budget", "nfstrace"
SPARES = "rpcscope-spares"
USUAL_WATCHERS = [DEFAULT, SYSCALLS, BUDGET, NFSTRACE]

_LOSSES = ("lost_events", "skipped_transfers", "uncertain_calls", "evicted_calls", "unreadable_buffers")


class Count(NamedTuple):
    """What a report says of the calls between two wall times."""

    calls: int
    is_estimate: bool
    coverage: float
    start: float
    end: float


@dataclass
class Watch:
    """`lost` (events or packets) and `count` are set when the watch ends."""

    pid: int | None = None
    lost: int = 0
    count: Count | None = None


Watcher = Callable[[Workload, Path], AbstractContextManager[Watch]]


@contextmanager
def _running(folder: Path, ready: str, *command: Argument) -> Iterator[int]:
    log = folder / "log"
    with open(log, "w") as output, background(*command, stdout=output, stderr=subprocess.STDOUT,
                                              cwd=folder) as process:
        wait_until(lambda: ready in log.read_text() or process.poll() is not None, f"{command[0]} to start")
        yield process.pid
        process.send_signal(signal.SIGINT)
        if process.wait(PATIENCE) != 0:
            raise LabError(f"{command[0]} failed:\n{log.read_text()[-2000:]}")


def _dropped_packets(folder: Path, pattern: str) -> int:
    if not (found := re.search(pattern, (folder / "log").read_text())):
        raise LabError(f"no count of dropped packets in:\n{(folder / 'log').read_text()[-2000:]}")
    return int(found[1])


def _count_in(report: Json) -> Count:
    totals = report["totals"]
    # Before Python 3.11, neither nanoseconds nor the Z can be parsed.
    start = datetime.fromisoformat(report["source"]["start"][:26] + "+00:00").timestamp()
    return Count(totals.get("estimated_calls", totals["calls"]), "estimated_calls" in totals,
                 report["quality"].get("coverage", 1), start, start + report["duration_ns"] / 1e9)


@contextmanager
def rpcscope(workload: Workload, folder: Path, *options: Argument,
             wrapper: Sequence[Argument] = ()) -> Iterator[Watch]:
    report_file = folder / "report.json"
    with _running(folder, "Tracing ", *wrapper, RPCSCOPE, "trace", "-p", workload.pid,
                  "--json", report_file, *options) as pid:
        watch = Watch(pid)
        yield watch
    report = json.loads(report_file.read_text())
    watch.lost = sum(report["quality"][key] for key in _LOSSES)
    watch.count = _count_in(report)


@contextmanager
def hooks_alone(workload: Workload, folder: Path) -> Iterator[Watch]:
    """rpcscope on a process that does nothing, so every probe leaves at its first test."""
    with background("sleep", "infinity") as idle, rpcscope(workload._replace(pid=idle.pid), folder) as watch:
        yield Watch(watch.pid)


@contextmanager
def nfstrace(_workload: Workload, folder: Path) -> Iterator[Watch]:
    with _running(folder, "Processing packets", "stdbuf", "-oL", "nfstrace", "--mode=live", "--interface=lo",
                  f"--filtration=port {NFS_PORT}", "--analysis=libbreakdown.so") as pid:
        watch = Watch(pid)
        yield watch
    watch.lost = _dropped_packets(folder, r"dropped by kernel\s*:\s*(\d+)")


@contextmanager
def tcpdump(_workload: Workload, folder: Path, *options: Argument) -> Iterator[Watch]:
    """It only writes `capture.pcap`: the analysis that would follow is not counted."""
    with _running(folder, "listening on", "tcpdump", "-i", "lo", "-Z", "root", "-w", folder / "capture.pcap",
                  *options) as pid:
        watch = Watch(pid)
        yield watch
    watch.lost = _dropped_packets(folder, r"(\d+) packets? dropped by kernel")


WATCHERS: dict[str, Watcher] = {
    DEFAULT: rpcscope,
    SYSCALLS: lambda workload, folder: rpcscope(workload, folder, "--hooks", "syscalls"),
    BUDGET: lambda workload, folder: rpcscope(workload, folder, "--budget", "2%"),
    NFSTRACE: nfstrace,
    "tcpdump": tcpdump,
    "hooks-alone": hooks_alone,
    # With no preempt= option in sight, a kernel from 7.0 on gets spare probes.
    SPARES: lambda workload, folder: rpcscope(
        workload, folder, wrapper=after_mounts("mount --bind /dev/null /proc/cmdline")),
}


def suits(watcher: str, workload: Workload) -> bool:
    if watcher in (SYSCALLS, NFSTRACE) and not workload.is_ganesha:
        return False
    return workload.makes_calls or watcher in (DEFAULT, SYSCALLS, BUDGET)
