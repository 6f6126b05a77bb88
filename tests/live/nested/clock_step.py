"""Run by test_kernels.py, in a guest: the wall clock is stepped in the middle of a call."""

import time
from datetime import datetime

from labs import vm
from labs.fixture import Call, Fixture, Plant, check_served
from labs.scenarios import hold
from labs.tracer import Tracer

DAY = 24 * 3600


def step_clock(seconds):
    assert vm.is_guest(), "the clock is the whole machine's"
    time.clock_settime(time.CLOCK_REALTIME, time.time() + seconds)


def test_a_step_changes_no_duration_and_ends_no_call():
    began, timed = time.monotonic_ns(), []
    with Fixture() as server, Tracer(server.pid, "-d", "1h") as trace:
        client, wall_offset = server.connect(), time.time() - time.monotonic()
        for seconds in (DAY, -3 * DAY):
            call, sent = Call(Plant.GATE), time.monotonic_ns()
            with server.held_at_gate(client, call):
                step_clock(seconds)
                held_ns = hold(0.3)
            server.finish(client, call)
            timed.append((call, sent, held_ns, time.monotonic_ns()))
    step_clock(2 * DAY)

    check_served(trace, [call for call, *_ in timed])
    for call, sent, held_ns, finished in timed:
        line = trace.one(xid=call.xid)
        assert held_ns <= line["total_ns"] <= finished - sent
        start = datetime.fromisoformat(line["start"]).timestamp() - wall_offset
        assert sent / 1e9 - 1 <= start <= finished / 1e9 + 1
    assert 0 < trace.report["duration_ns"] <= time.monotonic_ns() - began
    assert "the wall clock was stepped by -172800 s" in trace.stderr
