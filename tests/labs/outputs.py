"""What must hold for the outputs of every trace, whatever was traced."""

import functools
import json
from typing import Any

import jsonschema

from .paths import SCHEMAS

Json = dict[str, Any]

# Validation takes about a millisecond a call.
_CALLS_VALIDATED = 300
# The kernel's clock for BPF and the one for user space can differ by a little.
CLOCK_SLACK_NS = 100_000


@functools.cache
def _validator(name: str) -> Any:
    path = SCHEMAS / f"{name}.schema.json"
    schema = json.loads(path.read_text())
    resolver = jsonschema.RefResolver(path.as_uri(), schema)
    return jsonschema.validators.validator_for(schema)(schema, resolver=resolver)


def validate(document: Json, schema: str) -> None:
    """Checks a document against docs/schemas/SCHEMA.schema.json."""
    _validator(schema).validate(document)


def phase(call: Json, *names: str) -> int:
    """The nanoseconds that a call, or a row of the report, spent in these phases."""
    return sum(call["phases_ns"].get(name, 0) for name in names)


def check_between(call: Json, name: str, planted_ns: float, most_ns: float) -> None:
    """A phase has nearly all of a planted delay, and no more than a clock outside the tracer allows."""
    assert 0.9 * planted_ns <= phase(call, name) <= most_ns + CLOCK_SLACK_NS, (
        f"{name} is not between {planted_ns} and {most_ns} ns: {call}")


def check_phases(call: Json) -> None:
    durations = call["phases_ns"].values()
    assert all(duration >= 0 for duration in durations), f"a phase is negative: {call}"
    assert sum(durations) == call["total_ns"], f"the phases do not add up: {call}"


def check_outputs(report: Json, calls: list[Json]) -> None:
    for call in [*calls, *report["slowest"], *report["in_flight"]]:
        check_phases(call)
    validate(report, "report")
    for call in calls[::len(calls) // _CALLS_VALIDATED + 1]:
        validate(call, "call")
