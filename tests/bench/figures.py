"""How the benchmark sums up repeated measurements."""

import math
import statistics
from collections.abc import Sequence
from typing import NamedTuple


class Estimate(NamedTuple):
    value: float
    margin: float = 0  # half of its 95% confidence interval; infinite after one measurement

    def __format__(self, form: str) -> str:
        if self.margin in (0, math.inf):
            return f"{self.value:{form}}"
        low, high = self.value - self.margin, self.value + self.margin
        return f"{self.value:{form}} ({low:{form}} to {high:{form}})"

    def minus(self, other: "Estimate") -> "Estimate":
        return Estimate(self.value - other.value, math.hypot(self.margin, other.margin))


def _students_t(degrees: int) -> float:
    """Its 97.5th percentile. The series is within 0.3% from where the table ends."""
    table = (12.706, 4.303, 3.182, 2.776, 2.571, 2.447, 2.365)
    return table[degrees - 1] if degrees <= len(table) else 1.96 + 2.372 / degrees + 2.823 / degrees ** 2


def ratio_of_sums(pairs: Sequence[tuple[float, float]]) -> Estimate:
    """Of independent (numerator, denominator) pairs. Unlike a mean of ratios, it bears a stalled window."""
    numerator, denominator = map(sum, zip(*pairs))
    ratio = numerator / denominator if denominator else math.nan
    if len(pairs) == 1 or not denominator:
        return Estimate(ratio, math.inf)
    scatter = statistics.stdev(above - ratio * below for above, below in pairs)
    return Estimate(ratio, _students_t(len(pairs) - 1) * scatter * math.sqrt(len(pairs)) / denominator)


def mean(values: Sequence[float]) -> Estimate:
    return ratio_of_sums([(value, 1) for value in values])


def print_row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def print_heading(*cells: str) -> None:
    print()
    print_row(*cells)
    print_row(*["---"] * len(cells))
