"""Measures what each watcher costs a loaded server, and prints it in detail."""

import tempfile
from collections.abc import Sequence
from pathlib import Path

from .figures import print_heading, print_row
from .load import run_for
from .outcome import Outcome, machine_us_per_call, rate_in
from .trials import run_trials
from .watchers import DEFAULT, SPARES, SYSCALLS, WATCHERS, suits
from .workloads import Workload


def _miscounted(workload: Workload, watcher: str, seconds: float) -> int | None:
    """A running load's calls straddle a trace's edges, so an exact check takes a load of its own."""
    if watcher not in (DEFAULT, SYSCALLS, SPARES) or not workload.makes_calls:
        return None
    with (tempfile.TemporaryDirectory(prefix="bench-") as folder,
          WATCHERS[watcher](workload, Path(folder)) as watch):
        calls, _ = run_for(workload, seconds)
    return abs(watch.count.calls - calls) if watch.count and not watch.count.is_estimate else None


def _rate_text(rate: float) -> str:
    return f"{rate:,.0f}" if rate >= 100 else f"{rate:.2f}"


def print_overhead_heading() -> None:
    print_heading("Work", "Watcher", "Calls/s", "Of untraced", "CPU us/call", "Watcher's own", "Lost",
                  "Count")


def compare(workload: Workload, watchers: Sequence[str], rounds: int, seconds: float,
            seed: int) -> dict[str, Outcome]:
    watchers = [watcher for watcher in watchers if suits(watcher, workload)]
    if not watchers:
        return {}
    outcomes = {watcher: Outcome(trials, _miscounted(workload, watcher, 2 * seconds))
                for watcher, trials in run_trials(workload, watchers, rounds, seconds, seed).items()}

    untraced = [window for outcome in outcomes.values() for trial in outcome.trials
                for window in (trial.before, trial.after)]
    print_row(workload.title, "untraced", _rate_text(rate_in(untraced)), "",
              f"{machine_us_per_call(untraced):,.1f}", "", "", "")
    for watcher, outcome in outcomes.items():
        print_row("", watcher, _rate_text(rate_in(outcome.windows)), f"{outcome.share_kept:.3f}",
                  f"{machine_us_per_call(outcome.windows):,.1f}", f"{outcome.own_us_per_call.value:,.2f}",
                  f"{outcome.lost:,}", outcome.describe_count() if workload.makes_calls else "")
    return outcomes
