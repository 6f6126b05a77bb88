"""The demo: traces a private Ganesha while libnfs works on it and two things go wrong."""

import os
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from . import demo, libnfs, nfs, scenarios
from .ganesha import VFS, Ganesha


def copy_files(server: Ganesha, client: int) -> None:
    source = server.directory / f"client-{client}"
    source.write_bytes(os.urandom(1 << 20))
    for number in range(6):
        path = f"{VFS}/file-{client}-{number}"
        libnfs.upload(source, path)
        libnfs.download(path, source.with_suffix(f".{number}"), version=3 + number % 2)
        libnfs.list_directory(VFS)


def work(server: Ganesha) -> None:
    print("1. Four libnfs clients copy files in and out, over NFSv3 and NFSv4.", flush=True)
    with ThreadPoolExecutor() as clients:
        list(clients.map(partial(copy_files, server), range(4)))
    print("2. The disk stalls during a RENAME, which holds a lock that eight LOOKUPs need.", flush=True)
    scenarios.convoy(server)
    print("3. The client at 127.0.0.2 is slow to read its replies.\n", flush=True)
    found = server.connect().call(nfs.lookup(server.mount(VFS), "file-0-0"))
    scenarios.slow_reader(server, nfs.succeeded(found).opaque())


def main() -> int:
    with Ganesha(disk=True) as server:
        print("\nStarted a private NFS-Ganesha.")
        return demo.trace(server.pid, partial(work, server))


if __name__ == "__main__":
    demo.run(main)
