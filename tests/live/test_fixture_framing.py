"""Messages are found wherever reads and writes cut the stream."""

import socket
import struct

import pytest

from labs import rpc
from labs.fixture import CALLBACK_PROGRAM, Call, Fixture, Plant, check_served
from labs.process import PATIENCE
from labs.tracer import Tracer


def check_in_step(trace, calls):
    check_served(trace, calls)
    assert trace.report["quality"]["resyncs"] == 0
    assert trace.report["quality"]["undecoded_bytes"] == 0


@pytest.mark.parametrize("exact_reads", [False, True], ids=["buffered", "exact"])
def test_mark_and_xid_split_across_reads_and_threads(exact_reads):
    with Fixture(model="epoll", exact_reads=exact_reads) as server, Tracer(server.pid) as trace:
        client, calls = server.connect(), []
        for cut in range(1, 13):
            call = Call()
            data = rpc.record(call.message)
            server.wait_until_idle()
            server.feed(client, data[:cut])
            client.socket.sendall(data[cut:])
            calls += server.finish(client, call)
    assert all(server.measured(call)["read"]["thread_changes"] > 0 for call in calls)
    check_in_step(trace, calls)


@pytest.mark.parametrize("model", ["thread", "epoll"])
def test_one_byte_at_a_time_each_way(model):
    with Fixture(model=model, read_size=1, write_size=1) as server, Tracer(server.pid) as trace:
        calls = server.exchange(server.connect(), Call(), Call(payload=bytes(600), reply_payload=600), Call())
    for call in calls:
        assert server.measured(call)["read"]["reads"] == 4 + len(call.message)
        assert server.measured(call)["write"]["writes"] == 4 + len(call.reply)
    check_in_step(trace, calls)


@pytest.mark.parametrize("fragment_size", [3, 40, 1000])
def test_records_of_many_fragments(fragment_size):
    with Fixture(reply_fragment=fragment_size) as server, Tracer(server.pid) as trace:
        client = server.connect()
        calls = [Call(payload=bytes(size), reply_payload=size) for size in (0, 2500, 0, 600)]
        client.socket.sendall(b"".join(rpc.record(call.message, fragment_size) for call in calls))
        server.finish(client, *calls)
    check_in_step(trace, calls)


def test_record_that_ends_in_an_empty_fragment():
    with Fixture() as server, Tracer(server.pid) as trace:
        client, call = server.connect(), Call()
        client.socket.sendall(rpc.u32(len(call.message)) + call.message + rpc.u32(rpc.LAST_FRAGMENT))
        calls = server.finish(client, call) + server.exchange(client, Call())
    check_in_step(trace, calls)


def test_1000_calls_in_one_read_and_their_replies_in_one_write():
    with Fixture(batch=True, read_size=1 << 20) as server, Tracer(server.pid) as trace:
        client = server.connect()
        # A large call opens the receive window far enough for all the others to wait in the socket.
        warm_up = server.exchange(client, Call(payload=bytes(1 << 20)))
        calls = [Call() for _ in range(1000)]
        with server.stopped():
            client.send(*(call.message for call in calls))
        server.finish(client, *calls)
    measured = server.measured(calls[0])
    assert measured["read"]["calls_in_read"] == measured["write"]["replies"] == 1000
    assert measured["write"]["writes"] == 1
    check_in_step(trace, warm_up + calls)


@pytest.mark.parametrize("poll_first", [False, True], ids=["until-refused", "never-refused"])
@pytest.mark.parametrize("write", ["write", "writev", "sendmsg", "sendmmsg"])
def test_partial_sends(write, poll_first):
    with Fixture(model="epoll", write=write, batch=True, send_buffer=65536, poll_first=poll_first) as server:
        with Tracer(server.pid) as trace:
            client = server.connect()
            calls = [Call(reply_payload=size) for size in (300_000, 0, 70_000, 4, 300_000, 0)]
            client.send(*(call.message for call in calls))
            assert client.readable(PATIENCE)
            server.wait_until_idle()
            server.finish(client, *calls)
    # Every write was offered all that was left, so a second one means that the kernel took a part.
    assert server.measured(calls[0])["write"]["writes"] > 1
    check_in_step(trace, calls)


@pytest.mark.parametrize("model", ["thread", "epoll", "hand-off"])
def test_replies_out_of_order_and_from_another_thread(model):
    with Fixture(model=model) as server, Tracer(server.pid) as trace:
        client, overtaken = server.connect(), Call(Plant.GATE, deferred=True, reply_payload=40)
        with server.held_at_gate(client, overtaken):
            others = [server.exchange(client, Call(reply_payload=4 * count))[0] for count in range(5)]
        server.finish(client, overtaken)
    measured = server.measured(overtaken)
    assert measured["write"]["tid"] != measured["read"]["tid"]
    check_in_step(trace, [overtaken, *others])
    assert trace.one(xid=overtaken.xid)["total_ns"] >= measured["planted"]["wall_ns"]


def proxy_v2_header():
    """Version 2, PROXY, TCP over IPv4."""
    addresses = socket.inet_aton("192.0.2.7") + socket.inet_aton("192.0.2.1") + struct.pack(">HH", 914, 2049)
    return b"\r\n\r\n\0\r\nQUIT\n" + struct.pack(">BBH", 0x21, 0x11, len(addresses)) + addresses


@pytest.mark.parametrize("options", [
    pytest.param({}, id="with-the-call"),
    pytest.param({"exact_reads": True, "peek": True}, id="peeked-and-in-parts"),
    pytest.param({"read_size": 1}, id="byte-by-byte"),
])
def test_proxy_v2_header_before_the_first_call(options):
    with Fixture(**options) as server, Tracer(server.pid) as trace:
        client, first = server.connect(), Call()
        client.socket.sendall(proxy_v2_header() + rpc.record(first.message))
        calls = server.finish(client, first) + server.exchange(client, Call())
    check_in_step(trace, calls)


def test_call_in_the_other_direction_has_role_client():
    with Fixture() as server, Tracer(server.pid) as trace:
        client, call = server.connect(), Call(Plant.CALL_BACK)
        client.send(call.message)
        callback = client.receive()
        answer = rpc.reply_message(call.xid, bytes(12))
        server.finish(client, call)
        server.feed(client, rpc.record(answer))
        calls = [call, *server.exchange(client, Call())]
    assert rpc.xid_of(callback) == call.xid
    check_in_step(trace, calls)
    line = trace.one(role="client", xid=call.xid, program_number=CALLBACK_PROGRAM, outcome="answered")
    assert (line["request_bytes"], line["reply_bytes"]) == (len(callback), len(answer))
    assert line["peer"] == client.address
    assert trace.report["totals"]["resends"] == 0
