"""Binaries as distributions ship them, and what binutils says is in them."""

import re
from pathlib import Path
from typing import NamedTuple

from .process import LabError, run


class Stripped(NamedTuple):
    binary: Path
    debug_file: Path


def split(original: Path, folder: Path) -> Stripped:
    """A stripped copy, and its symbols in a file that nothing yet leads to."""
    stripped = Stripped(folder / original.name, folder / "symbols")
    run("objcopy", "--only-keep-debug", original, stripped.debug_file)
    run("objcopy", "--strip-all", original, stripped.binary)
    return stripped


def build_id(binary: Path) -> str:
    if not (match := re.search(r"Build ID: (\w+)", run("readelf", "--notes", binary))):
        raise LabError(f"{binary} has no build id")
    return match[1]


def address_of(symbol: str, binary: Path) -> int:
    (address,) = [line.split()[0] for line in run("nm", binary).splitlines() if line.split()[-1] == symbol]
    return int(address, 16)
