"""How fast rpcscope starts and reads files, and how much memory it takes."""

import json
import re
import subprocess
import tempfile
import time
from pathlib import Path

from labs.paths import RPCSCOPE
from labs.process import Argument, LabError, background, run

from . import watchers
from .figures import Estimate, mean
from .load import run_for
from .targets import MOST_MEMORY_MIB, REPLAY_CALLS_PER_SECOND, Line, at_least, at_most
from .workloads import MIB, Workload


def _seconds_on_one_core(*command: Argument) -> float:
    start = time.monotonic()
    run("taskset", "--cpu-list", 0, *command, timeout=600)
    return time.monotonic() - start


def _calls_in(file: Path) -> int:
    return int(json.loads(run(RPCSCOPE, "report", file, "--json", "-"))["totals"]["calls"])


def start_up(workload: Workload, rounds: int) -> Line:
    times = []
    for _ in range(rounds):
        start = time.monotonic()
        with background(RPCSCOPE, "trace", "-p", workload.pid, stderr=subprocess.PIPE, text=True) as tracer:
            if not any(line.startswith("Tracing ") for line in tracer.stderr or ()):
                raise LabError("rpcscope did not start")
            times.append(time.monotonic() - start)
    return Line("Start to `Tracing`", f"{mean(times):.2f} s")


def replay(workload: Workload, rounds: int, seconds: float) -> Line:
    with tempfile.TemporaryDirectory(prefix="bench-") as folder:
        recording = Path(folder) / "recording"
        with watchers.rpcscope(workload, Path(folder), "--record", recording):
            _, server_rate = run_for(workload, 5 * seconds)
        calls = _calls_in(recording)
        rate = mean([calls / _seconds_on_one_core(RPCSCOPE, "report", recording) for _ in range(rounds)])
    return Line(f"Replay of {calls:,} calls ({workload.title})",
                f"{rate:,.0f} calls/s, {rate.value / server_rate:.1f} times the server's rate",
                f"{REPLAY_CALLS_PER_SECOND:,}", at_least(rate, REPLAY_CALLS_PER_SECOND))


def read_capture(workload: Workload, rounds: int, seconds: float) -> Line:
    with tempfile.TemporaryDirectory(prefix="bench-") as folder:
        with watchers.tcpdump(workload, Path(folder), "--buffer-size", 512 * 1024):
            run_for(workload, seconds)
        capture = Path(folder) / "capture.pcap"
        peers: dict[str, list[Argument]] = {
            "nfstrace": ["nfstrace", "--mode=stat", f"--ifile={capture}", "--analysis=libbreakdown.so",
                         f"--log={folder}/nfstrace.log"],
            "tshark": ["tshark", "-n", "-q", "-r", capture, "-z", "rpc,srt,100003,3"],
        }
        ratios: dict[str, list[float]] = {name: [] for name in peers}
        for _ in range(rounds):
            own = _seconds_on_one_core(RPCSCOPE, "report", capture)
            for name, command in peers.items():
                ratios[name].append(_seconds_on_one_core("env", "-C", folder, *command) / own)
        return Line(f"Capture of {_calls_in(capture):,} calls ({workload.title})",
                    ", ".join(f"{mean(ratios[name]):.1f} times as fast as {name}" for name in peers))


def _memory_mib(pid: int | None) -> tuple[float, float]:
    """The process's peak without its view of the ring buffer, and what its BPF maps and programs hold."""
    process = Path(f"/proc/{pid}")
    peak = int(re.findall(r"VmHWM:\s+(\d+)", (process / "status").read_text())[0])
    mapped = re.findall(r"bpf-map\n(?:.*\n)*?Rss:\s+(\d+)", (process / "smaps").read_text())
    descriptors = "".join(file.read_text() for file in (process / "fdinfo").iterdir())
    sizes = re.findall(r"memlock:\s+(\d+)\n((?:map|prog)_id:\s+\d+)", descriptors)
    held = {name: int(size) for size, name in sizes}
    return (peak - sum(map(int, mapped))) / 1024, sum(held.values()) / MIB


def memory(workload: Workload) -> Line:
    figures, calls = [], 0
    with (tempfile.TemporaryDirectory(prefix="bench-") as folder,
          watchers.rpcscope(workload, Path(folder)) as watch):
        # In seconds. The first is long enough to fill the tables of recent calls.
        for length in (8, 72):
            calls += run_for(workload, length)[0]
            process, kernel = _memory_mib(watch.pid)
            figures.append(f"{process + kernel:.0f} MiB after {calls:,} calls")
    return Line(f"Peak memory ({workload.title})", f"{', '.join(figures)}; {kernel:.0f} MiB of it is BPF's",
                f"{MOST_MEMORY_MIB} MiB", at_most(Estimate(process + kernel), MOST_MEMORY_MIB))
