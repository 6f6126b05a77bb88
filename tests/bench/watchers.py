"""What watches a server while it is loaded: nothing, rpcscope, or one of its peers."""

import json
import re
import signal
import subprocess
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from pathlib import Path

from labs.ganesha import NFS_PORT
from labs.paths import RPCSCOPE
from labs.process import PATIENCE, Argument, LabError, background, wait_until

from .workloads import Workload

_LOSSES = ("lost_events", "uncertain_calls", "evicted_calls", "unreadable_buffers")


@dataclass
class Watch:
    """`lost` (events or packets) and `calls_seen` are set when the watch ends."""

    pid: int | None = None
    lost: int = 0
    calls_seen: int | None = None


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


@contextmanager
def nobody(_workload: Workload, _folder: Path) -> Iterator[Watch]:
    yield Watch()


@contextmanager
def rpcscope(workload: Workload, folder: Path, *options: Argument) -> Iterator[Watch]:
    report_file = folder / "report.json"
    with _running(folder, "Tracing ", RPCSCOPE, "trace", "-p", workload.pid, "--json", report_file,
                  *options) as pid:
        watch = Watch(pid)
        yield watch
    report = json.loads(report_file.read_text())
    watch.lost = sum(report["quality"][key] for key in _LOSSES)
    watch.calls_seen = report["totals"]["calls"]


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


WATCHERS: dict[str, Watcher] = {"untraced": nobody, "rpcscope": rpcscope, "hooks-alone": hooks_alone,
                                "nfstrace": nfstrace, "tcpdump": tcpdump}
