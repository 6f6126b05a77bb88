"""Causes between Ganesha and its clients: who owes the next step, and statuses and limits that stop work."""

import subprocess
import sys
import time
from contextlib import suppress

import pytest

from labs import causes, load, nfs, nfs4, observe, scheduling
from labs.causes import says
from labs.ganesha import MEM, Ganesha
from labs.outputs import phase
from labs.process import background, wait_until
from labs.rpc import record, xid_of
from labs.scenarios import hold
from labs.tracer import Tracer

MIB = 1 << 20
NFS3ERR_NOENT = 2
NFS4ERR_GRACE = 10013
NULL_REPLY_BYTES = 28
CLIENT = "127.0.0.2"


def drain(client):
    """Reads until the server's socket has nothing more to send, and returns the number of bytes."""
    received = 0
    while client.readable() or observe.server_queues(client)[1] or client.readable(0.2):
        if client.readable(0.01):
            data = client.socket.recv(MIB)
            assert data, "the server closed the connection"
            received += len(data)
    return received


def test_replies_stranded_after_the_client_has_caught_up():
    # Ganesha stops polling a connection that it takes for idle, although replies are queued on it.
    with Ganesha(core_options="RPC_Idle_Timeout_S = 1;") as server:
        other, client = server.connect(), server.connect(source=CLIENT, receive_buffer=MIB // 4)
        file = nfs.create_file(other, server.mount(), "file")
        nfs.succeeded(other.call(nfs.write(file, bytes(MIB))))
        reads = [nfs.read(file, MIB) for _ in range(12)]
        with Tracer(server.pid) as trace, scheduling.favoured(server.pid):
            began = time.monotonic()
            client.send(*reads)
            observe.wait_until_read(client)
            hold(2.1)
            # It looks for idle connections once in 1,024 events.
            with server.connect() as busy:
                for _ in range(2100):
                    busy.call(nfs.null())
            assert drain(client) < len(reads) * MIB, "no reply was stranded"
            # Until now the client really was slow, so the server must owe for longer.
            hold(1.3 * (time.monotonic() - began))
            assert not client.readable(), "the server went on"

    assert "READ" in causes.leading(trace, "server_stalled")["summary"], causes.listing(trace)


def send_unread(clients):
    for client in clients:
        client.send(nfs.null())
    wait_until(lambda: all(observe.server_queues(client)[0] for client in clients), "the calls to arrive")


@pytest.mark.parametrize("when", ["ended", "before-the-trace"])
def test_stopped_server(ganesha, when):
    clients = [ganesha.connect(source=CLIENT) for _ in range(4)]
    for client in clients:
        client.call(nfs.null())
    if when == "before-the-trace":
        with ganesha.stopped():
            send_unread(clients)
            trace = causes.watch(ganesha.pid)
    else:
        with Tracer(ganesha.pid) as trace, scheduling.favoured(ganesha.pid):
            with ganesha.stopped():
                send_unread(clients)
                hold(0.8)
            for client in clients:
                client.receive()

    causes.only_root(trace, "server_stalled")
    assert "pool_exhausted" not in causes.raised(trace), causes.listing(trace)


def test_connection_limit():
    with Ganesha(core_options="RPC_Max_Connections = 24;") as server:
        with Tracer(server.pid) as trace, scheduling.favoured(server.pid):
            # Each call is then there before the server can close its connection.
            with server.stopped():
                clients = [server.connect(source=CLIENT) for _ in range(60)]
                for client in clients:
                    client.send(nfs.null())
            answered = 0
            for client in clients:
                with suppress(ConnectionResetError):
                    answered += bool(client.receive())

    assert answered <= 24, "the limit was not reached"
    found = causes.only_root(trace, "connections_dropped")
    assert "RPC_Max_Connections" in found["advice"], found


# For each line of its input, it sends some bytes and then reads a number of them.
PUPPET = """
import socket, sys
connection = socket.create_connection(("127.0.0.1", 2049))
for line in sys.stdin:
    data, size = line.split(",")
    connection.sendall(bytes.fromhex(data))
    if int(size):
        connection.recv(int(size), socket.MSG_WAITALL)
    print(connection.getsockname()[1], flush=True)
"""


@pytest.mark.parametrize("reads_at_last", [True, False], ids=["ended", "lasting"])
def test_traced_client_that_does_not_read_is_not_the_servers_fault(ganesha, reads_at_last):
    def order(calls, replies):
        print(b"".join(map(record, calls)).hex(), replies * NULL_REPLY_BYTES, sep=",", file=client.stdin,
              flush=True)
        return int(client.stdout.readline())

    calls = [nfs.null() for _ in range(50)]
    with background(sys.executable, "-c", PUPPET, stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                    text=True) as client:
        order([], 0)
        with Tracer(client.pid) as trace, scheduling.favoured(ganesha.pid, client.pid):
            port = order([nfs.null()], 1)
            order(calls, 0)
            wait_until(lambda: observe.unread_bytes(port, ganesha.nfs_port) == len(calls) * NULL_REPLY_BYTES,
                       "the replies to arrive")
            unread_ns = hold(1.3)
            if reads_at_last:
                order([], len(calls))

    causes.only_root(trace, "socket_backlog")
    for call in calls:
        line = trace.one(xid=xid_of(call))
        assert phase(line, "socket_queue") >= 0.9 * unread_ns, line


def trace_failing_loop(server, client, make_call, status):
    with Tracer(server.pid) as trace, scheduling.favoured(server.pid), load.bystanders(server):
        for _ in range(300):
            assert nfs.status_of(client.call(make_call())) == status
            hold(0.005)
    return trace


def test_client_that_loops_on_grace(ganesha):
    client = ganesha.connect(source=CLIENT)
    # A client may open nothing before its RECLAIM_COMPLETE, and this one never sends that.
    session, opening = nfs4.Session(client), [*nfs4.walk(MEM), nfs4.open_for_reading("file")]
    trace = trace_failing_loop(ganesha, client, lambda: session.compound(*opening), NFS4ERR_GRACE)

    found = causes.only_root(trace, "error_storm")
    assert says(found, "NFS4ERR_GRACE") and says(found, CLIENT) and not says(found, load.BYSTANDER), found


def test_client_that_loops_on_an_absent_name_is_ordinary(ganesha):
    root = ganesha.mount()
    trace = trace_failing_loop(ganesha, ganesha.connect(), lambda: nfs.lookup(root, "absent"), NFS3ERR_NOENT)

    assert trace.report["findings"] == [], causes.listing(trace)


def trace_session(slots, outstanding):
    """The back end takes far longer over a call than the client takes to use its slot again."""
    def issue(slot):
        call = session.compound(nfs4.putfh(file), nfs4.write(b"data"), slot=slot)
        busy[xid_of(call)] = slot
        client.send(call)

    def free_slot():
        reply = client.receive()
        nfs.succeeded(reply)
        return busy.pop(xid_of(reply))

    with Ganesha(async_delay_us=1000) as server:
        client, busy = server.connect(source=CLIENT), {}
        nfs.create_file(client, server.mount(), "file")
        file, session = nfs4.handle_of(client, f"{MEM}/file"), nfs4.Session(client, slots)
        with Tracer(server.pid) as trace, scheduling.favoured(server.pid):
            for slot in range(outstanding):
                issue(slot)
            for _ in range(1200 * outstanding):
                issue(free_slot())
            while busy:
                free_slot()
    return trace


def test_session_whose_slots_are_always_busy():
    trace = trace_session(slots=3, outstanding=3)

    assert says(causes.only_root(trace, "slots_exhausted"), CLIENT), causes.listing(trace)


def test_serial_client_does_not_exhaust_its_session():
    trace = trace_session(slots=3, outstanding=1)

    assert trace.report["findings"] == [], causes.listing(trace)
