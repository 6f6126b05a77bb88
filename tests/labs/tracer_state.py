"""What the kernel says of a running tracer: its BPF objects, its ring buffer and its memory."""

import ctypes
import mmap
import os
import platform
import re
import struct
from pathlib import Path

from .bpf import SYS_BPF
from .process import LabError, wait_until

_GET_NEXT_ID = {"prog": 11, "map": 12, "link": 31}
_MAP_GET_FD_BY_ID = 14
_MAP_TYPE_RINGBUF = 27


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


def _wait_for_ring(identifier: int) -> None:
    descriptor, _ = _bpf(_MAP_GET_FD_BY_ID, identifier)
    if descriptor < 0:
        raise LabError(f"cannot open BPF map {identifier}: {os.strerror(ctypes.get_errno())}")

    # The kernel keeps the consumer's position in the first page, and the producers' in the second.
    def position(page: int) -> int:
        mapped = libc.mmap(None, mmap.PAGESIZE, mmap.PROT_READ, mmap.MAP_SHARED, descriptor,
                           ctypes.c_long(page * mmap.PAGESIZE))
        if mapped == -1:
            raise LabError(f"cannot map the ring buffer: {os.strerror(ctypes.get_errno())}")
        value = ctypes.c_uint64.from_address(mapped).value
        libc.munmap(ctypes.c_void_p(mapped), mmap.PAGESIZE)
        return value

    libc = ctypes.CDLL(None, use_errno=True)
    libc.mmap.restype = ctypes.c_long
    try:
        produced = position(1)
        wait_until(lambda: position(0) >= produced, "the tracer to read its ring buffer")
    finally:
        os.close(descriptor)


def catch_up(pid: int) -> None:
    """Waits until the tracer has read every event so far. Load that is paced by this is never lost."""
    rings = [re.findall(r"^map_id:\s+(\d+)$", text, re.MULTILINE)[0] for text in _descriptions(pid)
             if f"map_type:\t{_MAP_TYPE_RINGBUF}\n" in text]
    if not rings:
        raise LabError(f"process {pid} has no ring buffer")
    for identifier in rings:
        _wait_for_ring(int(identifier))


def peak_memory_mib(pid: int) -> float:
    """The most that has been resident. The ring buffer is mapped twice over, and counts twice."""
    status = Path(f"/proc/{pid}/status").read_text()
    return int(re.findall(r"^VmHWM:\s+(\d+) kB$", status, re.MULTILINE)[0]) / 1024
