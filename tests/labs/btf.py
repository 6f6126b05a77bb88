"""The running kernel's types, changed to read as another kernel's."""

import struct
from collections.abc import Iterator
from pathlib import Path

KERNEL_TYPES = Path("/sys/kernel/btf/vmlinux")

_INTEGER, _STRUCT = 1, 4
# By kind: the bytes that follow a type's own 12, once and for each of its members.
_TRAILERS = {1: (4, 0), 3: (12, 0), 4: (0, 12), 5: (0, 12), 6: (0, 8), 13: (0, 8), 14: (4, 0), 15: (0, 12),
             17: (4, 0), 19: (0, 12)}


def _name(data: bytearray, offset: int) -> str:
    header, _, _, strings = struct.unpack_from("=4I", data, 4)
    start = header + strings + offset
    return data[start:data.index(0, start)].decode()


def _types(data: bytearray) -> Iterator[tuple[int, int, int, int]]:
    """Each type's name as an offset, its kind, its number of members, and where those begin."""
    header, start, length = struct.unpack_from("=3I", data, 4)
    position = header + start
    while position < header + start + length:
        name, info = struct.unpack_from("=2I", data, position)
        kind, members = info >> 24 & 0x1f, info & 0xffff
        yield name, kind, members, position + 12
        once, each = _TRAILERS.get(kind, (0, 0))
        position += 12 + once + each * members


def with_bit_fields(structure: str, widths: dict[str, int]) -> bytes:
    """These members become bit fields of a 64-bit word, where they lie. The structure must have others."""
    data = bytearray(KERNEL_TYPES.read_bytes())
    found = {(kind, _name(data, name)): (number, members, position)
             for number, (name, kind, members, position) in enumerate(_types(data), 1)
             if kind in (_INTEGER, _STRUCT)}
    # GCC and Clang spell it differently.
    word = (found.get((_INTEGER, "long unsigned int")) or found[_INTEGER, "unsigned long"])[0]
    _, members, first = found[_STRUCT, structure]
    pending = dict(widths)
    for position in range(first, first + 12 * members, 12):
        name, _, bit_offset = struct.unpack_from("=3I", data, position)
        if width := pending.pop(_name(data, name), 0):
            struct.pack_into("=2I", data, position + 4, word, width << 24 | bit_offset)
    assert not pending, f"struct {structure} lacks {list(pending)}"
    return bytes(data)
