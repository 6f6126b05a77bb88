"""Who gets the blame when Ganesha is slow."""

from labs import nfs, observe, scenarios, scheduling
from labs.ganesha import VFS, Ganesha
from labs.outputs import check_between, phase
from labs.process import wait_until
from labs.rpc import xid_of
from labs.tracer import Tracer

# Debian's libc names neither start_thread nor clone3 unless its debug symbols are installed.
THREAD_START = ("clone", "libc.so")
# In glibc's pthread_rwlock_t. Ganesha 4.3's LOOKUPs want the lock for writing, and 15.2's for reading.
FUTEX_OFFSETS = {"pthread_rwlock_rdlock": 8, "pthread_rwlock_wrlock": 12}


def test_convoy(ganesha_on_disk):
    with Tracer(ganesha_on_disk.pid) as trace:
        convoy = scenarios.convoy(ganesha_on_disk)

    rename = trace.one(xid=convoy.rename, procedure="RENAME")
    check_between(rename, "io", convoy.blocked_ns, convoy.most_ns)
    for xid in convoy.lookups:
        check_between(trace.one(xid=xid, procedure="LOOKUP"), "lock", convoy.blocked_ns, convoy.most_ns)

    lock, *others = trace.report["locks"]
    assert (lock["kind"], lock["calls_delayed"], lock["still_waiting"]) == ("rwlock", 8, 0)
    assert lock["wait_ns"] >= lock["call_wait_ns"] >= 8 * 0.9 * convoy.blocked_ns
    assert "LOOKUP" in lock["waiters"][0]["procedure"]

    stack = lock["waiters"][0]["stack"]
    assert any(name in stack[0] for name in THREAD_START), stack
    assert any("libganesha_nfsd" in frame or "nfs3_lookup" in frame for frame in stack), stack
    (offset,) = [offset for function, offset in FUTEX_OFFSETS.items() if function in " ".join(stack[-3:])]
    assert int(lock["address"], 16) == convoy.futex - offset


def test_an_idle_server_shows_no_contention(ganesha):
    # This grows the pool, and leaves its workers waiting.
    ganesha.connect().pipeline([nfs.null() for _ in range(2000)])
    # Its timers can then neither run side by side nor be preempted, which would be real contention.
    scheduling.confine(ganesha.pid)
    with scheduling.favoured(ganesha.pid):
        observe.settle(ganesha.pid)
        with Tracer(ganesha.pid, "-d", "1.5", wrapper=scheduling.ORDINARY) as trace:
            trace.wait()

    assert trace.calls == []
    assert [trace.report[key] for key in ("locks", "blocked_threads", "findings")] == [[], [], []]


def test_workers_that_wait_between_calls_are_not_contention(ganesha):
    with Tracer(ganesha.pid) as trace:
        client = ganesha.connect()
        for _ in range(20):
            client.call(nfs.null())
            observe.settle(ganesha.pid)
            scenarios.hold(0.01)

    assert len(trace.calls) == 20
    # The pool's own mutex can be contended for a moment. Its condition variables are not locks.
    assert {lock["kind"] for lock in trace.report["locks"]} <= {"mutex"}


def test_a_server_that_does_not_read_is_socket_queue(ganesha):
    with Tracer(ganesha.pid) as trace:
        clients = [ganesha.connect("tcp"), ganesha.connect("udp")]
        with ganesha.stopped():
            elapsed = scenarios.clock()
            for client in clients:
                client.send(nfs.null())
            stopped_ns = scenarios.hold(0.2)
        for client in clients:
            client.receive()
        most_ns = elapsed()

    for client in clients:
        check_between(trace.one(transport=client.transport), "socket_queue", stopped_ns, most_ns)


def test_a_slow_reader_is_send(ganesha):
    writer = ganesha.connect()
    file = nfs.create_file(writer, ganesha.mount(), "file")
    nfs.succeeded(writer.call(nfs.write(file, bytes(1 << 20))))
    with Tracer(ganesha.pid) as trace:
        slow = scenarios.slow_reader(ganesha, file)

    assert len(trace.select(procedure="READ", outcome="answered")) == len(slow.reads)
    # The first replies fit in the socket, which takes 4 MiB at most.
    for xid in slow.reads[5:]:
        check_between(trace.one(xid=xid), "send", slow.stalled_ns, slow.most_ns)


def test_an_asynchronous_back_end_is_not_blamed_on_the_client():
    delay_us = 1000
    with Ganesha(async_delay_us=delay_us) as server:
        file = nfs.create_file(server.connect(), server.mount(), "file")
        with Tracer(server.pid) as trace:
            client = server.connect()
            for _ in range(50):
                nfs.succeeded(client.call(nfs.write(file, b"data")))

    assert len(trace.select(procedure="WRITE", outcome="answered")) == 50
    for call in trace.calls:
        assert call["total_ns"] - phase(call, "send", "receive", "retransmit") >= delay_us * 1000, call


def test_a_call_still_blocked_at_the_end_is_open(ganesha_on_disk):
    server = ganesha_on_disk
    message = nfs.mkdir(server.mount(VFS), "folder")
    with server.frozen(), Tracer(server.pid) as trace:
        elapsed = scenarios.clock()
        server.connect().send(message)
        wait_until(lambda: observe.frozen_threads(server.pid), "the MKDIR to block")
        blocked_ns = scenarios.hold(0.2)
        trace.stop()
        most_ns = elapsed()

    check_between(trace.one(procedure="MKDIR", outcome="open"), "io", blocked_ns, most_ns)
    assert [call["xid"] for call in trace.report["in_flight"]] == [xid_of(message)]
    assert trace.report["totals"]["open"] == 1
