"""What rpcscope aims for on two saturated cores, and the table that says how much of it is met."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from .figures import Estimate, print_heading, print_row
from .outcome import Outcome, rate_in
from .watchers import BUDGET, DEFAULT, NFSTRACE, SYSCALLS
from .workloads import Workload

# Shares of the untraced throughput. A bystander's system call may take 1.02 times as long.
_SHARE_BY_DEFAULT = {"null-deep": 0.88, "null-serial": 0.88, "mix": 0.90, "bulk": 0.98, "bystander": 1 / 1.02,
                     "afs-fetch": 0.88, "afs-status": 0.88}
_SHARE_ON_SYSTEM_CALLS = 0.83
_SHARE_UNDER_BUDGET = 0.97

_AHEAD_OF_NFSTRACE = ("null-deep", "null-serial", "mix")
_ORDINARY_CALLS = ("null-deep", "null-serial", "mix", "afs-status")
_MOST_OWN_US_PER_CALL = 1
_LARGEST_ERROR = 0.05
_EXACT_CALLS_PER_SECOND = 500_000
REPLAY_CALLS_PER_SECOND = 1_000_000
MOST_MEMORY_MIB = 128


class Line(NamedTuple):
    measure: str
    now: str
    target: str = ""
    verdict: str = ""


def _verdict(is_met: bool, is_sure: bool = True) -> str:
    return ("" if is_sure else "probably ") + ("met" if is_met else "MISSED")


def at_least(estimate: Estimate, target: float) -> str:
    return _verdict(estimate.value >= target, abs(estimate.value - target) >= estimate.margin)


def at_most(estimate: Estimate, target: float) -> str:
    return _verdict(estimate.value <= target, abs(estimate.value - target) >= estimate.margin)


def _share(measure: str, outcome: Outcome, target: float) -> Line:
    return Line(measure, f"{outcome.share_kept:.3f}", f"{target:.2f}", at_least(outcome.share_kept, target))


def _totals(measure: str, outcome: Outcome) -> Line:
    return Line(measure, outcome.describe_count(), f"within {_LARGEST_ERROR:.0%}",
                _verdict(outcome.worst_error <= _LARGEST_ERROR))


def _by_default(workload: Workload, outcome: Outcome, nfstrace: Outcome | None) -> Iterator[Line]:
    if workload.name in _SHARE_BY_DEFAULT:
        yield _share("throughput kept", outcome, _SHARE_BY_DEFAULT[workload.name])
    if nfstrace and workload.name in _AHEAD_OF_NFSTRACE:
        lead = outcome.share_kept.minus(nfstrace.share_kept)
        yield Line("lead over nfstrace", f"{lead:+.3f}", "above 0", at_least(lead, 0))
    if workload.name in _ORDINARY_CALLS:
        own = outcome.own_us_per_call
        yield Line("the tracer's own CPU", f"{own:.2f} us a call", f"{_MOST_OWN_US_PER_CALL} us",
                   at_most(own, _MOST_OWN_US_PER_CALL))
    rate = rate_in(outcome.windows)
    count = f"{rate:,.0f} calls/s: {outcome.describe_count()}"
    if workload.name == "fast-paced":
        yield Line("counted exactly", count, f"{_EXACT_CALLS_PER_SECOND:,} calls/s",
                   _verdict(outcome.is_exact and rate >= _EXACT_CALLS_PER_SECOND))
    elif workload.may_overload:
        yield Line("count", count)
    elif workload.makes_calls:
        yield Line("count", outcome.describe_count(), "exact", _verdict(outcome.is_exact))


def _lines(workload: Workload, outcomes: Mapping[str, Outcome]) -> Iterator[Line]:
    if DEFAULT in outcomes:
        yield from _by_default(workload, outcomes[DEFAULT], outcomes.get(NFSTRACE))
    if SYSCALLS in outcomes and workload.makes_calls:
        yield _share("kept on system call hooks", outcomes[SYSCALLS], _SHARE_ON_SYSTEM_CALLS)
    if BUDGET in outcomes:
        yield _share("kept with `--budget 2%`", outcomes[BUDGET], _SHARE_UNDER_BUDGET)
        if workload.makes_calls:
            yield _totals("totals with `--budget 2%`", outcomes[BUDGET])


def judge(workload: Workload, outcomes: Mapping[str, Outcome]) -> list[Line]:
    return [line._replace(measure=f"{workload.title}: {line.measure}") for line in _lines(workload, outcomes)]


def print_targets(lines: Sequence[Line]) -> None:
    print_heading("Work", "Now", "Target", "Verdict")
    for line in lines:
        print_row(*line)
    print('\n"Probably" means that the target lies within the interval: more --rounds will tell.')
