"""Causes within a server's own threads: the processor, a sleep, a back end, and a lock that was leaked."""

import json
import time
from contextlib import ExitStack
from functools import partial

import pytest

from labs import causes, load, nfs, observe, quota, scheduling
from labs.causes import says
from labs.fixture import Call, Fixture, Plant
from labs.ganesha import Ganesha
from labs.outputs import phase
from labs.process import wait_until
from labs.scenarios import hold
from labs.tracer import Tracer

SECOND = 1_000_000_000


def busy_clients(server):
    """Keeps far more work waiting than a server without its processor can do."""
    def call_many(client):
        client.pipeline([nfs.null() for _ in range(32)])

    return load.repeating(*(partial(call_many, server.connect()) for _ in range(3)))


def test_cpu_quota(ganesha):
    with quota.limited(ganesha.pid, 0.05) as limit, Tracer(ganesha.pid) as trace, busy_clients(ganesha):
        before = limit.throttled_periods()
        wait_until(lambda: limit.throttled_periods() >= before + 20, "Ganesha to be throttled")

    assert says(causes.leading(trace, "cpu_starved"), "quota"), causes.listing(trace)
    assert not causes.raised(trace) & {"slow_peer", "server_stalled", "cpu_bound"}, causes.listing(trace)


def test_other_load_is_not_called_a_quota(ganesha):
    # The starving ends first, since other load could make the last calls take minutes.
    with Tracer(ganesha.pid) as trace, ExitStack() as clients, scheduling.starved(ganesha.pid):
        before = observe.run_queue_ns(ganesha.pid)
        clients.enter_context(busy_clients(ganesha))
        hold(2)
        wait_until(lambda: observe.run_queue_ns(ganesha.pid) >= before + 5 * SECOND, "Ganesha to be starved")

    assert not says(causes.leading(trace, "cpu_starved"), "quota"), causes.listing(trace)
    assert not causes.raised(trace) & {"slow_peer", "server_stalled", "cpu_bound"}, causes.listing(trace)


def test_a_new_thread_that_waits_for_its_first_turn_is_starved_not_stalled(hooks):
    # Twice the delay that makes one call a finding. The time in the run queue would not do as a measure:
    # the scheduler may let a thread answer at once, and starve it afterwards.
    long_wait_ns = 0.4 * SECOND
    waits_ns = []
    with Fixture(model="thread") as server, Tracer(server.pid) as trace, scheduling.starved(server.pid, 12):
        def call_a_new_thread():
            client, call = server.connect(), Call()
            client.send(call.message)
            sent = time.monotonic_ns()
            server.finish(client, call)
            waits_ns.append(server.measured(call)["read"]["entered"] - sent)
            return sum(wait_ns >= long_wait_ns for wait_ns in waits_ns) >= 3

        wait_until(call_a_new_thread, "three calls to wait long for their new threads")

    assert causes.raised(trace) == {"cpu_starved"}, causes.listing(trace)


@pytest.mark.parametrize("model", ["thread", "hand-off"])
@pytest.mark.parametrize("plant, name, function", [
    pytest.param(Plant.SPIN, "cpu_bound", "plant_cpu", id="spin"),
    pytest.param(Plant.SLEEP, "slow_wait", "plant_sleep", id="sleep"),
])
def test_slow_handler_is_named_without_profiling(model, plant, name, function):
    with Fixture(model=model) as server, Tracer(server.pid) as trace, scheduling.favoured(server.pid):
        client = server.connect()
        for _ in range(3):
            server.exchange(client, Call(plant, 300))
            server.exchange(client, Call())

    assert function in causes.only_root(trace, name)["summary"], causes.listing(trace)


def test_asynchronous_back_end_is_downstream():
    delay_ns, count = 1_000_000, 100
    with Ganesha(async_delay_us=delay_ns // 1000) as server:
        client = server.connect()
        file = nfs.create_file(client, server.mount(), "file")
        with Tracer(server.pid) as trace, scheduling.favoured(server.pid):
            for _ in range(count):
                nfs.succeeded(client.call(nfs.write(file, b"data")))

    calls = trace.select(procedure="WRITE", outcome="answered")
    assert len(calls) == count
    # The back end starts its delay while the worker is still handing the call over.
    downstream_ns = sum(phase(call, "downstream") for call in calls)
    assert downstream_ns >= 0.8 * count * delay_ns, calls[:3]
    assert sum(phase(call, "unattributed") for call in calls) <= 0.05 * downstream_ns, calls[:3]
    assert trace.report["findings"] == [], causes.listing(trace)


class Leak:
    """A call returns with stats_lock held. `owner` is its thread, and `client` its connection."""

    def __init__(self, server):
        self._server = server
        self.client = server.connect()
        (call,) = server.exchange(self.client, Call(Plant.LEAK_LOCK))
        self.owner = server.measured(call)["write"]["tid"]
        server.wait_until_idle()

    def end_the_owner(self):
        self.client.close()
        wait_until(lambda: str(self.owner) not in observe.thread_states(self._server.pid), "a thread to exit")

    def block(self, count=3):
        """Sends calls that wait for the lock for ever."""
        address = self._server.command("shared-lock")["lock"]
        for _ in range(count):
            self._server.connect().send(Call(Plant.VISIT_LOCK).message)
        wait_until(lambda: len(observe.futex_waiters(self._server.pid, address)) == count, "calls to block")


def check_leaked(trace):
    found = causes.leading(trace, "lock_leaked")
    assert says(found, "stats_lock"), found
    assert not causes.raised(trace) & {"deadlock", "slow_peer", "server_stalled"}, causes.listing(trace)
    return found


# The pool's workers take turns, so with eight the owner gets none of the later calls.
@pytest.mark.parametrize("model", ["thread", "epoll"])
def test_leaked_lock_whose_owner_is_idle(model):
    with Fixture(model=model, workers=8) as server, Tracer(server.pid) as trace:
        server.wait_until_idle()
        Leak(server).block()
        hold(1.3)

    check_leaked(trace)
    assert len(causes.roots(trace)) == 1 and "epoll_wait" not in causes.listing(trace), causes.listing(trace)


def test_leaked_lock_is_not_blamed_on_its_owners_later_call():
    later = Call(Plant.GATE)
    with Fixture() as server, Tracer(server.pid) as trace:
        leak = Leak(server)
        leak.block()
        with server.held_at_gate(leak.client, later):
            hold(1.3)
            trace.stop()

    found = check_leaked(trace)
    assert f"{later.xid:08x}" not in found["summary"]
    assert later.xid not in {example["xid"] for example in found["evidence"]["examples"]}
    waiting = trace.select(procedure_number=Plant.VISIT_LOCK, outcome="open")
    assert len(waiting) == 3
    for call in waiting:
        holder = call["blocked_in"]["holder"]
        assert holder["tid"] == leak.owner and str(later.xid) not in json.dumps(holder), holder


def test_leaked_lock_whose_owner_has_exited():
    with Fixture() as server, Tracer(server.pid) as trace:
        leak = Leak(server)
        leak.end_the_owner()
        leak.block()
        hold(1.3)

    assert causes.roots(trace) == [check_leaked(trace)], causes.listing(trace)


@pytest.mark.parametrize("owner", ["idle", "exited"])
def test_lock_that_was_leaked_before_the_trace(owner):
    with Fixture(model="epoll" if owner == "idle" else "thread", workers=8) as server:
        server.wait_until_idle()
        leak = Leak(server)
        if owner == "exited":
            leak.end_the_owner()
        leak.block()
        trace = causes.watch(server.pid)

    assert causes.roots(trace) == [check_leaked(trace)], causes.listing(trace)
