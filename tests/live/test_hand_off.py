"""A listener and a pool of workers, with several delays planted at once.

test_fixture_phases.py plants one at a time. Here the calls overlap, so each must find its own worker.
"""

import time

from labs import observe, rpc
from labs.fixture import Call, Fixture, Plant, check_served, most_in_handler, reply_began
from labs.outputs import check_between, phase
from labs.process import wait_until
from labs.scenarios import hold
from labs.tracer import Tracer

DELAY_MS = 200
# For each plant, its phase and the fixture's own measure of it.
EXPECTED = {
    Plant.SPIN: ("cpu", "cpu_ns"),
    Plant.STARVE: ("run_queue", "run_queue_ns"),
    Plant.MUTEX: ("lock", "blocked_ns"),
    Plant.SLEEP: ("wait", "blocked_ns"),
    Plant.WRITE_FILE: ("io", "blocked_ns"),
}


def check_planted(trace, server, call, since):
    name, clock = EXPECTED[call.plant]
    measured, line = server.measured(call), trace.one(xid=call.xid)
    planted_ns = measured["planted"][clock]
    assert planted_ns >= DELAY_MS * 1_000_000 / 4, f"the fixture did not plant {name}"
    check_between(line, name, planted_ns, most_in_handler(measured, clock, since))
    assert phase(line, *{"lock", "io", "wait"} - {name}) < planted_ns / 2, line


def test_overlapping_delays_land_in_their_own_calls(ganesha_on_disk):
    file = ganesha_on_disk.disk_path / "file"
    with Fixture(model="hand-off", workers=len(EXPECTED), file=file) as server, Tracer(server.pid) as trace:
        calls = {Call(plant, DELAY_MS): server.connect() for plant in EXPECTED}
        with ganesha_on_disk.frozen():
            unsent = time.monotonic_ns()
            for call, client in calls.items():
                client.send(call.message)
            wait_until(lambda: observe.frozen_threads(server.pid), "the write to block")
            hold(DELAY_MS / 1000)
        for call, client in calls.items():
            server.finish(client, call)

    check_served(trace, list(calls))
    assert [process["thread_model"] for process in trace.report["source"]["processes"]] == ["hand-off"]
    for call in calls:
        check_planted(trace, server, call, unsent)


def test_worker_that_never_idles_is_charged_to_each_call_in_turn():
    with Fixture(model="hand-off", workers=1) as server, Tracer(server.pid) as trace:
        client, blocker = server.connect(), Call(Plant.GATE)
        queued = [Call(plant, DELAY_MS) for plant in (Plant.SLEEP, Plant.MUTEX, Plant.SPIN)]
        with server.held_at_gate(client, blocker):
            for call in queued:
                server.feed(client, rpc.record(call.message))
            ahead_ns = hold(DELAY_MS / 1000)
        server.finish(client, blocker, *queued)

    check_served(trace, [blocker, *queued])
    for previous, call in zip([blocker, *queued], queued):
        measured = server.measured(call)
        check_planted(trace, server, call, since=reply_began(server.measured(previous)))
        taken_up = reply_began(measured) - measured["planted"]["wall_ns"]
        check_between(trace.one(xid=call.xid), "worker_queue", ahead_ns,
                      taken_up - measured["read"]["entered"])
        ahead_ns += measured["planted"]["wall_ns"]
