"""Trouble for an OpenAFS fileserver, shared by the tests on this kernel and on others."""

from . import afs, afs_observe
from .afs_client import Client, Issued
from .scenarios import hold


def reader_behind_stalled_writer(cell: afs.Cell, file: str, size: int) -> tuple[list[Issued], int]:
    """Returns the writer's calls, and the nanoseconds for which it stalled with the reader's call running."""
    with Client("store", file, bytes=size, stop_after=size // 2) as writer:
        writer.wait_until_stopped()
        with Client("stat", file, source=afs.OTHER_CLIENT) as reader:
            with writer.paused():
                afs_observe.wait_for_running_calls(cell, 2)
                held_ns = hold(1)
            issued = writer.finish()
            reader.finish()
    return issued, held_ns
