"""The C libraries that a fixture can be linked with."""

import os
import platform
from pathlib import Path

from . import ganesha_builds
from .process import run

HOST = "host"
# scripts/fetch-sysroots must know each of these.
SYSROOTS = ("2.28", "2.34", "2.39")
_SYSROOT_CACHE = Path(os.environ.get("RPCSCOPE_SYSROOTS", "/var/cache/rpcscope/sysroots"))
HOST_FOLDER = Path(f"/usr/lib/{platform.machine()}-linux-gnu")


def _folder(library: str) -> Path:
    if library in SYSROOTS:
        return _SYSROOT_CACHE / library
    return HOST_FOLDER if library == HOST else ganesha_builds.root_of(library) / HOST_FOLDER.relative_to("/")


def obstacle(library: str) -> str | None:
    script = "fetch-sysroots" if library in SYSROOTS else "fetch-ganesha"
    return None if _folder(library).is_dir() else f"{_folder(library)} is missing: run scripts/{script}"


def link(archive: Path, library: str, program: Path) -> None:
    """Makes a program that runs with this library and its loader: the host's, a suite's or a sysroot's."""
    folder = _folder(library)
    [loader] = folder.glob("ld-linux-*.so.?")
    run("cc", "-o", program, archive, "-nodefaultlibs", f"-Wl,--dynamic-linker={loader},-rpath={folder}",
        *(folder / name for name in ("libpthread.so.0", "libdl.so.2", "libc.so.6")), loader)
