"""Reads a trace's findings as roots and their effects."""

import re

from .outputs import Json
from .tracer import Tracer

# What can follow a root. Each is a root itself where the evidence goes no further.
_EFFECTS = {"lock_convoy", "pool_exhausted", "socket_backlog", "stuck_call", "slow_downstream",
            "abort_throttled", "error_storm", "slots_exhausted"}


def listing(trace: Tracer) -> str:
    """The findings, for the message of a failed assertion."""
    return "\n".join(f"{'  ' * ('caused_by' in found)}{found['id']}: {found['summary']}"
                     for found in trace.report["findings"]) or "no finding"


def roots(trace: Tracer) -> list[Json]:
    """The findings that have no cause above them, after a check of the whole list's shape."""
    findings, latest_root = trace.report["findings"], None
    for index, found in enumerate(findings):
        assert "".join(found["summary"].split()) in "".join(trace.summary.split()), trace.summary
        if "caused_by" in found:
            assert found["caused_by"] == latest_root and found["id"] in _EFFECTS, listing(trace)
        else:
            assert found.get("advice") and found["evidence"].get("chain"), found
            latest_root = index
    assert len({found["summary"] for found in findings}) == len(findings), listing(trace)
    return [found for found in findings if "caused_by" not in found]


def leading(trace: Tracer, *ids: str) -> Json:
    """The first finding, which must have one of these ids."""
    found = roots(trace)
    assert found and found[0]["id"] in ids, listing(trace)
    return found[0]


def only_root(trace: Tracer, *ids: str) -> Json:
    """The same, where nothing else may be blamed."""
    assert len(roots(trace)) == 1, listing(trace)
    return leading(trace, *ids)


def root(trace: Tracer, name: str) -> Json:
    """The only root with this id, wherever it ranks."""
    found = [found for found in roots(trace) if found["id"] == name]
    assert len(found) == 1, listing(trace)
    return found[0]


def effects(trace: Tracer, cause: Json) -> set[str]:
    findings = trace.report["findings"]
    return {found["id"] for found in findings if found.get("caused_by") == findings.index(cause)}


def raised(trace: Tracer) -> set[str]:
    return {found["id"] for found in trace.report["findings"]}


def says(found: Json, word: object) -> bool:
    """Whether the sentence has this as a whole word, so that 127.0.0.2 does not match 127.0.0.20."""
    return bool(re.search(rf"(?<!\w){re.escape(str(word))}(?!\w)", found["summary"]))


def watch(pid: int, seconds: float = 1.5) -> Tracer:
    """Traces a server whose trouble has already begun, for long enough to call it a hang."""
    with Tracer(pid, "-d", str(seconds)) as trace:
        trace.wait()
    return trace
