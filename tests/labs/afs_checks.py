"""Holds a trace of the cell against what its clients know."""

from collections import Counter
from collections.abc import Iterable

from . import afs, rx
from .afs_client import VBUSY, Issued, issue
from .outputs import Json
from .process import LabError
from .tracer import Tracer

# The fileserver delays the aborts that follow this many identical ones on a channel.
ABORT_THRESHOLD = 10
ABORT_DELAY_NS = 3_000_000_000

_ABORT_NAMES = {102: "VNOVNODE", 103: "VNOVOL", VBUSY: "VBUSY"}


def address(endpoint: str) -> str:
    return endpoint.rpartition(":")[0]


def served(trace: Tracer, client: str = afs.CLIENT) -> list[Json]:
    """The fileserver's calls from this address, oldest first."""
    calls = [call for call in trace.select(role="server", program="rxafs") if address(call["peer"]) == client]
    return sorted(calls, key=lambda call: call["start"])


def find(trace: Tracer, identity: rx.Identity) -> Json:
    """The only line for a call that was served."""
    found = [call for call in trace.select(role="server", protocol="rx") if rx.Identity.of(call) == identity]
    assert len(found) == 1, f"{len(found)} lines for {identity}: {(found or trace.calls)[:10]}"
    return found[0]


def peer_row(trace: Tracer, client: str = afs.CLIENT) -> Json:
    (row,) = [row for row in trace.report["peers"] if row["address"] == client]
    return row


def check_issued(trace: Tracer, issued: Iterable[Issued]) -> None:
    """The trace has exactly the calls that afs_client made, each with the result that it got."""
    def result(call: Json) -> str:
        return call["status"] if call["outcome"] == "aborted" else call["outcome"]

    expected = Counter((name, _ABORT_NAMES[code] if code else "answered") for name, code, _ in issued)
    assert Counter((call["procedure"], result(call)) for call in served(trace)) == expected
    assert trace.report["quality"]["lost_events"] == 0


def trace_throttled_abort(cell: afs.Cell) -> tuple[Tracer, list[Issued]]:
    """Traces calls that all fail, of which only the last is held back."""
    # Now and then an earlier call gets a BUSY, takes seconds, and sends the rest to another channel.
    for _ in range(8):
        with Tracer(cell.pid) as trace:
            issued = issue("stat", f"{afs.VOLUME}.998.998", calls=ABORT_THRESHOLD + 1, may_fail=True)
        slow = [call.duration_ns >= 0.9 * ABORT_DELAY_NS for call in issued if call.code != 0]
        if slow == [False] * ABORT_THRESHOLD + [True]:
            return trace, issued
    raise LabError(f"the fileserver did not throttle the last abort alone: {issued}")
