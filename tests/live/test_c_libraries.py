"""Locks on each C library, on other allocators, and beside liburcu."""

import pytest

from labs import c_libraries, causes, ganesha_builds
from labs.contention import has_frames, longest_wait, thread_named
from labs.lock_server import CLIENTS, LockServer, Obstacle
from labs.outputs import phase
from labs.scenarios import hold
from labs.tracer import Tracer

LIBRARIES = [*(pytest.param(version, marks=pytest.mark.outside_data) for version in c_libraries.SYSROOTS),
             c_libraries.HOST, *ganesha_builds.SUITES]
LOCKS = {Obstacle.MUTEX: "mutex", Obstacle.RWLOCK: "rwlock", Obstacle.CONDITION: "condition",
         Obstacle.TIMED_CONDITION: "condition"}
ALLOCATIONS = [Obstacle.MALLOC, Obstacle.CALLOC, Obstacle.MEMALIGN, Obstacle.FREE]
JEMALLOC = {"LD_PRELOAD": "libjemalloc.so.2",
            "MALLOC_CONF": "narenas:1,tcache:false,background_thread:true,dirty_decay_ms:20"}
TCMALLOC = {"LD_PRELOAD": "libtcmalloc_minimal.so.4", "TCMALLOC_SKIP_SBRK": "true"}


@pytest.fixture(scope="module", params=LIBRARIES)
def library(request):
    if obstacle := c_libraries.obstacle(request.param):
        pytest.skip(obstacle)
    return request.param


@pytest.fixture(scope="module")
def traced(library, tmp_path_factory):
    """A server, and one trace of a stall at each of its obstacles."""
    with LockServer(tmp_path_factory.mktemp("locks"), library) as server, Tracer(server.pid) as trace:
        stalls = {each: server.stall(each) for each in [*LOCKS, *ALLOCATIONS, Obstacle.TIME_ZONE]}
    assert library not in c_libraries.SYSROOTS or server.printed["glibc"] == library
    return server, trace, stalls


def waits_in(trace, stall, phase_name):
    """Each call's longest wait, after a check that the stall is in this phase."""
    calls = [trace.one(xid=xid) for xid in stall.xids]
    for call in calls:
        assert phase(call, phase_name) >= 0.9 * stall.blocked_ns, call
    return [longest_wait(call) for call in calls]


@pytest.mark.parametrize("obstacle", LOCKS, ids=lambda obstacle: obstacle.name)
def test_a_lock_has_its_address_and_holder(traced, obstacle):
    server, trace, stalls = traced
    for wait in waits_in(trace, stalls[obstacle], "lock"):
        lock, holder = wait["lock"], wait["holder"]
        assert (lock["kind"], int(lock["address"], 16)) == (LOCKS[obstacle], server.address_of(obstacle))
        assert holder["tid"] == server.pid and has_frames(holder["stack"], "put_up"), wait


@pytest.mark.parametrize("obstacle", ALLOCATIONS, ids=lambda obstacle: obstacle.name)
def test_every_way_into_the_allocator_waits_for_its_lock(traced, obstacle):
    server, trace, stalls = traced
    for wait in waits_in(trace, stalls[obstacle], "lock"):
        assert (wait["lock"]["kind"], wait["holder"]["tid"]) == ("allocator", server.pid), wait


def test_another_of_the_librarys_own_locks_is_not_the_allocators(traced):
    _, trace, stalls = traced
    assert not any("lock" in wait for wait in waits_in(trace, stalls[Obstacle.TIME_ZONE], "wait"))


def test_waits_for_the_allocator_that_began_before_the_trace(library, tmp_path):
    with LockServer(tmp_path, library) as server, server.stalled(Obstacle.MEMALIGN):
        trace = causes.watch(server.pid, 0.1)

    [lock] = trace.report["locks"]
    assert (lock["kind"], lock["still_waiting"]) == ("allocator", CLIENTS)


def test_jemallocs_lock_is_the_allocators_and_has_its_owner(tmp_path):
    with LockServer(tmp_path, environment=JEMALLOC) as server, Tracer(server.pid) as trace:
        with server.stalled(Obstacle.HEAP_GROWTH):
            hold(0.3)
            trace.stop()

    assert len(trace.report["in_flight"]) == CLIENTS
    for wait in (call["blocked_in"] for call in trace.report["in_flight"]):
        assert (wait["lock"]["kind"], wait["holder"]["tid"]) == ("allocator", server.pid), wait


def test_tcmallocs_lock_is_the_allocators(tmp_path):
    with LockServer(tmp_path, environment=TCMALLOC) as server, Tracer(server.pid) as trace:
        stall = server.stall(Obstacle.HEAP_GROWTH)

    for xid in stall.xids:
        call = trace.one(xid=xid)
        # Its waiters wake every few milliseconds, and may then wait for a processor.
        assert phase(call, "lock", "run_queue") >= 0.9 * stall.blocked_ns and not phase(call, "wait"), call
    lock = trace.report["locks"][0]
    assert (lock["kind"], lock["calls_delayed"]) == ("allocator", CLIENTS), lock
    assert "the allocator's lock" in causes.leading(trace, "lock_convoy")["summary"]


def check_rests(trace, library):
    """No thread that runs only this library's code is shown as blocked, or on a condition as a lock."""
    assert [lock for lock in trace.report["locks"] if lock["kind"] == "condition"] == []
    assert not [thread for thread in trace.report["blocked_threads"] if library in str(thread)]
    assert not causes.raised(trace) & {"lock_convoy", "stuck_call", "slow_wait"}, causes.listing(trace)


def test_jemallocs_background_thread_is_idle(tmp_path):
    with LockServer(tmp_path, environment=JEMALLOC) as server, Tracer(server.pid) as trace:
        assert thread_named(server.pid, "jemalloc_bg_thd")
        for _ in range(20):
            server.exchange(Obstacle.CHURN)
            hold(0.02)
        hold(0.6)
    check_rests(trace, "libjemalloc")


@pytest.fixture(params=["bp", "memb"])
def rcu_server(request, tmp_path):
    """Ganesha uses the first flavour, which polls for readers. The second waits on a futex."""
    preload = {"LD_PRELOAD": f"liburcu-{request.param}.so.8"}
    with LockServer(tmp_path, c_libraries.HOST, request.param, environment=preload) as server:
        yield server


def test_a_grace_period_is_no_lock(rcu_server):
    with Tracer(rcu_server.pid) as trace:
        stall = rcu_server.stall(Obstacle.GRACE_PERIOD)

    for xid in stall.xids:
        call = trace.one(xid=xid)
        assert phase(call, "wait", "run_queue") >= 0.9 * stall.blocked_ns, call
        wait = longest_wait(call)
        assert has_frames(wait["stack"], "synchronize_rcu") and not wait.keys() & {"lock", "holder"}, call
    assert "lock_convoy" not in causes.raised(trace), causes.listing(trace)


def test_call_rcus_thread_is_idle_also_behind_a_reader(rcu_server):
    with Tracer(rcu_server.pid) as trace:
        rcu_server.exchange(Obstacle.DEFERRED_FREE)
        hold(0.2)
        with rcu_server.put_up(Obstacle.DEFERRED_FREE):
            rcu_server.exchange(Obstacle.DEFERRED_FREE)
            hold(0.4)
        hold(0.6)
    check_rests(trace, "liburcu")
