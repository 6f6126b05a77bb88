"""Each finding is raised by a scenario made to cause it, and none by a healthy server."""

import json
import tempfile
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from labs import afs, afs_loss, afs_observe, contention, nfs, observe, scenarios, scheduling
from labs.afs_checks import trace_throttled_abort
from labs.afs_client import Client, create_file, issue
from labs.firewall import dropping
from labs.fixture import Fixture
from labs.ganesha import MEM, VFS, Ganesha
from labs.outputs import phase
from labs.process import wait_until
from labs.rpc import record, xid_of
from labs.scenarios import hold
from labs.tracer import Tracer

MIB = 1 << 20
SECOND = 1_000_000_000
THREADS = 6


@pytest.fixture(scope="module")
def cell():
    with afs.Cell(fileserver_options=["-p", THREADS]) as running:
        running.file = create_file("file", MIB)
        yield running


def raised(trace):
    return [finding["id"] for finding in trace.report["findings"]]


def finding(trace, name):
    """The largest finding with this id, which the text summary must have too."""
    assert name in raised(trace), trace.summary
    found = trace.report["findings"][raised(trace).index(name)]
    assert "".join(found["summary"].split()) in "".join(trace.summary.split())
    return found


def mentions(found, key, text):
    return str(text) in json.dumps(found["evidence"][key])


def example_xids(found):
    return {example["xid"] for example in found["evidence"]["examples"]}


@pytest.fixture
def ganesha_on_ram_disk(monkeypatch):
    """The machine's own disk may really be slow."""
    monkeypatch.setattr(tempfile, "tempdir", "/run")
    with Ganesha(disk=True) as server:
        yield server


# Unless it is favoured, a server on an overloaded machine is not healthy.
@pytest.mark.parametrize("export", [VFS, MEM], ids=["disk", "memory"])
def test_lightly_loaded_ganesha_has_none(ganesha_on_ram_disk, export):
    server = ganesha_on_ram_disk
    client, root = server.connect(), server.mount(export)
    with Tracer(server.pid) as trace, scheduling.favoured(server.pid):
        for number in range(40):
            file = nfs.create_file(client, root, f"file-{number}")
            for call in (nfs.write(file, bytes(4096)), nfs.read(file, 4096), nfs.getattr_(file)):
                nfs.succeeded(client.call(call))
            hold(0.02)

    assert trace.report["totals"]["answered"] == 160
    assert trace.report["findings"] == []


def test_lightly_loaded_fileserver_has_none(cell):
    with Tracer(cell.pid) as trace, scheduling.favoured(*cell.pids.values()):
        for command in ("stat", "fetch", "store"):
            issue(command, cell.file, bytes=MIB if command == "store" else 65536, calls=3)
            hold(0.2)

    assert trace.report["totals"]["answered"] >= 9
    assert trace.report["findings"] == []


def test_socket_backlog(ganesha):
    client = ganesha.connect(source="127.0.0.2")
    calls = [nfs.null() for _ in range(600)]
    with Tracer(ganesha.pid) as trace, scheduling.favoured(ganesha.pid):
        with ganesha.stopped():
            client.send(*calls)
            sent = sum(len(record(call)) for call in calls)
            wait_until(lambda: observe.server_queues(client)[0] == sent, "the calls to arrive")
            unread_ns = hold(0.3)
        for _ in calls:
            client.receive()

    assert min(phase(call, "socket_queue") for call in trace.calls) >= unread_ns
    found = finding(trace, "socket_backlog")
    assert found["evidence"]["calls"] == len(calls)
    assert found["evidence"]["time_ns"] >= len(calls) * 0.9 * unread_ns
    assert mentions(found, "peers", "127.0.0.2")


