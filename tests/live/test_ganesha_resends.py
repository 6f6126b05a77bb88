"""Copies of calls, retransmitted segments and dropped datagrams."""

import pytest

from labs import firewall, loopback, nfs, nfs4, observe
from labs.ganesha import NFS_PORT, VFS
from labs.process import wait_until
from labs.rpc import u32, xid_of
from labs.tracer import Tracer

KINDS = ["v3-tcp", "v3-udp", "v4.0", "v4.1", "v4.1-new-xid"]


def mkdir_and_copy(server, kind):
    """A new connection, a call for it that blocks on a frozen disk, and a resend of that call."""
    if kind.startswith("v3"):
        message = nfs.mkdir(server.mount(VFS), "folder")
        return server.connect(kind[3:]), message, message
    client = server.connect()
    operations = [*nfs4.walk(VFS), nfs4.mkdir("folder")]
    message = nfs4.compound(0, *operations) if kind == "v4.0" else nfs4.Session(client).compound(*operations)
    return client, message, u32(0x7777) + message[4:] if kind == "v4.1-new-xid" else message


def lines_for(trace, *messages):
    xids = set(map(xid_of, messages))
    return sorted((call["outcome"], call["resends"]) for call in trace.calls if call["xid"] in xids)


@pytest.mark.parametrize("kind", KINDS)
def test_a_copy_before_the_reply_continues_the_call(ganesha_on_disk, kind):
    server = ganesha_on_disk
    with Tracer(server.pid) as trace:
        client, message, copy = mkdir_and_copy(server, kind)
        with server.frozen():
            client.send(message)
            wait_until(lambda: observe.frozen_threads(server.pid), "the call to block")
            client.send(copy)
            client.call(nfs.null())  # once this is answered, the copy has been read
            observe.settle(server.pid)
        nfs.succeeded(client.receive())

    assert lines_for(trace, message, copy) == [("answered", 1)]
    assert trace.report["totals"]["resends"] == trace.report["resends"]["duplicate_calls"] == 1
    assert trace.report["quality"]["unmatched_replies"] == 0


@pytest.mark.parametrize("kind", KINDS)
def test_a_copy_after_the_reply_is_replayed(ganesha_on_disk, kind):
    server = ganesha_on_disk
    with Tracer(server.pid) as trace:
        client, message, copy = mkdir_and_copy(server, kind)
        nfs.succeeded(client.call(message))
        observe.settle(server.pid)
        # Success, not EXIST: the server too takes it for a resend.
        nfs.succeeded(client.call(copy))

    assert [outcome for outcome, _ in lines_for(trace, message, copy)] == ["answered", "replayed"]
    assert trace.report["totals"]["calls"] == len(trace.calls) - 1
    assert trace.report["totals"]["resends"] == 1
    assert trace.report["resends"]["duplicate_calls"] == trace.report["resends"]["duplicate_replies"] == 1


@pytest.mark.parametrize("ending", ["close", "reset"])
def test_a_retry_after_a_reconnect_is_a_resend(ganesha_on_disk, ending):
    server = ganesha_on_disk
    message = nfs.mkdir(server.mount(VFS), "folder")
    with Tracer(server.pid) as trace:
        with server.frozen():
            first = server.connect()
            first.send(message)
            wait_until(lambda: observe.frozen_threads(server.pid), "the call to block")
            getattr(first, ending)()
            observe.wait_until_closed(first)
            observe.settle(server.pid)
            second = server.connect()
            second.send(message)
            observe.wait_until_read(second)
        second.receive()

    assert lines_for(trace, message) == [("answered", 1)]
    assert trace.report["totals"]["calls"] == 1


@pytest.mark.parametrize("transport", ["tcp", "udp"])
def test_the_same_xids_from_two_live_clients_are_separate_calls(ganesha, transport):
    root = ganesha.mount()
    messages = [nfs.getattr_(root) for _ in range(20)]
    with Tracer(ganesha.pid) as trace:
        clients = [ganesha.connect(transport) for _ in range(3)]
        # Two have their calls in flight together, and the third starts when those are answered.
        with ganesha.stopped():
            for client in clients[:2]:
                client.send(*messages)
        for client in clients[:2] * len(messages):
            client.receive()
        clients[2].pipeline(messages)

    assert sorted((call["peer"], call["xid"], call["outcome"]) for call in trace.calls) == sorted(
        (client.address, xid_of(message), "answered") for client in clients for message in messages)
    assert trace.report["totals"]["resends"] == 0


