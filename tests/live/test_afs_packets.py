"""Packets that OpenAFS's own client would not send, to the lab's fileserver."""

import random

import pytest

from labs import afs, afs_observe, rx
from labs.afs_checks import check_issued, find, peer_row
from labs.afs_client import Client, create_file
from labs.process import wait_until
from labs.rpc import u32
from labs.tracer import Tracer

SIZE = 2 << 20


@pytest.fixture(scope="module")
def cell():
    with afs.Cell() as running:
        running.file = create_file("file", SIZE)
        yield running


@pytest.fixture
def connection(cell):
    """Call 1 is over, so the fileserver knows this client."""
    with rx.Connection() as known:
        assert known.call(1, rx.fetch_status(cell.file)).type == rx.Type.DATA
        yield known


def malformed(connection):
    """Each is cut short, or has a field that makes no sense. None is a whole call."""
    ack = connection.packet(rx.Type.ACK, 1, u32(0, 1, 0, 0) + bytes([1, 255]))
    data = connection.data(2, b"", seq=2**32 - 1, last=False)
    yield from (ack.encode()[:length] for length in range(len(ack.encode()) + 1))
    yield from (data, data._replace(seq=0), data._replace(seq=3, flags=data.flags | rx.JUMBO, body=bytes(9)))
    yield ack._replace(body=u32(0, 2**32 - 1, 2**32 - 1, 2**32 - 1) + bytes([200, 0]))
    yield from (ack._replace(type=kind) for kind in (0, 14, 99, 255))
    yield from (ack._replace(service=65535), ack._replace(security=255), ack._replace(call=0))
    yield connection.packet(rx.Type.ABORT, 2, b"\xff")
    noise = random.Random(1)
    yield from (noise.randbytes(20) + b"\xee" + noise.randbytes(noise.randrange(1400)) for _ in range(50))


def test_malformed_packets_leave_a_fetch_alone(cell):
    with Tracer(cell.pid) as trace, rx.Connection() as stranger:
        with Client("fetch", cell.file, bytes=SIZE, stop_after=SIZE // 2) as client:
            with client.paused():
                stranger.send(*malformed(stranger))
            stranger.send(*malformed(stranger))
            issued = client.finish()

    check_issued(trace, issued)
    assert SIZE < trace.one(procedure="FetchData64")["reply_bytes"] < SIZE + 1000
    assert not trace.select(role="server", peer=stranger.address, outcome="answered")


def test_copies_of_a_request_are_one_call(cell, connection):
    body = rx.fetch_status(cell.file)
    with Tracer(cell.pid) as trace:
        with afs_observe.stopped(cell):
            head = connection.data(2, body[:8], last=False)
            # Only a copy with a new serial is a resend. The network made the other one.
            connection.send(head, head, connection.data(2, body[:8], last=False))
            connection.send(connection.data(2, body[8:], seq=2))
        assert connection.reply(2).type == rx.Type.DATA

    call = find(trace, connection.identity(2))
    assert (call["procedure"], call["outcome"]) == ("FetchStatus", "answered")
    assert call["request_bytes"] == len(body)
    assert call["rx"]["resends_received"] == 1
    assert trace.report["totals"]["calls"] == 1


def test_request_whose_first_packet_comes_last(cell, connection):
    body = rx.fetch_status(cell.file)
    with Tracer(cell.pid) as trace:
        packets = [connection.data(2, body[:8], last=False), connection.data(2, body[8:], seq=2)]
        connection.send(*reversed(packets))
        assert connection.reply(2).type == rx.Type.DATA

    call = find(trace, connection.identity(2))
    assert (call["procedure"], call["outcome"]) == ("FetchStatus", "answered")
    assert call["request_bytes"] == len(body)
    assert (call["object"], call["rx"]["resends_received"]) == (str(afs.VOLUME), 0)


def test_serials_that_wrap(cell):
    with Tracer(cell.pid) as trace, rx.Connection(first_serial=2**32 - 4) as connection:
        for number in range(1, 7):
            assert connection.call(number, rx.fetch_status(cell.file)).type == rx.Type.DATA

    calls = [find(trace, connection.identity(number)) for number in range(1, 7)]
    assert {(call["outcome"], call["rx"]["resends_received"]) for call in calls} == {("answered", 0)}


def test_unknown_opcode_is_its_own_name(cell, connection):
    with Tracer(cell.pid) as trace:
        assert connection.call(2, u32(31337)).type == rx.Type.ABORT

    call = find(trace, connection.identity(2))
    assert (call["procedure"], call["outcome"], call["status"]) == ("31337", "aborted", "RXGEN_OPCODE")


def test_call_abandoned_for_the_next_is_unanswered(cell, connection):
    body = rx.fetch_status(cell.file)
    before = afs_observe.counters(cell)
    with Tracer(cell.pid) as trace:
        connection.send(connection.data(2, body[:8], last=False))
        afs_observe.wait_for_running_calls(cell, 1)
        # The channel is BUSY until the abandoned call's thread has let go of it.
        assert connection.call(3, body).type == rx.Type.BUSY
        wait_until(lambda: connection.call(3, body).type == rx.Type.DATA, "the channel to be free")

    abandoned, following = find(trace, connection.identity(2)), find(trace, connection.identity(3))
    assert (abandoned["outcome"], abandoned["rx"]["owed_by"]) == ("unanswered", "client")
    assert following["outcome"] == "answered"
    busy_packets = afs_observe.counters(cell)["busy_sent"] - before["busy_sent"]
    assert following["rx"]["busy_packets"] == busy_packets
    assert peer_row(trace, afs.OTHER_CLIENT)["busy_packets"] == busy_packets


def test_fileserver_that_falls_silent_owes_the_next_packet(cell, connection):
    file = create_file("locked")
    with Tracer(cell.pid) as trace:
        with Client("store", file, bytes=SIZE, stop_after=SIZE // 2) as writer:
            with writer.paused():
                # The writer holds the file's lock, so this whole request gets no reply.
                connection.send(connection.data(2, rx.fetch_status(file)))
                afs_observe.wait_for_running_calls(cell, 2)
                trace.stop()
            writer.finish()
        connection.reply(2)

    call = find(trace, connection.identity(2))
    assert (call["outcome"], call["rx"]["owed_by"]) == ("open", "server")


def test_datagrams_dropped_at_a_full_socket_buffer(cell, connection):
    # A reply to a query that was never sent, which the fileserver reads and ignores.
    filler = connection.packet(rx.Type.VERSION, 0, bytes(1400))._replace(flags=0)
    before = afs_observe.socket_drops()
    with Tracer(cell.pid) as trace:
        assert connection.call(2, rx.fetch_status(cell.file)).type == rx.Type.DATA
        with afs_observe.stopped(cell):
            for _ in range(1000):
                connection.send(*[filler] * 50)
                if afs_observe.socket_drops() > before:
                    break
        wait_until(lambda: afs_observe.unread_bytes() == 0, "the fileserver to read")
        assert connection.call(3, rx.fetch_status(cell.file)).type == rx.Type.DATA

    dropped = afs_observe.socket_drops() - before
    assert dropped > 0, "the socket's buffer did not fill"
    assert trace.report["resends"]["socket_drops"] == dropped
    assert [call["outcome"] for call in trace.select(role="server")] == ["answered"] * 2
