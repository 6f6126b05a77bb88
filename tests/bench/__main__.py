"""Prints the tables of docs/performance.md."""

import argparse
import os
import platform
import re
from pathlib import Path

from labs.isolation import isolate

from . import footprint, overhead
from .figures import print_heading
from .watchers import WATCHERS
from .workloads import afs_workloads, nfs_workloads

NFS_ROWS = ["null-deep", "null-serial", "mix", "bulk", "bystander"]
AFS_ROWS = ["afs-fetch", "afs-status"]
OTHER_ROWS = ["start", "replay", "capture", "memory"]
ROWS = NFS_ROWS + AFS_ROWS + OTHER_ROWS


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="scripts/bench", description="Run it on an otherwise idle machine.")
    parser.add_argument("rows", nargs="*", metavar="ROW", help=f"{', '.join(ROWS)}; all by default")
    parser.add_argument("--rounds", type=int, default=9, help="runs of each (default 9)")
    parser.add_argument("--seconds", type=float, default=1, help="the length of a run (default 1)")
    parser.add_argument("--watcher", action="append", choices=list(WATCHERS)[1:],
                        help="only this (repeatable)")
    arguments = parser.parse_args()
    if unknown := set(arguments.rows) - set(ROWS):
        parser.error(f"no row is called {', '.join(sorted(unknown))}")
    if arguments.rounds < 1 or not arguments.seconds > 0:
        parser.error("--rounds and --seconds must be above zero")
    return arguments


def describe_machine() -> str:
    models = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    model = models[0] if models else platform.machine()
    return f"{len(os.sched_getaffinity(0))} cores of {model}, Linux {platform.release()}"


def measure_footprint(rows: set[str], rounds: int, seconds: float) -> None:
    print_heading("Measure", "Result")
    with nfs_workloads() as workloads:
        load = {workload.name: workload for workload in workloads}
        load["null-deep"].run(seconds)
        if "start" in rows:
            footprint.start_up(load["null-deep"], rounds)
        if "replay" in rows:
            for name in ("null-deep", "mix"):
                footprint.replay(load[name], rounds, seconds)
        if "capture" in rows:
            for name, length in (("null-deep", seconds), ("mix", seconds), ("bulk", seconds / 8)):
                footprint.read_capture(load[name], min(rounds, 3), length)
        if "memory" in rows:
            footprint.memory(load["null-deep"])


def main() -> None:
    arguments = parse_arguments()
    rows = set(arguments.rows or ROWS)
    isolate()
    print(f"{describe_machine()}. Medians of {arguments.rounds} runs of {arguments.seconds:g} s, "
          "with their quartiles.")
    if rows & set(NFS_ROWS + AFS_ROWS):
        overhead.print_overhead_heading()
    for names, lab in ((NFS_ROWS, nfs_workloads), (AFS_ROWS, afs_workloads)):
        if not rows & set(names):
            continue
        with lab() as workloads:
            for workload in workloads:
                if workload.name in rows:
                    overhead.compare(workload, arguments.watcher or list(WATCHERS)[1:], arguments.rounds,
                                     arguments.seconds)
    if rows & set(OTHER_ROWS):
        measure_footprint(rows, arguments.rounds, arguments.seconds)


main()
