"""What an ordinary call costs, in counts that no machine's speed changes, and that it loses nothing by it."""

import os
import struct

import pytest

from labs import nfs, tracer_state
from labs.fast_server import FastServer
from labs.fixture import Call, Fixture, Plant, check_served
from labs.outputs import check_between, phase
from labs.paths import BUILD
from labs.tracer import Tracer


def test_an_ordinary_call_takes_one_record_and_no_allocation(tmp_path, hooks):
    calls = 20_000
    counter = tmp_path / "allocations"
    counter.write_bytes(bytes(8))
    counting = ["env", f"LD_PRELOAD={BUILD}/tests/fixtures/liballocation_counter.so",
                f"ALLOCATION_COUNTER={counter}"]
    with FastServer() as server, Tracer(server.pid, "--cpus-per-ring", 8192, "--slower-than", "1h",
                                        wrapper=counting) as trace:
        tracer = trace.process.pid
        server.make_calls(calls // 4, connections=1, depth=1)
        position = tracer_state.ring_position(tracer)
        (before,) = struct.unpack("Q", counter.read_bytes())
        server.make_calls(calls, connections=1, depth=1)
        records = tracer_state.records_since(tracer, position)
        (after,) = struct.unpack("Q", counter.read_bytes())

    assert trace.report["totals"]["answered"] == calls + calls // 4
    assert calls <= records < 1.1 * calls
    # What is left comes with time, or with the few calls that a busy machine makes slow.
    assert after - before < 0.5 * calls


def test_ordinary_calls_have_their_own_lines_and_phases(hooks):
    with Fixture() as server, Tracer(server.pid) as trace:
        client = server.connect()
        calls = [server.exchange(client, Call(reply_payload=4 * size))[0] for size in range(100)]
        calls += server.exchange(client, *(Call() for _ in range(50)))
        # A slow one among them is followed as closely as ever.
        (slow,) = server.exchange(client, Call(Plant.SLEEP, 50))

    check_served(trace, [*calls, slow])
    for call in calls[:100]:
        line, measured = trace.one(xid=call.xid), server.measured(call)
        assert phase(line, "cpu") > 0 and phase(line, "send") > 0 and phase(line, "socket_queue") > 0, line
        assert line["total_ns"] - phase(line, "socket_queue") <= (measured["write"]["finished"] -
                                                                  measured["read"]["entered"])
    measured = server.measured(slow)
    check_between(trace.one(xid=slow.xid), "wait", 50e6,
                  measured["write"]["finished"] - measured["read"]["entered"])


def test_lock_totals_are_those_of_a_trace_that_sums_nothing(ganesha):
    """With --profile no call is ordinary. The pool's threads wait now and then even when it is idle."""
    clients = [ganesha.connect() for _ in range(3)]
    with (Tracer(ganesha.pid, "--profile") as longer, Tracer(ganesha.pid) as summed,
          Tracer(ganesha.pid, "--profile") as shorter):
        for _ in range(20):
            for client in clients:
                client.send(*(nfs.null() for _ in range(100)))
            for client in clients:
                for _ in range(100):
                    client.receive()

    def waits(trace):
        return sum(lock["waits"] for lock in trace.report["locks"] if lock["kind"] == "mutex")

    assert summed.report["totals"]["answered"] == longer.report["totals"]["answered"] == 6000
    assert 0 < waits(shorter) <= waits(summed) <= waits(longer)


@pytest.mark.parametrize("depth", [1, 64])
def test_a_ring_for_each_processor_changes_no_count(depth):
    calls = 500 * depth + 5000
    with FastServer() as server, Tracer(server.pid, "--cpus-per-ring", 1, "--slower-than", "1h") as trace:
        rings = tracer_state.ring_count(trace.process.pid)
        server.make_calls(calls, depth=depth)

    assert rings >= len(os.sched_getaffinity(0))
    assert trace.report["totals"]["calls"] == trace.report["totals"]["answered"] == calls
    assert not any(trace.report["quality"][miss] for miss in
                   ("lost_events", "unmatched_replies", "calls_without_arrival"))
