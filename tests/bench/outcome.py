"""What the trials of one watcher on one load come to."""

import statistics
from collections.abc import Sequence
from typing import NamedTuple

from .figures import Estimate, ratio_of_sums
from .trials import Trial, Window


def rate_in(windows: Sequence[Window]) -> float:
    return statistics.fmean(window.work.rate for window in windows)


def machine_us_per_call(windows: Sequence[Window]) -> float:
    return ratio_of_sums([(1e6 * window.machine_seconds, window.work.calls) for window in windows]).value


class Outcome(NamedTuple):
    trials: Sequence[Trial]
    miscounted: int | None  # in a load that began and ended within one trace, if there was one

    @property
    def windows(self) -> list[Window]:
        return [trial.traced for trial in self.trials]

    @property
    def share_kept(self) -> Estimate:
        return ratio_of_sums([(trial.traced.work.rate, trial.untraced_rate) for trial in self.trials])

    @property
    def own_us_per_call(self) -> Estimate:
        return ratio_of_sums([(1e6 * window.watcher_seconds, window.work.calls) for window in self.windows])

    @property
    def lost(self) -> int:
        return sum(trial.watch.lost for trial in self.trials)

    @property
    def is_exact(self) -> bool:
        has_estimates = any(trial.watch.count and trial.watch.count.is_estimate for trial in self.trials)
        return self.miscounted == 0 and not self.lost and not has_estimates

    @property
    def worst_error(self) -> float:
        """Of any trace's total. A call of which the trace saw a part is right whether it counts or not."""
        return max(max(0, abs(counted - made) - 1) / max(1, made) for counted, made in self._totals())

    def describe_count(self) -> str:
        if self.is_exact:
            return "exact"
        coverages = [trial.watch.count.coverage for trial in self.trials if trial.watch.count]
        if not coverages:
            return ""
        error = ratio_of_sums(self._totals()).value - 1
        text = f"covered {statistics.fmean(coverages):.0%}, total {error:+.1%}, worst {self.worst_error:.1%}"
        return text + (f"; {self.miscounted:,} calls miscounted" if self.miscounted else "")

    def _totals(self) -> list[tuple[float, float]]:
        return [(trial.watch.count.calls, trial.calls_made) for trial in self.trials if trial.watch.count]
