"""A file system that stalls under Ganesha is the root of whatever queues behind it."""

import fcntl
import json
import os
from contextlib import contextmanager

import pytest

from labs import causes, disk, load, nfs, observe, scenarios, scheduling
from labs.causes import says
from labs.ganesha import VFS, Ganesha
from labs.outputs import phase
from labs.process import wait_until
from labs.rpc import xid_of
from labs.scenarios import hold
from labs.tracer import Tracer

MIB = 1 << 20
WORKERS = 16
# One thread of the pool stays in epoll for each event channel that has no traffic.
POLLERS = 6


@pytest.fixture
def server():
    with Ganesha(disk=True, in_memory=True) as running:
        yield running


@pytest.fixture
def small_pool():
    with Ganesha(disk=True, in_memory=True, core_options=f"RPC_Ioq_ThrdMax = {WORKERS};") as running:
        yield running


def new_file(server, name="file"):
    with server.connect() as client:
        return nfs.create_file(client, server.mount(VFS), name)


def blocked_call(server, client, message):
    client.send(message)
    wait_until(lambda: observe.frozen_threads(server.pid), "the call to block")


def check_names_the_export(found, server):
    assert says(found, server.disk_path) and "export" in found["summary"], found
    assert any(says(found, name) for name in disk.device_names(server.disk_path)), found


def test_slow_export_among_quick_calls(server):
    client, file = server.connect(), new_file(server)
    with Tracer(server.pid) as trace, scheduling.favoured(server.pid), load.bystanders(server):
        for _ in range(30):
            with server.frozen():
                blocked_call(server, client, nfs.write(file, bytes(4096)))
                hold(0.05)
            nfs.succeeded(client.receive())

    assert len(trace.select(procedure="GETATTR")) >= 5 * len(trace.select(procedure="WRITE"))
    found = causes.only_root(trace, "slow_storage")
    check_names_the_export(found, server)
    assert "WRITE" in found["summary"] and "GETATTR" not in found["summary"], found


def test_slow_log_is_not_blamed_on_the_export():
    with Ganesha(disk=True, log_disk=True, in_memory=True) as server:
        clients, root = [server.connect() for _ in range(4)], server.mount(VFS)
        with Tracer(server.pid) as trace, scheduling.favoured(server.pid):
            with disk.frozen(server.log_disk_path):
                for client in clients:
                    blocked_call(server, client, nfs.getattr_(root))
                hold(0.8)
            for client in clients:
                nfs.succeeded(client.receive())

    found = causes.only_root(trace, "slow_storage")
    assert says(found, server.log_disk_path) and not says(found, server.disk_path), found
    assert says({"summary": found["summary"].replace(server.log.name, "")}, "log"), found


def test_log_that_is_a_full_named_pipe_is_not_storage():
    with Ganesha(log_disk=True, in_memory=True) as server:
        client, root = server.connect(), server.mount()
        # Ganesha opens its log anew for each line.
        pipe = server.log.with_name("pipe")
        os.mkfifo(pipe)
        with open(os.open(pipe, os.O_RDWR), "wb", buffering=0) as held_open:
            held_open.write(bytes(fcntl.fcntl(held_open, fcntl.F_GETPIPE_SZ)))
            pipe.rename(server.log)
            client.send(nfs.getattr_(root))
            wait_until(lambda: observe.pipe_waiters(server.pid), "a write to the log to block")
            trace = causes.watch(server.pid)
            server.log.unlink()
            server.log.touch()

    found = causes.only_root(trace, "slow_wait")
    assert says(found, "pipe") and "log" in found["advice"], found


def test_export_that_froze_before_the_trace(server, monkeypatch):
    traces = []
    monkeypatch.setattr(scenarios, "hold", lambda _: traces.append(causes.watch(server.pid)))
    scenarios.convoy(server)

    (trace,) = traces
    found = causes.only_root(trace, "slow_storage")
    check_names_the_export(found, server)
    assert causes.effects(trace, found) >= {"stuck_call", "lock_convoy"}, causes.listing(trace)


@contextmanager
def exhausted(server, files):
    """Every worker is in a WRITE to the frozen export, and more WRITEs lie unread."""
    clients = [server.connect() for _ in files]
    for client in clients:
        client.call(nfs.null())
    with server.frozen():
        for client, file in zip(clients, files):
            client.send(nfs.write(file, b"data"))
        wait_until(lambda: observe.frozen_threads(server.pid) >= WORKERS - POLLERS, "the pool to run out")
        yield
        assert any(observe.server_queues(client)[0] for client in clients), "every call found a worker"
    for client in clients:
        nfs.succeeded(client.receive())


@pytest.mark.parametrize("when", ["ended", "lasting", "before-the-trace"])
def test_exhausted_pool_is_an_effect_of_what_occupies_it(small_pool, when):
    server = small_pool
    files = [new_file(server, f"file-{number}") for number in range(3 * WORKERS)]
    if when == "before-the-trace":
        with exhausted(server, files):
            trace = causes.watch(server.pid)
    else:
        with Tracer(server.pid) as trace, scheduling.favoured(server.pid), exhausted(server, files):
            hold(1.3)
            if when == "lasting":
                trace.stop()

    found = causes.only_root(trace, "slow_storage")
    check_names_the_export(found, server)
    assert "pool_exhausted" in causes.effects(trace, found), causes.listing(trace)


def test_call_stays_open_after_its_client_has_gone(server):
    client, message = server.connect(), nfs.write(new_file(server), b"data")
    with server.frozen(), Tracer(server.pid) as trace, scheduling.favoured(server.pid):
        blocked_call(server, client, message)
        client.reset()
        observe.wait_until_closed(client)
        blocked_ns = hold(1.3)

    call = trace.one(xid=xid_of(message))
    assert call["outcome"] == "open" and phase(call, "io") >= 0.9 * blocked_ns, call
    found = causes.only_root(trace, "slow_storage")
    assert "WRITE" in found["summary"]
    assert "stuck_call" in causes.effects(trace, found), causes.listing(trace)


def test_two_unrelated_faults_are_two_roots(server):
    writer, file = server.connect(), new_file(server)
    large = nfs.create_file(writer, server.mount(), "large")
    nfs.succeeded(writer.call(nfs.write(large, bytes(MIB))))
    with Tracer(server.pid) as trace, scheduling.favoured(server.pid), load.bystanders(server):
        with server.frozen():
            blocked_call(server, writer, nfs.write(file, b"data"))
            scenarios.slow_reader(server, large, seconds=0.8)
        nfs.succeeded(writer.receive())

    assert len(causes.roots(trace)) == 2, causes.listing(trace)
    storage, peer = causes.root(trace, "slow_storage"), causes.root(trace, "slow_peer")
    check_names_the_export(storage, server)
    assert says(peer, "127.0.0.2") and "127.0.0.2" not in json.dumps(storage)
