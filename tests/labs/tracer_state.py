"""What the kernel says of a running tracer: its BPF objects, its ring buffer and its memory."""

import ctypes
import json
import mmap
import os
import platform
import re
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from .bpf import SYS_BPF
from .process import LabError, run, wait_until

_GET_NEXT_ID = {"prog": 11, "map": 12, "link": 31}
_MAP_GET_FD_BY_ID = 14
_MAP_TYPE_RINGBUF = 27
# The kernel keeps a ring's two positions in its first two pages, and the records after them.
_CONSUMER, _PRODUCER = 0, mmap.PAGESIZE
_LENGTH_BITS = (1 << 30) - 1


def _bpf(command: int, identifier: int) -> tuple[int, int]:
    """The result of a command that takes an id, and the next id if it asks for that."""
    attributes = ctypes.create_string_buffer(struct.pack("=III", identifier, 0, 0), 12)
    result = ctypes.CDLL(None, use_errno=True).syscall(SYS_BPF[platform.machine()], command, attributes, 12)
    return result, struct.unpack_from("=I", attributes, 4)[0]


def _descriptions(pid: int) -> list[str]:
    texts = []
    for path in Path(f"/proc/{pid}/fdinfo").iterdir():
        try:
            texts.append(path.read_text())
        except FileNotFoundError:
            continue  # closed meanwhile
    return texts


def bpf_objects(pid: int) -> set[tuple[str, int]]:
    """The kind and id of each program, map and link that the process holds."""
    found = re.findall(r"^(prog|map|link)_id:\s+(\d+)$", "".join(_descriptions(pid)), re.MULTILINE)
    return {(kind, int(identifier)) for kind, identifier in found}


def exists(kind: str, identifier: int) -> bool:
    return _bpf(_GET_NEXT_ID[kind], identifier - 1) == (0, identifier)


@contextmanager
def _mapped(identifier: int, offset: int, length: int) -> Iterator[int]:
    """The address of a view of part of a map."""
    descriptor, _ = _bpf(_MAP_GET_FD_BY_ID, identifier)
    if descriptor < 0:
        raise LabError(f"cannot open BPF map {identifier}: {os.strerror(ctypes.get_errno())}")
    libc = ctypes.CDLL(None, use_errno=True)
    libc.mmap.restype = ctypes.c_long
    address = libc.mmap(None, ctypes.c_size_t(length), mmap.PROT_READ, mmap.MAP_SHARED, descriptor,
                        ctypes.c_long(offset))
    os.close(descriptor)
    if address == -1:
        raise LabError(f"cannot map BPF map {identifier}: {os.strerror(ctypes.get_errno())}")
    try:
        yield address
    finally:
        libc.munmap(ctypes.c_void_p(address), ctypes.c_size_t(length))


def _word(identifier: int, offset: int) -> int:
    with _mapped(identifier, offset, mmap.PAGESIZE) as address:
        return ctypes.c_uint64.from_address(address).value


def _rings(pid: int) -> list[int]:
    rings = [int(re.findall(r"^map_id:\s+(\d+)$", text, re.MULTILINE)[0]) for text in _descriptions(pid)
             if f"map_type:\t{_MAP_TYPE_RINGBUF}\n" in text]
    if not rings:
        raise LabError(f"process {pid} has no ring buffer")
    return rings


def ring_count(pid: int) -> int:
    return len(_rings(pid))


def catch_up(pid: int) -> None:
    """Waits until the tracer has read every record so far. Load that is paced by this is never lost."""
    for ring in _rings(pid):
        produced = _word(ring, _PRODUCER)
        wait_until(lambda: _word(ring, _CONSUMER) >= produced, "the tracer to read its ring buffer")


def ring_position(pid: int) -> int:
    (ring,) = _rings(pid)
    return _word(ring, _PRODUCER)


def records_since(pid: int, position: int) -> int:
    """How many the probes have put in the one ring, which must not have come round yet."""
    (ring,) = _rings(pid)
    end, count = _word(ring, _PRODUCER), 0
    with _mapped(ring, _PRODUCER, mmap.PAGESIZE + end) as address:
        while position < end:
            length = ctypes.c_uint32.from_address(address + mmap.PAGESIZE + position).value & _LENGTH_BITS
            position += 8 + (length + 7) // 8 * 8
            count += 1
    return count


def is_window_open(pid: int) -> bool:
    """From `shared_state` in bpf/records.h, which begins with the time at which the window closed."""
    listing = json.loads(run("bpftool", "--json", "map", "show"))
    own = {identifier for kind, identifier in bpf_objects(pid) if kind == "map"}
    (variables,) = [entry["id"] for entry in listing if entry["id"] in own and entry["name"].endswith(".bss")]
    (dump,) = json.loads(run("bpftool", "--json", "map", "dump", "id", variables))
    (shared,) = [member["shared"] for member in dump["formatted"]["value"][".bss"] if "shared" in member]
    return bool(shared["window_closed_at"] == 0)


def peak_memory_mib(pid: int) -> float:
    """The most that has been resident. The ring buffer is mapped twice over, and counts twice."""
    status = Path(f"/proc/{pid}/status").read_text()
    return int(re.findall(r"^VmHWM:\s+(\d+) kB$", status, re.MULTILINE)[0]) / 1024
