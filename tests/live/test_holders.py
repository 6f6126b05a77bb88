"""A lock's name, who held it, and the stacks of both sides."""

import platform

import pytest

from labs import observe, scenarios
from labs.contention import has_frames, longest_wait, stall_for, stalled
from labs.fixture import Call, Fixture, Plant
from labs.outputs import phase
from labs.process import wait_until
from labs.scenarios import hold
from labs.tracer import Tracer

STALL = 0.3
# It follows a mutex, whose size depends on the architecture.
VOLUME_CONDITION = {"x86_64": "volume_lock+0x28", "aarch64": "volume_lock+0x30"}[platform.machine()]


def check_reaper_is_top_holder(lock, stall, threads):
    holder = lock["holders"][0]
    assert has_frames(holder["stack"], "reap_connections"), lock
    assert (holder["procedure"], holder.get("call")) == (None, None), holder
    assert holder["thread"]["tid"] == stall.holder
    assert holder["wait_ns"] >= 0.9 * threads * stall.blocked_ns, lock


def check_calls_blame_reaper(trace, stall, lock):
    for call in stall.calls:
        line = trace.one(xid=call.xid)
        wait = longest_wait(line)
        assert phase(line, "lock") >= 0.9 * stall.blocked_ns, line
        assert (wait["phase"], wait["lock"]["name"]) == ("lock", lock["name"]), line
        holder = wait["holder"]
        assert (holder["tid"], holder["name"], holder["released"]) == (stall.holder, "reaper", True), line
        assert has_frames(holder["stack"], "reap_connections"), line
        assert "call" not in holder


@pytest.mark.parametrize("choice, name, kind", [
    ("mutex", "stats_lock", "mutex"),
    ("rwlock", "table_lock", "rwlock"),
    ("condition", VOLUME_CONDITION, "condition"),
    ("broadcast", VOLUME_CONDITION, "condition"),
    ("member", "pool+0x28", "mutex"),
    ("inheriting", "priority_lock", "mutex"),
])
def test_global_lock_held_by_a_background_thread(choice, name, kind):
    with Fixture(lock=choice) as server, Tracer(server.pid) as trace:
        address = server.command("shared-lock")["lock"]
        stall = stall_for(STALL, server)

    lock = trace.report["locks"][0]
    assert (lock["name"], lock["kind"], int(lock["address"], 16)) == (name, kind, address)
    assert (lock["global"], lock["calls_delayed"], lock["still_waiting"]) == (True, 4, 0)
    # pthread_mutex_lock jumps to a static function for this kind, which only debug symbols name.
    entries = ["pthread_", "libc.so.6+0x"] if choice == "inheriting" else ["pthread_"]
    stack = lock["waiters"][0]["stack"]
    assert any(has_frames(stack, "Service::serve_inline", "count_request", entry) for entry in entries), lock
    check_reaper_is_top_holder(lock, stall, 4)
    check_calls_blame_reaper(trace, stall, lock)
    assert name in trace.summary and "reap_connections" in trace.summary


def test_heap_lock_is_named_by_the_function_that_takes_it():
    with Fixture(lock="heap") as server, Tracer(server.pid) as trace:
        address = server.command("shared-lock")["lock"]
        stall = stall_for(STALL, server)

    lock = trace.report["locks"][0]
    assert (int(lock["address"], 16), lock["kind"], lock["global"]) == (address, "mutex", False)
    assert "count_request" in lock["name"]
    check_reaper_is_top_holder(lock, stall, 4)
    check_calls_blame_reaper(trace, stall, lock)


def test_the_allocators_lock():
    with Fixture(lock="allocator") as server, Tracer(server.pid) as trace:
        stall = stall_for(STALL, server)

    lock = trace.report["locks"][0]
    assert (lock["kind"], lock["calls_delayed"]) == ("allocator", 4), lock
    stack = lock["waiters"][0]["stack"]
    assert any(has_frames(stack, "rpcscope::fixture::", entry) for entry in ("malloc", "free")), lock
    assert has_frames(lock["holders"][0]["stack"], "reap_connections", "malloc_stats"), lock
    check_reaper_is_top_holder(lock, stall, 4)


def test_lock_that_stops_the_listener_delays_unread_calls():
    with Fixture(model="hand-off", listener_locks=True) as server, Tracer(server.pid) as trace:
        with stalled(server, 8, plant=Plant.NOTHING, threads=1) as stall:
            stall.blocked_ns = hold(STALL)

    for call in stall.calls:
        assert phase(trace.one(xid=call.xid), "socket_queue") >= 0.9 * stall.blocked_ns
    lock = trace.report["locks"][0]
    assert (lock["name"], lock["calls_delayed"]) == ("stats_lock", 8), lock
    assert lock["call_wait_ns"] >= 8 * 0.9 * stall.blocked_ns
    assert has_frames(lock["waiters"][0]["stack"], "start_hand_off", "count_request"), lock
    check_reaper_is_top_holder(lock, stall, 1)


