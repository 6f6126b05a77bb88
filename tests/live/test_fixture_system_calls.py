"""Calls are seen whichever system calls carry them."""

import socket

import pytest

from labs import rpc
from labs.fixture import Call, Fixture, check_served
from labs.tracer import Tracer

PAIRS = [("read", "write"), ("readv", "writev"), ("recvfrom", "sendto"), ("recvmsg", "sendmsg"),
         ("recvmmsg", "sendmmsg")]
ADDRESSED_PAIRS = PAIRS[2:]

both_families = pytest.mark.parametrize("host", ["127.0.0.1", "::1"], ids=["ipv4", "ipv6"])


def pattern(size):
    return (bytes(range(251)) * (size // 251 + 1))[:size]


def mixed_calls():
    """Below and above the 512 bytes that the tracer copies, and above a page."""
    return [Call(payload=pattern(size), reply_payload=reply_size)
            for size, reply_size in [(0, 0), (100, 6000), (6000, 0), (600, 600), (0, 4), (4, 0)]]


def converse(server, client):
    """Calls one at a time, then calls that are all waiting when the server reads."""
    calls = [server.exchange(client, call)[0] for call in mixed_calls()]
    together = mixed_calls()
    with server.stopped():
        client.send(*(call.message for call in together))
    return calls + server.finish(client, *together)


def check_conversation(trace, server, client, calls):
    check_served(trace, calls)
    local = f"{client.address.rpartition(':')[0]}:{server.port}"
    assert ({(line["transport"], line["local"], line["peer"], line["pid"]) for line in trace.calls}
            == {(client.transport, local, client.address, server.pid)})
    assert trace.report["quality"]["calls_without_arrival"] == 0


def trace_conversation(**options):
    with Fixture(**options) as server, Tracer(server.pid) as trace:
        client = server.connect()
        calls = converse(server, client)
    check_conversation(trace, server, client, calls)
    return [server.measured(call) for call in calls]


@both_families
@pytest.mark.parametrize("read, write", PAIRS)
def test_tcp(host, read, write):
    trace_conversation(host=host, read=read, write=write, read_size=1001, batch=True)


@both_families
@pytest.mark.parametrize("read, write", ADDRESSED_PAIRS)
def test_udp(host, read, write):
    measurements = trace_conversation(host=host, udp=True, read=read, write=write, batch=True)
    assert max(call["write"]["replies"] for call in measurements) == (4 if read == "recvmmsg" else 1)


@pytest.mark.parametrize("udp", [False, True], ids=["tcp", "udp"])
def test_recvmmsg_with_a_timeout_is_exact_on_system_calls_and_counted_as_unreadable_on_sockets(udp):
    with Fixture(udp=udp, read="recvmmsg", write="sendmmsg", timed_reads=True, poll_first=True) as server:
        with Tracer(server.pid, "--hooks", "syscalls") as exact, \
                Tracer(server.pid, "--hooks", "sockets") as blind:
            client = server.connect()
            calls = converse(server, client)
    check_conversation(exact, server, client, calls)
    assert blind.calls == []
    assert blind.report["quality"]["unreadable_buffers"] >= len(mixed_calls())


@both_families
@pytest.mark.parametrize("read, write", PAIRS)
def test_connected_udp(host, read, write):
    # Each end needs the other's port, so the client binds towards a placeholder first.
    with rpc.Connection(9, host, "udp") as client:
        with Fixture(host, udp=True, peer_port=client.port, read=read, write=write, batch=True) as server:
            client.socket.connect((host, server.port))
            with Tracer(server.pid) as trace:
                calls = converse(server, client)
    check_conversation(trace, server, client, calls)


@pytest.mark.parametrize("udp", [False, True], ids=["tcp", "udp"])
def test_ipv4_client_of_a_dual_stack_socket_is_shown_as_ipv4(udp):
    with Fixture("::", udp, read="recvmsg", write="sendmsg") as server, Tracer(server.pid) as trace:
        client = server.connect("127.0.0.1")
        calls = converse(server, client)
    assert client.socket.family == socket.AF_INET
    check_served(trace, calls)
    assert {line["peer"] for line in trace.calls} == {client.address}


@pytest.mark.parametrize("model", ["thread", "epoll"])
@pytest.mark.parametrize("route", ["sendfile", "splice"])
def test_reply_that_ends_in_bytes_from_a_file(model, route):
    with Fixture(model=model, payload=route, send_buffer=65536) as server, Tracer(server.pid) as trace:
        client = server.connect()
        calls = server.exchange(client, Call(reply_payload=300_000), Call()) + converse(server, client)
    assert server.measured(calls[0])["write"]["writes"] > 2
    check_served(trace, calls)
    assert trace.report["quality"]["resyncs"] == 0


def test_call_whose_payload_is_spliced_out_of_the_socket():
    with Fixture(exact_reads=True, splice_after=128) as server, Tracer(server.pid) as trace:
        client = server.connect()
        calls = server.exchange(client, Call(payload=pattern(300_000)), Call()) + converse(server, client)
    check_served(trace, calls)
    assert trace.report["quality"]["resyncs"] == 0


@pytest.mark.parametrize("udp", [False, True], ids=["tcp", "udp"])
def test_peeked_bytes_are_counted_once(udp):
    trace_conversation(udp=udp, peek=True, read="recvmsg", write="sendmsg")


@pytest.mark.parametrize("udp", [False, True], ids=["tcp", "udp"])
def test_duplicated_descriptors_are_one_socket(udp):
    trace_conversation(udp=udp, dup=True, read="recvmsg", write="sendmsg")


@pytest.mark.parametrize("read, write", [("readv", "writev"), ("recvmsg", "sendmsg")])
def test_1024_iovecs_each_way(read, write):
    # Three bytes an iovec cut every mark and XID, and put later messages deep into the vector.
    options = {"read": read, "write": write, "iovecs": 1024, "read_size": 3072, "write_size": 3072}
    with Fixture(batch=True, **options) as server, Tracer(server.pid) as trace:
        client = server.connect()
        calls = server.exchange(client, *(Call(reply_payload=68) for _ in range(120)))
        calls += converse(server, client)
    assert server.measured(calls[0])["write"]["replies"] > 30
    check_served(trace, calls)
