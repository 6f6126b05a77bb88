"""The loads that the benchmark puts on real servers."""

import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import NamedTuple

from labs import afs_client, nfs, rpc
from labs.afs import Cell
from labs.fast_server import FastServer
from labs.ganesha import NFS_PORT, VFS, Ganesha
from labs.paths import BUILD
from labs.process import PATIENCE, Argument, LabError, background

MIB = 1 << 20
_PROGRAMS = BUILD / "tests" / "bench"
_UNSTABLE = 0
_ENDLESS_CALLS = 1 << 62
# A little above the rate that must be counted exactly, since a paced client can only fall behind.
_PACE = 525_000

# It takes a progress file. The block's end waits for the client, which must have been told to stop.
Client = Callable[[Path], AbstractContextManager[None]]


class Workload(NamedTuple):
    name: str
    title: str
    pid: int
    client: Client
    is_ganesha: bool = True
    makes_calls: bool = True
    may_overload: bool = False  # the tracer
    has_long_calls: bool = False
    bytes_per_call: int | None = None  # where progress is counted in bytes


def _program(*command: Argument, stdin: bytes = b"") -> Client:
    @contextmanager
    def client(progress_file: Path) -> Iterator[None]:
        with tempfile.TemporaryFile() as given:
            given.write(stdin)
            given.seek(0)
            with background(*command, progress_file, stdin=given) as process:
                yield
                if status := process.wait(PATIENCE):
                    raise LabError(f"{command[0]} exited with {status}")
    return client


def _replay(messages: Sequence[bytes], connections: int, depth: int) -> Client:
    records = b"".join(map(rpc.record, messages))
    return _program(_PROGRAMS / "rpc_load", NFS_PORT, connections, depth, stdin=records)


def _write(handle: bytes, size: int) -> bytes:
    return nfs.call(7, rpc.opaque(handle) + rpc.u64(0) + rpc.u32(size, _UNSTABLE) + rpc.opaque(bytes(size)))


def _mix(root: bytes, files: dict[str, bytes], connections: int) -> Iterator[bytes]:
    """In 20 calls: 6 GETATTR, 5 LOOKUP, 4 READ, 3 WRITE, 1 CREATE and 1 REMOVE.

    Ganesha 4.3 now and then never answers a CREATE that races with the name's REMOVE. So each connection
    has its own names, and removes one half a round after making it.
    """
    names = list(files)
    share = len(names) // connections
    for start in range(0, len(names), share):
        own = names[start:start + share]
        for index, name in enumerate(own):
            getattr_, lookup = nfs.getattr_(files[name]), nfs.lookup(root, name)
            read, write = nfs.read(files[name], 4096), _write(files[name], 4096)
            remove = nfs.remove(root, f"{own[index - share // 2]}.new")
            yield from [nfs.create(root, f"{name}.new"), *[getattr_, lookup, read, write] * 3,
                        getattr_, lookup, read, getattr_, lookup, getattr_, remove]


@contextmanager
def nfs_workloads() -> Iterator[list[Workload]]:
    with Ganesha(disk=True) as server:
        root, connection = server.mount(VFS), server.connect()
        small = {f"file{index}": nfs.create_file(connection, root, f"file{index}") for index in range(64)}
        large = [nfs.create_file(connection, root, f"large{index}") for index in range(4)]
        for handles, size in ((small.values(), 4096), (large, MIB)):
            for handle in handles:
                nfs.succeeded(connection.call(_write(handle, size)))
        bulk = [call for handle in large for call in (nfs.read(handle, MIB), _write(handle, MIB))]
        yield [
            Workload("null-deep", "NULL, 4 connections x 16 deep", server.pid, _replay([nfs.null()], 4, 16)),
            Workload("null-serial", "NULL, one at a time", server.pid, _replay([nfs.null()], 1, 1)),
            Workload("mix", "GETATTR, LOOKUP, CREATE, 4 KiB I/O", server.pid,
                     _replay(list(_mix(root, small, connections=4)), 4, 4)),
            Workload("bulk", "1 MiB READs and WRITEs", server.pid, _replay(bulk, 2, 2)),
            Workload("bystander", "getppid in another process", server.pid,
                     _program(_PROGRAMS / "system_call_loop"), makes_calls=False),
        ]


def _afs_client(command: str, fid: str, **options: int) -> Client:
    @contextmanager
    def client(progress_file: Path) -> Iterator[None]:
        with afs_client.Client(command, fid, progress=progress_file, **options) as process:
            yield
            process.finish()
    return client


@contextmanager
def afs_workloads() -> Iterator[list[Workload]]:
    with Cell() as cell:
        size = 16_000_000
        fid = afs_client.create_file("file", size)
        yield [
            Workload("afs-fetch", "OpenAFS, 16 MB fetches", cell.pid,
                     _afs_client("fetch", fid, bytes=size), is_ganesha=False, has_long_calls=True,
                     bytes_per_call=size),
            Workload("afs-status", "OpenAFS, FetchStatus from 32 threads", cell.pid,
                     _afs_client("stat", fid, threads=32), is_ganesha=False),
        ]


@contextmanager
def fast_workloads() -> Iterator[list[Workload]]:
    with FastServer() as server:
        yield [
            Workload(name, title, server.pid,
                     _program(*server.client_command(_ENDLESS_CALLS, per_second=pace)),
                     is_ganesha=False, may_overload=True)
            for name, title, pace in (("fast-server", "Batched NULLs, 4 connections x 64 deep", 0),
                                      ("fast-paced", f"Batched NULLs, {_PACE:,} a second", _PACE))
        ]
