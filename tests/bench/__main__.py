"""Prints the tables of docs/performance.md."""

import argparse
import os
import platform
import re
from collections.abc import Iterator
from pathlib import Path

from labs.isolation import isolate

from . import footprint, overhead
from .load import run_for
from .targets import Line, judge, print_targets
from .watchers import USUAL_WATCHERS, WATCHERS
from .workloads import afs_workloads, fast_workloads, nfs_workloads

NFS_ROWS = ["null-deep", "null-serial", "mix", "bulk", "bystander"]
AFS_ROWS = ["afs-fetch", "afs-status"]
FAST_ROWS = ["fast-server", "fast-paced"]
LOAD_ROWS = NFS_ROWS + AFS_ROWS + FAST_ROWS
OTHER_ROWS = ["start", "replay", "capture", "memory"]
ROWS = LOAD_ROWS + OTHER_ROWS


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="scripts/bench", description="Run it on an otherwise idle machine.")
    parser.add_argument("rows", nargs="*", metavar="ROW", help=f"{', '.join(ROWS)}; all by default")
    parser.add_argument("--rounds", type=int, default=12,
                        help="traced windows of each watcher (default 12); under a budget and on the fast "
                             "server there are a third as many, 8 times as long")
    parser.add_argument("--seconds", type=float, default=0.25, help="the length of a window (default 0.25)")
    parser.add_argument("--seed", type=int, default=1, help="for the order of the windows (default 1)")
    parser.add_argument("--watcher", action="append", choices=list(WATCHERS),
                        help=f"only this (repeatable); by default {', '.join(USUAL_WATCHERS)}")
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


def measure_overhead(rows: set[str], arguments: argparse.Namespace) -> Iterator[Line]:
    watchers = list(dict.fromkeys(arguments.watcher or USUAL_WATCHERS))
    overhead.print_overhead_heading()
    for names, lab in ((NFS_ROWS, nfs_workloads), (AFS_ROWS, afs_workloads), (FAST_ROWS, fast_workloads)):
        if not rows & set(names):
            continue
        with lab() as workloads:
            for workload in workloads:
                if workload.name in rows:
                    yield from judge(workload, overhead.compare(workload, watchers, arguments.rounds,
                                                                arguments.seconds, arguments.seed))


def measure_footprint(rows: set[str], rounds: int, seconds: float) -> Iterator[Line]:
    with nfs_workloads() as workloads:
        load = {workload.name: workload for workload in workloads}
        run_for(load["null-deep"], seconds)
        if "start" in rows:
            yield footprint.start_up(load["null-deep"], rounds)
        if "replay" in rows:
            for name in ("null-deep", "mix"):
                yield footprint.replay(load[name], rounds, seconds)
        if "capture" in rows:
            for name, length in (("null-deep", seconds), ("mix", seconds), ("bulk", seconds / 8)):
                yield footprint.read_capture(load[name], min(rounds, 3), length)
        if "memory" in rows:
            yield footprint.memory(load["null-deep"])


def main() -> None:
    arguments = parse_arguments()
    rows = set(arguments.rows or ROWS)
    isolate()
    print(f"{describe_machine()}. {arguments.rounds} windows of {arguments.seconds:g} s, in the order of "
          f"seed {arguments.seed}. Brackets hold 95% confidence intervals.")
    lines: list[Line] = []
    if rows & set(LOAD_ROWS):
        lines += measure_overhead(rows, arguments)
    if rows & set(OTHER_ROWS):
        # A file's worth of calls takes longer than a window.
        lines += measure_footprint(rows, arguments.rounds, 4 * arguments.seconds)
    print_targets(lines)


main()
