"""Small file systems that a test can freeze."""

import ctypes
import os
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from .isolation import require_isolation
from .process import LabError, run


@contextmanager
def mounted(path: Path, kind: str = "ext4") -> Iterator[None]:
    """Mounts a new image, which lies beside its mount point."""
    require_isolation()
    image = path.with_suffix(".img")
    path.mkdir()
    # XFS takes no less. The image is sparse.
    run("truncate", "--size", "64M" if kind == "ext4" else "300M", image)
    run(f"mkfs.{kind}", "-q", image)
    run("mount", "-o", "loop", image, path)
    # For some seconds, libblkid would tell Ganesha the UUID of the loop device's previous image.
    Path("/run/blkid/blkid.tab").unlink(missing_ok=True)
    try:
        yield
    finally:
        run("umount", "--lazy", path)


@contextmanager
def hung(path: Path) -> Iterator[None]:
    """Covers a folder with a FUSE file system whose daemon never answers."""
    require_isolation()
    libc = ctypes.CDLL(None, use_errno=True)
    with open("/dev/fuse", "r+b", buffering=0) as device:
        options = f"fd={device.fileno()},rootmode=40000,user_id=0,group_id=0,allow_other"
        if libc.mount(b"hung", bytes(path), b"fuse", 0, options.encode()) != 0:
            raise LabError(f"cannot mount FUSE on {path}: {os.strerror(ctypes.get_errno())}")
        try:
            yield
        finally:
            detach = 2
            libc.umount2(bytes(path), detach)


def device_names(path: Path) -> list[str]:
    """The kernel's name for the device that is mounted here, and its MAJOR:MINOR."""
    source, numbers = run("findmnt", "--noheadings", "--output", "SOURCE,MAJ:MIN", path).split()
    return [Path(source).name, numbers]


@contextmanager
def frozen(path: Path) -> Iterator[None]:
    """Blocks every change to the file system that is mounted here."""
    # fsfreeze would otherwise freeze whichever of the machine's file systems holds the folder.
    if not path.is_mount():
        raise LabError(f"{path} is not a lab's disk, so it cannot be frozen")
    # A thread in a frozen file system cannot be killed. So a process of its own thaws it when
    # its input closes, which also happens if this process is killed.
    script = ('trap "" HUP INT TERM; fsfreeze --freeze "$1" || exit; '
              'echo frozen; read -r _; fsfreeze --unfreeze "$1"')
    with subprocess.Popen(["sh", "-c", script, "sh", path], stdin=subprocess.PIPE,
                          stdout=subprocess.PIPE, start_new_session=True) as freezer:
        if not (freezer.stdout and freezer.stdout.readline()):
            raise LabError(f"cannot freeze {path}")
        yield