def test_tcp_retransmissions_equal_the_kernels_count(ganesha):
    with Tracer(ganesha.pid) as trace:
        client = ganesha.connect()
        client.call(nfs.null())
        with firewall.dropping(f"tcp sport {NFS_PORT} tcp flags & psh == psh"):
            client.send(nfs.null())
            wait_until(lambda: observe.server_retransmissions(client) >= 2, "the server to retransmit")
        client.receive()
        wait_until(lambda: observe.server_queues(client) == (0, 0), "the reply to be acknowledged")

    assert trace.report["resends"]["tcp_retransmits"] == observe.server_retransmissions(client)
    assert [(call["outcome"], call["resends"]) for call in trace.calls] == [("answered", 0)] * 2


@pytest.fixture
def ethernet_sized_packets():
    with loopback.ethernet_sized_packets():
        yield


def test_a_resent_buffer_counts_as_its_segments(ganesha, ethernet_sized_packets):
    client = ganesha.connect()
    file = nfs.create_file(client, ganesha.mount(), "file")
    nfs.succeeded(client.call(nfs.write(file, bytes(500_000))))
    with Tracer(ganesha.pid) as trace:
        client.call(nfs.null())
        before = observe.server_retransmissions(client)
        # Loopback carries a buffer of many segments as one packet.
        with firewall.dropping(f"tcp sport {NFS_PORT} ip length > 1000 numgen inc mod 10 == 0"):
            for _ in range(20):
                nfs.succeeded(client.call(nfs.read(file, 500_000)))
        wait_until(lambda: observe.server_queues(client) == (0, 0), "the replies to be acknowledged")

    assert trace.report["resends"]["tcp_retransmits"] == observe.server_retransmissions(client) - before
    assert "packet_loss" in [finding["id"] for finding in trace.report["findings"]]


def test_a_retransmission_that_never_left_is_not_counted(ganesha):
    def failures():
        return observe.network_counter("TcpExtTCPRetransFail") - earlier_failures

    earlier_failures = observe.network_counter("TcpExtTCPRetransFail")
    replies = f"tcp sport {NFS_PORT} tcp flags & psh == psh"
    with Tracer(ganesha.pid) as trace:
        client = ganesha.connect()
        client.call(nfs.null())
        with firewall.dropping(replies):
            client.send(nfs.null())
            wait_until(lambda: observe.server_retransmissions(client), "the server to retransmit")
            with firewall.dropping(replies, hook="output"):
                wait_until(failures, "a retransmission to fail")
        client.receive()
        wait_until(lambda: observe.server_queues(client) == (0, 0), "the reply to be acknowledged")

    assert trace.report["resends"]["tcp_retransmits"] == observe.server_retransmissions(client) - failures()


def test_datagrams_dropped_at_the_socket_equal_the_kernels_count(ganesha):
    def overflow_the_socket():
        """Returns how many calls were queued and how many dropped."""
        before = observe.network_counter("Udp6RcvbufErrors")
        with ganesha.stopped():
            for sent in range(20, 20_000, 20):
                client.send(*(nfs.null() + bytes(8000) for _ in range(20)))
                if dropped := observe.network_counter("Udp6RcvbufErrors") - before:
                    break
        for _ in range(sent - dropped):
            client.receive()
        client.call(nfs.null())
        return sent - dropped + 1, dropped

    client = ganesha.connect("udp", "::1")
    overflow_the_socket()  # the socket's counter is cumulative, and these drops are not the trace's
    with Tracer([ganesha.rpcbind.pid, ganesha.pid]) as trace:  # nor when it is not the first target
        queued, dropped = overflow_the_socket()

    assert trace.report["resends"]["socket_drops"] == dropped > 0
    assert trace.report["totals"]["calls"] == trace.report["totals"]["answered"] == queued
