"""Faults of an OpenAFS fileserver, most of which look like a slow client from outside."""

import select
from contextlib import ExitStack, contextmanager

import pytest

from labs import afs, afs_observe, causes, rx, scheduling
from labs.afs_client import VBUSY, Client, create_file, issue
from labs.afs_faults import Faults
from labs.causes import says
from labs.firewall import dropping
from labs.process import PATIENCE, wait_until
from labs.rpc import u32
from labs.scenarios import hold
from labs.tracer import Tracer

MIB = 1 << 20


@pytest.fixture(scope="module")
def faults():
    with Faults() as library:
        yield library


@pytest.fixture(scope="module")
def cell(faults):
    with afs.Cell(faults=faults) as running:
        running.file = create_file("file", 4 * MIB)
        yield running


def favoured(cell):
    return scheduling.favoured(*cell.pids.values())


@contextmanager
def struck_fetch(cell, faults, fault):
    """A fetch has met the fault during the block, and finishes after it."""
    with ExitStack() as later:
        with fault:
            client = later.enter_context(Client("fetch", cell.file, bytes=MIB // 4))
            faults.wait_until_struck()
            yield
        client.finish()


def test_mutex_that_stops_the_listener(cell, faults):
    with Tracer(cell.pid) as trace, favoured(cell), struck_fetch(cell, faults, faults.listener_locked_out()):
        wait_until(afs_observe.unread_bytes, "the client's ACKs to lie unread")
        hold(1)

    found = causes.only_root(trace, "lock_convoy")
    assert says(found, "peer_table_lock") and says(found, "sweep_peers"), found


def test_mutex_that_stopped_the_listener_before_the_trace(cell, faults):
    with struck_fetch(cell, faults, faults.listener_locked_out()):
        wait_until(afs_observe.unread_bytes, "the client's ACKs to lie unread")
        trace = causes.watch(cell.pid)

    assert says(causes.only_root(trace, "lock_convoy"), "peer_table_lock"), causes.listing(trace)


def test_sender_that_goes_silent(cell, faults):
    with Tracer(cell.pid) as trace, favoured(cell), struck_fetch(cell, faults, faults.sender_muted()):
        hold(1.3)

    assert "FetchData64" in causes.only_root(trace, "server_stalled")["summary"], causes.listing(trace)


def overflow(connection):
    """Fills the stopped fileserver's socket with packets that it will ignore, until none fits."""
    for size in (1400, 0):
        before = afs_observe.socket_drops()
        for _ in range(1000):
            connection.send(*[connection.packet(rx.Type.VERSION, 0, bytes(size))._replace(flags=0)] * 20)
            if afs_observe.socket_drops() > before:
                break


def test_socket_buffer_that_is_too_small(cell):
    request = rx.fetch_status(cell.file)
    with rx.Connection() as client, rx.Connection(afs.CLIENT) as crowd:
        client.call(1, request)
        with Tracer(cell.pid) as trace, favoured(cell):
            first = client.data(2, request[:8], last=False)
            client.send(first)
            wait_until(lambda: afs_observe.unread_bytes() == 0, "the fileserver to read")
            with afs_observe.stopped(cell):
                overflow(crowd)
                before = afs_observe.socket_drops()
                client.send(client.data(2, request[8:], seq=2))
                wait_until(lambda: afs_observe.socket_drops() > before, "the request's end to be dropped")
            # A real client waits for its timer too, and may ping meanwhile.
            hold(0.5)
            client.acknowledge(first._replace(seq=0, serial=0), rx.Reason.PING)
            hold(0.5)
            client.send(client.data(2, request[8:], seq=2))
            assert client.reply(2).type == rx.Type.DATA

    found = causes.only_root(trace, "packet_loss")
    assert "-udpsize" in found["advice"], found


@contextmanager
def dumping(cell):
    """The volume is busy during the block, because nobody reads the output of its dump."""
    with cell.admin_in_background("vos", "dump", "root.cell") as vos:
        assert select.select([vos.stdout], [], [], PATIENCE)[0], "the dump did not start"
        yield
        vos.communicate(timeout=PATIENCE)


def keep_trying(clients, file):
    """Too few calls on each connection for the fileserver to throttle its aborts."""
    for number in range(2, 10):
        for client in clients:
            assert client.call(number, rx.fetch_status(file)).body[:4] == u32(VBUSY)
        hold(0.25)


@pytest.fixture
def known_clients(cell):
    with ExitStack() as cleanup:
        clients = [cleanup.enter_context(rx.Connection()) for _ in range(8)]
        for client in clients:
            client.call(1, rx.fetch_status(cell.file))
        yield clients


def test_volume_that_was_busy_before_the_trace(cell, known_clients):
    with dumping(cell), Tracer(cell.pid) as trace, favoured(cell):
        keep_trying(known_clients, cell.file)

    found = causes.only_root(trace, "error_storm")
    assert says(found, "VBUSY") and says(found, afs.VOLUME), found


def test_busy_volume_names_the_operation_of_a_traced_volserver(cell, known_clients):
    with Tracer([cell.pid, cell.pids["volserver"]]) as trace, favoured(cell), dumping(cell):
        keep_trying(known_clients, cell.file)

    # vos really is a slow peer of the volserver, and that may cost more.
    found = causes.root(trace, "error_storm")
    assert says(found, "VBUSY") and says(found, afs.VOLUME) and "Dump" in found["summary"], found


# Last, since it leaves the fileserver waiting.
def test_hang_behind_a_dead_callback_holder_before_the_trace(cell):
    file, writers = create_file("shared"), 4
    issue("stat", file, source=afs.OTHER_CLIENT, keep_callbacks=True)
    # Without an ICMP error, the fileserver waits for its whole time-out.
    with dropping(f"ip daddr {afs.OTHER_CLIENT}"), Client("store", file, bytes=100):
        wait_until(lambda: afs_observe.is_calling(cell, afs.OTHER_CLIENT), "the callback to be broken")
        with Client("store", file, bytes=100, threads=writers):
            afs_observe.wait_for_running_calls(cell, 1 + writers)
            trace = causes.watch(cell.pid, 2.5)

    causes.only_root(trace, "stuck_call", "slow_downstream")
    assert len(trace.report["blocked_threads"]) >= 1 + writers, trace.report["blocked_threads"]
