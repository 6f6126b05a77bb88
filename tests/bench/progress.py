"""The benchmark's side of progress.h: the counts of a running load, and the way to stop it."""

import ctypes
import mmap
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


class Progress(ctypes.Structure):
    """Each field is read or written in one access, so no count is ever seen half changed."""

    _fields_ = [(name, ctypes.c_uint64) for name in ("calls", "bytes", "should_stop", "longest_seconds")]


@contextmanager
def progress_file(longest_seconds: float) -> Iterator[tuple[Path, Progress]]:
    # In memory, since a load would stall whenever a disk's page was written back.
    with tempfile.NamedTemporaryFile(prefix="progress-", dir="/run") as file:
        file.truncate(ctypes.sizeof(Progress))
        progress = Progress.from_buffer(mmap.mmap(file.fileno(), 0))
        progress.longest_seconds = round(longest_seconds)
        yield Path(file.name), progress
