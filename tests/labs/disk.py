"""Small file systems that a test can freeze."""

import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from .isolation import require_isolation
from .process import LabError, run


@contextmanager
def mounted(path: Path) -> Iterator[None]:
    """Mounts a new ext4 image, which lies beside its mount point."""
    require_isolation()
    image = path.with_suffix(".img")
    path.mkdir()
    run("mkfs.ext4", "-qF", image, "64M")
    run("mount", "-o", "loop", image, path)
    try:
        yield
    finally:
        run("umount", "--lazy", path)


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
