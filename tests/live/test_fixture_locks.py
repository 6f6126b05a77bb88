"""Which waits are listed as locks, and with which stacks."""

import time

import pytest

from labs.fixture import Call, Fixture, Plant, check_served
from labs.tracer import Tracer

DELAY_MS = 50


def listed_lock(trace, planted):
    found = [lock for lock in trace.report["locks"] if int(lock["address"], 16) == planted["lock"]]
    assert len(found) == 1, f"{planted['lock']:#x} in {trace.report['locks']}"
    return found[0]


def depth_of(function, stack):
    depths = [depth for depth, name in enumerate(stack) if function in name]
    assert depths, f"no {function} in {stack}"
    return depths[0]


@pytest.mark.parametrize("plant, kind", [(Plant.MUTEX, "mutex"), (Plant.RWLOCK, "rwlock")],
                         ids=["mutex", "rwlock"])
def test_lock_that_delays_a_call_is_listed_with_a_stack_through_the_handler(plant, kind):
    with Fixture() as server, Tracer(server.pid) as trace:
        [call] = server.exchange(server.connect(), Call(plant, DELAY_MS))
    planted = server.measured(call)["planted"]
    lock = listed_lock(trace, planted)
    assert (lock["kind"], lock["waits"], lock["calls_delayed"]) == (kind, 1, 1)
    assert 0.9 * planted["blocked_ns"] <= lock["call_wait_ns"] <= lock["wait_ns"] <= 1.1 * planted["wall_ns"]
    stack = lock["waiters"][0]["stack"]
    assert (depth_of("Service::serve_inline", stack) < depth_of(f"plant_{kind}_wait", stack)
            < depth_of(f"pthread_{kind}_", stack))


def test_lock_wait_outside_any_call_is_listed_as_delaying_none():
    with Fixture() as server, Tracer(server.pid) as trace:
        client = server.connect()
        calls = server.exchange(client, Call())
        planted = server.command(f"contend {DELAY_MS}")
        calls += server.exchange(client, Call())
    check_served(trace, calls)
    lock = listed_lock(trace, planted)
    assert (lock["kind"], lock["waits"], lock["call_wait_ns"], lock["calls_delayed"]) == ("mutex", 1, 0, 0)
    assert 0.9 * planted["blocked_ns"] <= lock["wait_ns"] <= 1.1 * planted["wall_ns"]


@pytest.mark.parametrize("model", ["thread", "epoll", "hand-off"])
def test_idle_workers_and_timed_waits_are_not_locks(model):
    with Fixture(model=model) as server, Tracer(server.pid) as trace:
        client, calls = server.connect(), []
        for deferred in (False, True) * 4:
            calls += server.exchange(client, Call(Plant.CONDITION, 5, deferred=deferred))
            time.sleep(0.01)
    check_served(trace, calls)
    # The mutexes beside the condition variables are real locks, and are contended now and then.
    for lock in trace.report["locks"]:
        assert lock["kind"] in ("mutex", "allocator"), lock
        for waiter in lock["waiters"]:
            assert not waiter["stack"] or any("lock" in name for name in waiter["stack"][-3:]), lock
