"""The loads that the benchmark puts on real servers."""

import subprocess
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from labs import afs_client, nfs, rpc
from labs.afs import Cell
from labs.ganesha import NFS_PORT, VFS, Ganesha
from labs.paths import BUILD
from labs.process import PATIENCE, run

MIB = 1 << 20
_PROGRAMS = BUILD / "tests" / "bench"
_UNSTABLE = 0


class Work(NamedTuple):
    calls: int
    seconds: float

    @property
    def rate(self) -> float:
        return self.calls / self.seconds


class Workload(NamedTuple):
    name: str
    title: str
    pid: int
    run: Callable[[float], Work]  # for about that many seconds
    is_nfs: bool = True
    makes_calls: bool = True


def _work_of(output: str) -> Work:
    calls, nanoseconds = output.split()
    return Work(int(calls), int(nanoseconds) / 1e9)


def _replay(messages: Sequence[bytes], connections: int, depth: int) -> Callable[[float], Work]:
    records = b"".join(map(rpc.record, messages))

    def load(seconds: float) -> Work:
        command = [_PROGRAMS / "rpc_load", NFS_PORT, connections, depth, int(seconds * 1000)]
        return _work_of(subprocess.run(list(map(str, command)), input=records, stdout=subprocess.PIPE,
                                       check=True, timeout=seconds + PATIENCE).stdout.decode())
    return load


def _write(handle: bytes, size: int) -> bytes:
    return nfs.call(7, rpc.opaque(handle) + rpc.u64(0) + rpc.u32(size, _UNSTABLE) + rpc.opaque(bytes(size)))


def _mix(root: bytes, files: dict[str, bytes]) -> Iterator[bytes]:
    """In 20 calls: 6 GETATTR, 5 LOOKUP, 4 READ, 3 WRITE, 1 CREATE, and 1 REMOVE of what it made."""
    for name, handle in files.items():
        getattr_, lookup = nfs.getattr_(handle), nfs.lookup(root, name)
        read, write = nfs.read(handle, 4096), _write(handle, 4096)
        yield from [nfs.create(root, f"{name}.new"), *[getattr_, lookup, read, write] * 3,
                    getattr_, lookup, read, getattr_, lookup, getattr_, nfs.remove(root, f"{name}.new")]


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
                     _replay(list(_mix(root, small)), 4, 4)),
            Workload("bulk", "1 MiB READs and WRITEs", server.pid, _replay(bulk, 2, 2)),
            Workload("bystander", "getppid in another process", server.pid,
                     lambda _: _work_of(run(_PROGRAMS / "system_call_loop")), makes_calls=False),
        ]


def _afs_load(command: str, fid: str, threads: int, trial_calls: int,
              **options: int) -> Callable[[float], Work]:
    """The client counts calls and not time, so a first run finds how many make a second."""
    def issue(calls: int) -> Work:
        start = time.monotonic()
        with afs_client.Client(command, fid, threads=threads, calls=calls, **options) as client:
            while not client.exited():
                time.sleep(0.002)
            seconds = time.monotonic() - start
            return Work(len(client.finish()), seconds)

    trial: list[Work] = []

    def load(seconds: float) -> Work:
        if not trial:
            trial.append(issue(trial_calls))
        return issue(max(1, round(trial_calls * seconds / trial[0].seconds)))
    return load


@contextmanager
def afs_workloads() -> Iterator[list[Workload]]:
    with Cell() as cell:
        size = 16_000_000
        fid = afs_client.create_file("file", size)
        yield [
            Workload("afs-fetch", "OpenAFS, 16 MB fetches", cell.pid,
                     _afs_load("fetch", fid, 1, 4, bytes=size), is_nfs=False),
            Workload("afs-status", "OpenAFS, FetchStatus from 32 threads", cell.pid,
                     _afs_load("stat", fid, 32, 500), is_nfs=False),
        ]
