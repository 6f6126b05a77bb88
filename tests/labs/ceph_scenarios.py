"""Trouble for a Ganesha on Ceph, shared by the tests and the demo."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from . import ceph, nfs, observe
from .ganesha import Ganesha
from .process import LabError
from .rpc import next_xid


def new_name() -> str:
    return f"file-{next_xid():x}"


def writes(server: Ganesha, count: int = 4) -> list[bytes]:
    """Stable WRITEs, which need the OSD. Each has its own file, so none waits for another."""
    with server.connect() as client:
        root = server.mount(ceph.EXPORT)
        files = [nfs.create_file(client, root, new_name()) for _ in range(count)]
        # After a first write, the file is open and Ganesha has the capabilities that it needs of the MDS.
        for file in files:
            nfs.succeeded(client.call(nfs.write(file, bytes(4096))))
    return [nfs.write(file, bytes(4096)) for file in files]


def creates(server: Ganesha, count: int = 1) -> list[bytes]:
    """CREATEs in one directory, which need the MDS."""
    root = server.mount(ceph.EXPORT)
    return [nfs.create(root, new_name()) for _ in range(count)]


@contextmanager
def stalled(cluster: ceph.Cluster, daemon: str, server: Ganesha, calls: Sequence[bytes]) -> Iterator[None]:
    """The calls wait for a stopped daemon during the block, and are answered after it."""
    clients = [server.connect() for _ in calls]
    with cluster.stopped(daemon):
        for client, call in zip(clients, calls):
            client.send(call)
            observe.wait_until_read(client)
        observe.settle(server.pid)
        yield
        if any(client.readable() for client in clients):
            raise LabError(f"a call was answered without the {daemon}")
    for client in clients:
        nfs.succeeded(client.receive())
        client.close()
