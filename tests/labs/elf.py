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


def function_that_refers_to(text: str, binary: Path) -> int:
    """The start of the first function that takes the address of this string. For x86-64."""
    # In a shared library from GNU ld, a constant's address is its offset in the file.
    address = binary.read_bytes().index(b"\0" + text.encode() + b"\0") + 1
    listing = run("objdump", "--disassemble", "--no-show-raw-insn", binary)
    use = listing.rindex("\n", 0, listing.index(f"# {address:x} "))
    place = int(listing[use:].split(":", 1)[0], 16)
    extents = re.findall(r"pc=(\w+)\.\.(\w+)", run("readelf", "--debug-dump=frames", binary))
    (start,) = [int(start, 16) for start, end in extents if int(start, 16) <= place < int(end, 16)]
    return start
