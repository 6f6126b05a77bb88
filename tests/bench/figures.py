"""How the benchmark sums up repeated measurements."""

import statistics
from collections.abc import Sequence


def with_spread(values: Sequence[float], form: str = ".2f") -> str:
    """The median, and the quartiles in brackets."""
    if len(values) == 1:
        return f"{values[0]:{form}}"
    low, median, high = statistics.quantiles(values, method="inclusive")
    return f"{median:{form}} ({low:{form}} to {high:{form}})"


def print_row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def print_heading(*cells: str) -> None:
    print()
    print_row(*cells)
    print_row(*["---"] * len(cells))
