"""Trouble for a Ganesha with a disk, shared by the tests and the demo."""

import time
from collections.abc import Callable
from typing import NamedTuple

from . import nfs, observe
from .ganesha import VFS, Ganesha
from .process import wait_until
from .rpc import xid_of


class Convoy(NamedTuple):
    rename: int
    lookups: list[int]
    futex: int
    # For at least this long, all those calls were blocked.
    blocked_ns: int
    # And for no longer than this.
    most_ns: int


def hold(seconds: float) -> int:
    """Plants a delay, and returns the nanoseconds that it really took."""
    start = time.monotonic_ns()
    time.sleep(seconds)
    return time.monotonic_ns() - start


def clock() -> Callable[[], int]:
    """A function that gives the nanoseconds since now."""
    start = time.monotonic_ns()
    return lambda: time.monotonic_ns() - start


def convoy(server: Ganesha, waiters: int = 8, seconds: float = 0.3) -> Convoy:
    """A RENAME stuck in the file system holds its directory's lock, and LOOKUPs queue behind it."""
    renamer, *lookers = [server.connect() for _ in range(1 + waiters)]
    root = server.mount(VFS)
    nfs.create_file(renamer, root, "old")
    rename, lookups = nfs.rename(root, "old", "new"), [nfs.lookup(root, "other") for _ in lookers]
    with server.frozen():
        elapsed = clock()
        renamer.send(rename)
        wait_until(lambda: observe.frozen_threads(server.pid), "the RENAME to block")
        for looker, lookup in zip(lookers, lookups):
            looker.send(lookup)
        wait_until(lambda: len(observe.rwlock_waiters(server.pid)) == waiters, "the LOOKUPs to block")
        (futex,) = set(observe.rwlock_waiters(server.pid))
        blocked_ns = hold(seconds)
    for connection in (renamer, *lookers):
        connection.receive()
    return Convoy(xid_of(rename), [xid_of(lookup) for lookup in lookups], futex, blocked_ns, elapsed())


class SlowRead(NamedTuple):
    reads: list[int]
    stalled_ns: int
    # No reply took longer than this to send.
    most_ns: int


def slow_reader(server: Ganesha, handle: bytes, seconds: float = 0.3) -> SlowRead:
    """A client asks for a 1 MiB file more times than the server's socket can hold, and is slow to read."""
    connection = server.connect(source="127.0.0.2", receive_buffer=65536)
    reads = [nfs.read(handle, 1 << 20) for _ in range(12)]
    elapsed = clock()
    connection.send(*reads)
    observe.wait_until_read(connection)
    observe.settle(server.pid)
    stalled_ns = hold(seconds)
    answered = [xid_of(connection.receive()) for _ in reads]
    observe.settle(server.pid)
    return SlowRead(answered, stalled_ns, elapsed())
