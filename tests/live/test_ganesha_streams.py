"""Finding calls in TCP streams, however they are cut up and whatever else is in them."""

import random
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from labs import nfs, observe
from labs.outputs import phase
from labs.process import wait_until
from labs.rpc import LAST_FRAGMENT, record, u32, xid_of
from labs.scenarios import hold
from labs.tracer import Tracer


def answered_xids(trace, client):
    return sorted(call["xid"] for call in trace.select(peer=client.address, outcome="answered"))


def decoys(size):
    """File data that consists of well-formed calls."""
    data = b"".join(record(nfs.null()) for _ in range(100))
    return data * (size // len(data))


def test_a_mark_and_an_xid_split_across_reads(ganesha):
    message = nfs.getattr_(ganesha.mount())
    stream = record(message)
    with Tracer(ganesha.pid) as trace:
        client = ganesha.connect()
        for part in (stream[:2], stream[2:6], stream[6:22]):
            client.socket.sendall(part)
            observe.wait_until_read(client)
        observe.settle(ganesha.pid)
        paused_ns = hold(0.1)
        client.socket.sendall(stream[22:])
        client.receive()

    call = trace.one()
    assert (call["xid"], call["procedure"], call["status"]) == (xid_of(message), "GETATTR", "NFS3_OK")
    assert phase(call, "receive") >= 0.9 * paused_ns


@pytest.mark.parametrize("fragment_size", [4, 20, 1000])
def test_a_record_of_many_fragments(ganesha, fragment_size):
    file = nfs.create_file(ganesha.connect(), ganesha.mount(), "file")
    write, after = nfs.write(file, bytes(3000)), nfs.null()
    with Tracer(ganesha.pid) as trace:
        client = ganesha.connect()
        client.socket.sendall(record(write, fragment_size))
        nfs.succeeded(client.receive())
        client.call(after)

    assert answered_xids(trace, client) == [xid_of(write), xid_of(after)]
    assert trace.one(procedure="WRITE", status="NFS3_OK")["request_bytes"] == len(write)


def test_a_mebibyte_each_way(ganesha):
    file = nfs.create_file(ganesha.connect(), ganesha.mount(), "file")
    write, read = nfs.write(file, decoys(2 << 20)[:1 << 20]), nfs.read(file, 1 << 20)
    with Tracer(ganesha.pid) as trace:
        client = ganesha.connect()
        replies = [client.call(message) for message in (write, read, nfs.null())]

    assert len(replies[1]) > 1 << 20
    assert len(trace.calls) == 3
    assert trace.one(procedure="WRITE", status="NFS3_OK")["request_bytes"] == len(write)
    assert trace.one(procedure="READ", status="NFS3_OK")["reply_bytes"] == len(replies[1])


def test_replies_out_of_order_find_their_calls(ganesha):
    root = ganesha.mount()
    expected = {}
    for _ in range(500):
        expected |= {nfs.getattr_(root): "NFS3_OK", nfs.lookup(root, "absent"): "NFS3ERR_NOENT"}
    with Tracer(ganesha.pid) as trace:
        client = ganesha.connect()
        client.send(*expected)
        sizes = {xid_of(reply): len(reply) for reply in (client.receive() for _ in expected)}

    assert sorted((call["xid"], call["status"], call["reply_bytes"]) for call in trace.calls) == [
        (xid_of(message), status, sizes[xid_of(message)]) for message, status in expected.items()]


@pytest.mark.parametrize("ending", ["close", "reset"])
def test_a_connection_that_dies_mid_record(ganesha, ending):
    file = nfs.create_file(ganesha.connect(), ganesha.mount(), "file")
    before, after = nfs.null(), nfs.null()
    with Tracer(ganesha.pid) as trace:
        dying = ganesha.connect()
        dying.call(before)
        dying.socket.sendall(record(nfs.write(file, bytes(8192)))[:4000])
        observe.wait_until_read(dying)
        getattr(dying, ending)()
        observe.wait_until_closed(dying)
        ganesha.connect().call(after)

    assert sorted(call["xid"] for call in trace.calls) == [xid_of(before), xid_of(after)]
    assert trace.report["quality"]["incomplete_messages"] == 1


def test_descriptors_closed_and_reused(ganesha):
    expected = []
    with Tracer(ganesha.pid) as trace:
        for _ in range(50):
            with ganesha.connect() as client:
                expected.append((xid_of(client.call(nfs.null())), client.address, "answered"))

    assert sorted((call["xid"], call["peer"], call["outcome"]) for call in trace.calls) == expected


NOISE = random.Random(1).randbytes(4000)
GARBAGE = {
    "noise-in-a-record": record(NOISE),
    "2-GiB-mark": u32(LAST_FRAGMENT | 0x7FFFFFFF) + NOISE,
    "tls-handshake": bytes.fromhex("1603010fa0") + NOISE,
}


@pytest.mark.parametrize("garbage", GARBAGE.values(), ids=GARBAGE)
def test_garbage_is_named_and_costs_others_nothing(ganesha, garbage):
    with Tracer(ganesha.pid) as trace:
        healthy, broken = ganesha.connect(), ganesha.connect(source="127.0.0.9")
        replies = healthy.pipeline([nfs.null() for _ in range(50)])
        broken.socket.sendall(garbage)
        wait_until(lambda: broken.readable() or observe.server_queues(broken) == (0, 0), "the server to read")
        replies += healthy.pipeline([nfs.null() for _ in range(50)])

    assert answered_xids(trace, healthy) == sorted(map(xid_of, replies))
    assert len(trace.calls) == len(replies)
    assert trace.report["quality"]["undecoded_bytes"] > 0
    assert [socket["peer"] for socket in trace.report["quality"]["undecoded_sockets"]] == [broken.address]


def test_attaching_in_the_middle_of_data_that_looks_like_calls(ganesha):
    client = ganesha.connect()
    data = decoys(100_000)
    stream = record(nfs.write(nfs.create_file(client, ganesha.mount(), "file"), data))
    # The tracer's first read starts exactly at a decoy's mark, and the decoys lead up to the next real one.
    client.socket.sendall(stream[:-len(data)])
    observe.wait_until_read(client)
    with Tracer(ganesha.pid) as trace:
        client.socket.sendall(data)
        nfs.succeeded(client.receive())
        real = [xid_of(client.call(nfs.null())) for _ in range(20)]

    assert set(real[10:]) <= {call["xid"] for call in trace.calls} <= set(real)


@pytest.mark.parametrize("data", [bytes(100_000), decoys(100_000)], ids=["zeros", "decoys"])
def test_attaching_under_load(ganesha, data):
    root = ganesha.mount()
    clients = [ganesha.connect() for _ in range(3)]
    under_way, attached = threading.Barrier(len(clients) + 1), threading.Event()

    def load(client):
        """Returns the procedure of each XID. The last 20 batches are all sent after the tracer attached."""
        file, sent = nfs.create_file(client, root, client.address), {}

        def batch():
            calls = {nfs.write(file, data): "WRITE", nfs.read(file, len(data)): "READ", nfs.null(): "NULL"}
            sent.update((xid_of(message), name) for message, name in calls.items())
            client.pipeline(list(calls))

        under_way.wait(60)
        for _ in range(100_000):
            batch()
            if attached.is_set():
                break
        for _ in range(20):
            batch()
        return sent

    with ThreadPoolExecutor(len(clients)) as pool:
        loads = [pool.submit(load, client) for client in clients]
        try:
            under_way.wait(60)
            with Tracer(ganesha.pid) as trace:
                attached.set()
                sent = [future.result() for future in loads]
        finally:
            attached.set()

    real = {(client.address, *call) for client, calls in zip(clients, sent) for call in calls.items()}
    assert {(call["peer"], call["xid"], call["procedure"]) for call in trace.calls} <= real
    assert trace.report["totals"]["resends"] == 0
    for client, calls in zip(clients, sent):
        assert set(list(calls)[-30:]) <= set(answered_xids(trace, client))
