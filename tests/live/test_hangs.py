"""Waits that have not ended, whether they began during the trace or before it."""

from contextlib import ExitStack

import pytest

from labs import contention, nfs, observe, rpc, scenarios
from labs.contention import has_frames, stalled
from labs.fixture import Fixture, Plant
from labs.ganesha import VFS
from labs.outputs import phase
from labs.process import wait_until
from labs.scenarios import hold
from labs.tracer import Tracer


def look_at(pid):
    """A brief trace of a server in which nothing happens."""
    with Tracer(pid, "-d", "200ms") as trace:
        trace.wait()
    return trace


def waiting_for_locks(trace):
    return {thread["tid"]: thread for thread in trace.report["blocked_threads"] if thread["phase"] == "lock"}


def test_calls_stuck_behind_a_lock_are_in_flight_with_their_blocker():
    with Fixture() as server, ExitStack() as later, Tracer(server.pid) as trace:
        stall = later.enter_context(stalled(server))
        blocked_ns = hold(0.3)

    in_flight = trace.report["in_flight"]
    assert sorted(call["xid"] for call in in_flight) == [call.xid for call in stall.calls]
    assert {call["thread"]["tid"] for call in in_flight} == stall.waiters == set(waiting_for_locks(trace))
    for call in in_flight:
        assert (call["outcome"], call["phase"]) == ("open", "lock")
        assert call["total_ns"] >= phase(call, "lock") >= 0.9 * blocked_ns
        wait = call["blocked_in"]
        assert has_frames(wait["stack"], "Service::serve_inline", "count_request"), wait
        assert wait["lock"]["name"] == "stats_lock"
        assert (wait["holder"]["tid"], wait["holder"]["released"]) == (stall.holder, False)
        assert has_frames(wait["holder"]["stack"], "reap_connections"), wait
    lock = trace.report["locks"][0]
    assert (lock["name"], lock["still_waiting"], lock["calls_delayed"]) == ("stats_lock", 4, 4)
    assert lock["wait_ns"] >= lock["call_wait_ns"] >= 4 * 0.9 * blocked_ns
    assert trace.report["deadlocks"] == []


def test_call_stuck_in_the_file_system_is_in_flight_with_its_system_call(ganesha_on_disk):
    server = ganesha_on_disk
    message = nfs.mkdir(server.mount(VFS), "folder")
    with server.frozen(), Tracer(server.pid) as trace:
        server.connect().send(message)
        wait_until(lambda: observe.frozen_threads(server.pid), "the MKDIR to block")
        blocked_ns = hold(0.3)

    (call,) = trace.report["in_flight"]
    assert (call["xid"], call["phase"]) == (rpc.xid_of(message), "io")
    wait = call["blocked_in"]
    assert (wait["system_call"], wait["tid"]) == ("mkdirat", call["thread"]["tid"])
    assert call["total_ns"] >= wait["wait_ns"] >= 0.9 * blocked_ns
    assert has_frames(wait["stack"], "~makedir", "mkdirat"), wait


def check_deadlock(trace, stall):
    (cycle,) = trace.report["deadlocks"]
    one, other = cycle["threads"]
    assert {one["tid"], other["tid"]} == stall.waiters
    assert {one["lock"]["name"], other["lock"]["name"]} == {"accounts_lock", "ledger_lock"}
    assert (one["holder"]["tid"], other["holder"]["tid"]) == (other["tid"], one["tid"])
    for thread in cycle["threads"]:
        assert has_frames(thread["stack"], "Service::serve_inline", "transfer", "pthread_mutex_lock"), thread
    for word in ("deadlock", "accounts_lock", "ledger_lock", *map(str, stall.waiters)):
        assert word in trace.summary.lower()
    return cycle["threads"]


def test_deadlock_that_begins_during_the_trace():
    with Fixture() as server, Tracer(server.pid) as trace:
        stall = contention.deadlock(server)
        hold(0.2)

    forwards, backwards = stall.calls
    wanted = {thread["call"]["xid"]: thread["lock"]["name"] for thread in check_deadlock(trace, stall)}
    assert wanted == {forwards.xid: "ledger_lock", backwards.xid: "accounts_lock"}


def test_deadlock_that_began_before_the_trace():
    with Fixture() as server:
        stall = contention.deadlock(server)
        trace = look_at(server.pid)

    assert all(thread["began_before_trace"] for thread in check_deadlock(trace, stall))


@pytest.mark.parametrize("choice, name", [("mutex", "stats_lock"), ("rwlock", "table_lock"),
                                          ("inheriting", "priority_lock")])
def test_attaching_to_a_hung_server_shows_its_waiters_and_their_holder(choice, name):
    with Fixture(lock=choice) as server, stalled(server) as stall:
        switches = contention.context_switches(server.pid)
        trace = look_at(server.pid)
        assert contention.context_switches(server.pid) == switches, "a thread was woken or stopped"

    waiters = waiting_for_locks(trace)
    assert set(waiters) == stall.waiters
    for thread in waiters.values():
        assert (thread["lock"]["name"], thread["began_before_trace"]) == (name, True)
        assert has_frames(thread["stack"], "Service::serve_inline", "count_request"), thread
        holder = thread["holder"]
        assert (holder["tid"], holder["name"], holder["released"]) == (stall.holder, "reaper", False)
        assert has_frames(holder["stack"], "reap_connections"), thread
    lock = trace.report["locks"][0]
    assert (lock["name"], lock["still_waiting"]) == (name, 4)
    assert trace.report["deadlocks"] == []


def test_attaching_to_a_hung_listener_shows_the_unread_bytes():
    with Fixture(model="hand-off", listener_locks=True) as server:
        with stalled(server, plant=Plant.NOTHING, threads=1) as stall:
            trace = look_at(server.pid)

    unread = {row["peer"]: row["unread_bytes"] for row in trace.report["sockets"] if row["unread_bytes"]}
    assert unread == {client.address: len(rpc.record(call.message))
                      for client, call in zip(stall.clients, stall.calls)}
    # The idle workers are blocked too, but wait for nothing that is held.
    (listener,) = waiting_for_locks(trace).values()
    assert (listener["lock"]["name"], listener["holder"]["tid"]) == ("stats_lock", stall.holder)


def test_attaching_to_a_hung_ganesha_follows_the_lock_to_the_file_system(ganesha_on_disk, monkeypatch):
    traces = []
    monkeypatch.setattr(scenarios, "hold", lambda _: traces.append(look_at(ganesha_on_disk.pid)))
    scenarios.convoy(ganesha_on_disk)

    (trace,) = traces
    (renamer,) = [thread for thread in trace.report["blocked_threads"] if thread["phase"] == "io"]
    assert renamer["system_call"].startswith("rename")
    waiters = waiting_for_locks(trace).values()
    assert len(waiters) == 8
    for thread in waiters:
        assert thread["lock"]["kind"] == "rwlock"
        assert (thread["holder"]["tid"], thread["holder"]["doing"]) == (renamer["tid"], "io"), thread
    assert trace.report["locks"][0]["still_waiting"] == 8