@pytest.mark.parametrize("choice", ["mutex", "condition", "inheriting"])
def test_convoy_blames_the_long_holder_and_not_the_waiter_ahead(choice):
    # The reaper wakes one waiter. Each of the others is woken by a call that kept the lock for a while.
    with Fixture(lock=choice) as server, Tracer(server.pid) as trace:
        stall = stall_for(1, server, 8, visit_ms=3)

    lock = trace.report["locks"][0]
    check_reaper_is_top_holder(lock, stall, 8)
    check_calls_blame_reaper(trace, stall, lock)


@pytest.mark.parametrize("choice", ["mutex", "rwlock", "condition"])
def test_holder_that_serves_a_call_is_named_with_it(choice):
    occupier = Call(Plant.OCCUPY_LOCK)
    with Fixture(lock=choice) as server, Tracer(server.pid) as trace:
        stall = stall_for(STALL, server, occupier=occupier)

    culprit = trace.one(xid=occupier.xid)
    holder = trace.report["locks"][0]["holders"][0]
    assert has_frames(holder["stack"], "Service::serve_inline", "rebuild_index"), holder
    assert (holder["procedure"], holder["thread"]["tid"]) == (culprit["procedure"], stall.holder)
    assert (holder["call"]["id"], holder["call"]["xid"]) == (culprit["id"], occupier.xid)
    for call in stall.calls:
        assert longest_wait(trace.one(xid=call.xid))["holder"]["call"]["xid"] == occupier.xid


def check_rename_is_blamed(trace, convoy):
    rename = trace.one(xid=convoy.rename, procedure="RENAME")
    lock = trace.report["locks"][0]
    assert (lock["kind"], lock["calls_delayed"], lock["global"]) == ("rwlock", 8, False), lock
    holder = lock["holders"][0]
    assert holder["procedure"] == "RENAME", lock
    assert (holder["call"]["id"], holder["call"]["xid"]) == (rename["id"], convoy.rename)
    assert holder["wait_ns"] >= 8 * 0.9 * convoy.blocked_ns


def test_ganesha_convoy_blames_the_rename(ganesha_on_disk):
    with Tracer(ganesha_on_disk.pid) as trace:
        convoy = scenarios.convoy(ganesha_on_disk)

    check_rename_is_blamed(trace, convoy)
    for xid in convoy.lookups:
        holder = longest_wait(trace.one(xid=xid))["holder"]
        assert (holder["call"]["xid"], holder["released"], holder["doing"]) == (convoy.rename, True, "io")


def test_ganesha_convoy_blames_the_rename_when_the_trace_ends_in_the_stall(ganesha_on_disk, monkeypatch):
    def hold_then_stop(seconds):
        blocked_ns = hold(seconds)
        trace.stop()
        return blocked_ns

    monkeypatch.setattr(scenarios, "hold", hold_then_stop)
    with Tracer(ganesha_on_disk.pid) as trace:
        convoy = scenarios.convoy(ganesha_on_disk)

    check_rename_is_blamed(trace, convoy)
    assert trace.report["locks"][0]["still_waiting"] == 8
    in_flight = {call["xid"]: call for call in trace.report["in_flight"]}
    assert set(in_flight) == {convoy.rename, *convoy.lookups}
    for xid in convoy.lookups:
        holder = in_flight[xid]["blocked_in"]["holder"]
        assert (holder["call"]["xid"], holder["released"], holder["doing"]) == (convoy.rename, False, "io")
        assert holder["tid"] == in_flight[convoy.rename]["thread"]["tid"]


def test_long_io_has_its_system_call_and_a_stack(ganesha_on_disk):
    # Only the lab's disk is used, because it can be frozen.
    with Fixture(file=ganesha_on_disk.disk_path / "file") as server, Tracer(server.pid) as trace:
        client, call = server.connect(), Call(Plant.WRITE_FILE)
        with ganesha_on_disk.frozen():
            client.send(call.message)
            wait_until(lambda: observe.frozen_threads(server.pid), "the write to block")
            blocked_ns = hold(STALL)
        server.finish(client, call)

    wait = longest_wait(trace.one(xid=call.xid))
    assert (wait["phase"], wait["system_call"]) == ("io", "write")
    assert wait["wait_ns"] >= 0.9 * blocked_ns
    assert has_frames(wait["stack"], "Service::serve_inline", "plant_file_write", "write"), wait


@pytest.mark.parametrize("plant, function", [(Plant.SLEEP, "plant_sleep"),
                                             (Plant.CONDITION, "plant_condition_wait")])
def test_long_wait_has_a_stack_and_no_holder(plant, function):
    with Fixture() as server, Tracer(server.pid) as trace:
        [call] = server.exchange(server.connect(), Call(plant, 200))

    wait = longest_wait(trace.one(xid=call.xid))
    assert wait["phase"] == "wait" and "holder" not in wait
    assert has_frames(wait["stack"], "Service::serve_inline", function), wait
