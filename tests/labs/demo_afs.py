"""The demo: traces a private OpenAFS fileserver while one client reads cleanly and another through loss."""

import time
from contextlib import ExitStack
from functools import partial

from . import afs, afs_loss, demo
from .afs_client import Client, Issued, create_file, issue
from .firewall import dropping
from .observe import settle

SIZE = 4 << 20
# Rx's timer backs off, so an unlucky read can take minutes. The loss ends after this long.
LOSS_SECONDS = 8


def print_speed(fetch: Issued) -> None:
    seconds = fetch.duration_ns / 1e9
    print(f"   {seconds:.2f} s, {SIZE / seconds / 1e6:.2f} MB/s", flush=True)


def lossy_fetch(fid: str) -> Issued:
    with ExitStack() as loss:
        # By chance alone, every loss could be repaired without the timer.
        loss.enter_context(dropping(afs_loss.first(2, afs_loss.END_OF_REPLY),
                                    f"{afs_loss.LATER_FILESERVER_DATA} numgen random mod 100 < 5"))
        with Client("fetch", fid, bytes=SIZE, source=afs.OTHER_CLIENT) as client:
            deadline = time.monotonic() + LOSS_SECONDS
            while not client.exited() and time.monotonic() < deadline:
                time.sleep(0.05)
            loss.close()
            issued = client.finish()
    return issued[0]


def work(cell: afs.Cell, fid: str) -> None:
    print(f"1. The client at {afs.CLIENT} reads {SIZE >> 20} MiB.", flush=True)
    print_speed(issue("fetch", fid, bytes=SIZE)[0])
    print(f"2. The client at {afs.OTHER_CLIENT} does too, losing 5% of the data for up to {LOSS_SECONDS} s.",
          flush=True)
    print_speed(lossy_fetch(fid))
    print(flush=True)
    settle(cell.pid)


def main() -> int:
    with afs.Cell() as cell:
        fid = create_file("file", SIZE)
        print("\nStarted a private OpenAFS cell.")
        return demo.trace(cell.pid, partial(work, cell, fid))


if __name__ == "__main__":
    demo.run(main)