def test_pool_exhausted(cell):
    # A stalled writer keeps its file locked, so the first readers use up the threads.
    file, queued = create_file("exhausting"), 32 - THREADS
    with Tracer(cell.pid) as trace, Client("store", file, bytes=MIB, stop_after=MIB // 2) as writer:
        writer.wait_until_stopped()
        afs_observe.wait_for_running_calls(cell, 1)
        with Client("stat", file, threads=32, source=afs.OTHER_CLIENT) as readers:
            with writer.paused():
                wait_until(lambda: afs_observe.counters(cell)["waiting"] >= queued, "the pool to run out")
                queued_ns = hold(0.5)
            writer.finish()
            readers.finish()

    evidence = finding(trace, "pool_exhausted")["evidence"]
    assert evidence["calls"] >= queued and evidence["time_ns"] >= queued * 0.9 * queued_ns


@pytest.mark.parametrize("options", [{}, {"model": "hand-off", "listener_locks": True}],
                         ids=["workers", "listener"])
def test_lock_convoy(options):
    # The real servers hold a lock for long only while they wait for a disk or a peer, the true cause.
    with Fixture(**options) as server, Tracer(server.pid) as trace:
        with contention.stalled(server, 8, threads=1 if options else 8) as stall:
            blocked_ns = hold(0.6)

    found = finding(trace, "lock_convoy")
    assert raised(trace)[0] == "lock_convoy"
    assert "stats_lock" in found["summary"] and "reap_connections" in found["summary"]
    assert mentions(found, "locks", "stats_lock")
    assert found["evidence"]["calls"] == 8 and found["evidence"]["time_ns"] >= 8 * 0.9 * blocked_ns
    assert example_xids(found) and example_xids(found) <= {call.xid for call in stall.calls}


def test_slow_storage_is_the_cause_of_a_convoy_behind_it(ganesha_on_disk):
    with Tracer(ganesha_on_disk.pid) as trace:
        convoy = scenarios.convoy(ganesha_on_disk, seconds=0.6)

    found = finding(trace, "slow_storage")
    assert raised(trace)[0] == "slow_storage"
    assert found["evidence"]["time_ns"] >= 8 * 0.9 * convoy.blocked_ns, "the LOOKUPs' time counts too"
    assert example_xids(found) & {convoy.rename, *convoy.lookups}


# A write to the disk sleeps, and then waits for the processor again. One to memory waits only to be read.
@pytest.mark.parametrize("export", [VFS, MEM], ids=["in-the-call", "before-the-read"])
def test_cpu_starved(ganesha_on_disk, export):
    ganesha, client = ganesha_on_disk, ganesha_on_disk.connect()
    file = nfs.create_file(client, ganesha.mount(export), "file")
    enough = threading.Event()

    def write_until_enough():
        while not enough.is_set():
            nfs.succeeded(client.call(nfs.write(file, bytes(MIB))))

    # The starving ends without waiting for the last write, which other load could make take minutes.
    with Tracer(ganesha.pid) as trace, ThreadPoolExecutor() as pool, scheduling.starved(ganesha.pid):
        before = observe.run_queue_ns(ganesha.pid)
        writer = pool.submit(write_until_enough)
        try:
            hold(2)
            wait_until(lambda: observe.run_queue_ns(ganesha.pid) - before >= 5 * SECOND,
                       "Ganesha to be starved")
        finally:
            enough.set()
    writer.result()

    assert finding(trace, "cpu_starved")["evidence"]["time_ns"] >= SECOND / 2


def test_slow_peer(ganesha):
    writer = ganesha.connect()
    file = nfs.create_file(writer, ganesha.mount(), "file")
    nfs.succeeded(writer.call(nfs.write(file, bytes(MIB))))
    with Tracer(ganesha.pid) as trace:
        slow = scenarios.slow_reader(ganesha, file, seconds=0.6)

    found = finding(trace, "slow_peer")
    assert "127.0.0.2" in found["summary"] and mentions(found, "peers", "127.0.0.2")
    assert example_xids(found) and example_xids(found) <= set(slow.reads)


def test_a_slow_sender_is_a_slow_peer_but_not_one_that_met_a_full_window(ganesha):
    client = ganesha.connect()
    write = record(nfs.write(nfs.create_file(client, ganesha.mount(), "file"), bytes(MIB)))

    def trace_write(pause):
        with Tracer(ganesha.pid) as trace, ganesha.connect() as writer, ThreadPoolExecutor() as pool:
            writer.socket.sendall(write[:1000])
            observe.wait_until_read(writer)
            pause(lambda: pool.submit(writer.socket.sendall, write[1000:]))
            nfs.succeeded(writer.receive())
        assert trace.one(procedure="WRITE")["phases_ns"]["receive"] >= SECOND / 2
        return trace

    def stop_the_server(send_the_rest):
        with ganesha.stopped():
            send_the_rest()
            hold(0.6)

    def stop_the_client(send_the_rest):
        hold(0.6)
        send_the_rest()

    def stop_both_in_turn(send_the_rest):
        hold(0.6)
        stop_the_server(send_the_rest)

    assert "slow_peer" not in raised(trace_write(stop_the_server))
    assert "slow_peer" in raised(trace_write(stop_the_client))
    trace = trace_write(stop_both_in_turn)
    received_ns = trace.one(procedure="WRITE")["phases_ns"]["receive"]
    assert SECOND / 2 <= finding(trace, "slow_peer")["evidence"]["time_ns"] <= received_ns - SECOND / 2


def test_slow_downstream(cell):
    file = create_file("shared")
    issue("stat", file, source=afs.OTHER_CLIENT, keep_callbacks=True)
    with Tracer(cell.pid) as trace:
        issue("store", file, bytes=100)

    assert mentions(finding(trace, "slow_downstream"), "peers", afs.OTHER_CLIENT)
    wait = contention.longest_wait(trace.one(procedure="StoreData64"))
    assert wait["phase"] == "downstream"
    assert contention.has_frames(wait["stack"], "fileserver", "pthread_cond_"), wait


def test_packet_loss(cell):
    with Tracer(cell.pid) as trace, dropping(afs_loss.first(3, afs_loss.END_OF_REPLY)):
        issue("fetch", cell.file, bytes=MIB // 2)

    assert mentions(finding(trace, "packet_loss"), "peers", afs.CLIENT)
    assert "slow_peer" not in raised(trace)


def test_abort_throttled(cell):
    trace, _ = trace_throttled_abort(cell)

    found = finding(trace, "abort_throttled")
    assert found["evidence"]["calls"] == 1 and found["evidence"]["time_ns"] >= 0.9 * 3 * SECOND
    assert mentions(found, "peers", afs.CLIENT)


def test_stuck_call(ganesha_on_disk):
    server = ganesha_on_disk
    message = nfs.mkdir(server.mount(VFS), "folder")
    with server.frozen(), Tracer(server.pid) as trace:
        server.connect().send(message)
        wait_until(lambda: observe.frozen_threads(server.pid), "the MKDIR to block")
        hold(1.3)

    found = finding(trace, "stuck_call")
    assert "MKDIR" in found["summary"]
    assert example_xids(found) == {xid_of(message)}


def test_deadlock():
    # Neither real server has a deadlock that a client can cause.
    with Fixture() as server, Tracer(server.pid) as trace:
        contention.deadlock(server)
        hold(0.6)

    found = finding(trace, "deadlock")
    for lock in ("accounts_lock", "ledger_lock"):
        assert lock in found["summary"] and mentions(found, "locks", lock)
