"""NFSv4.0 (RFC 7530) and v4.1 (RFC 8881): operations, the COMPOUND that carries them, and sessions."""

from collections import Counter

from .nfs import NFS_PROGRAM, succeeded
from .rpc import AUTH_NONE, Connection, Reader, call_message, next_xid, opaque, u32, u64

CALLBACK_PROGRAM = 0x40000000
_ANONYMOUS_STATEID = bytes(16)
_NO_ATTRIBUTES = u32(0, 0)


def compound(minor_version: int, *operations: bytes) -> bytes:
    """A call with a new XID."""
    args = opaque("") + u32(minor_version, len(operations)) + b"".join(operations)
    return call_message(next_xid(), NFS_PROGRAM, 4, 1, args)


def walk(path: str) -> list[bytes]:
    """The operations that make a path the current file handle."""
    return [putrootfh(), *(lookup(name) for name in path.split("/") if name)]


def putrootfh() -> bytes:
    return u32(24)


def putfh(handle: bytes) -> bytes:
    return u32(22) + opaque(handle)


def getfh() -> bytes:
    return u32(10)


def lookup(name: str) -> bytes:
    return u32(15) + opaque(name)


def getattr_() -> bytes:
    type_and_size = 1 << 1 | 1 << 4
    return u32(9, 1, type_and_size)


def mkdir(name: str) -> bytes:
    directory_type = 2
    return u32(6, directory_type) + opaque(name) + _NO_ATTRIBUTES


def remove(name: str) -> bytes:
    return u32(28) + opaque(name)


def open_for_reading(name: str) -> bytes:
    """For v4.1, where the session says who the client is."""
    share_read, deny_none, no_create, claim_by_name = 1, 0, 0, 0
    owner = u64(0) + opaque("lab")
    return u32(18, 0, share_read, deny_none) + owner + u32(no_create, claim_by_name) + opaque(name)


def read(size: int) -> bytes:
    return u32(25) + _ANONYMOUS_STATEID + u64(0) + u32(size)


def write(data: bytes) -> bytes:
    file_sync = 2
    return u32(38) + _ANONYMOUS_STATEID + u64(0) + u32(file_sync) + opaque(data)


def first_result(reply: bytes) -> Reader:
    """A reader at the results of the first operation of a COMPOUND that must have succeeded."""
    results = succeeded(reply)
    results.opaque()
    results.fixed(12)  # the number of results, then the first one's opcode and status
    return results


def handle_of(connection: Connection, path: str) -> bytes:
    steps = walk(path)
    results = first_result(connection.call(compound(0, *steps, getfh())))
    results.fixed(8 * len(steps))
    return results.opaque()


def offer_callbacks(connection: Connection, port: int) -> bytes:
    """Makes a v4.0 client that takes callbacks on a loopback port. Returns the call that confirms it."""
    address = opaque("tcp") + opaque(f"127.0.0.1.{port >> 8}.{port & 0xFF}")
    setclientid = u32(35) + u64(1) + opaque("lab") + u32(CALLBACK_PROGRAM) + address + u32(1)
    client_id_and_verifier = first_result(connection.call(compound(0, setclientid))).fixed(16)
    return compound(0, u32(36) + client_id_and_verifier)


class Session:
    """A v4.1 client and session. Its calls ask the server to cache their replies."""

    def __init__(self, connection: Connection, slots: int = 8) -> None:
        exchange_id = u32(42) + u64(1) + opaque(f"lab {connection.address}") + u32(0, 0, 0)
        client_id_and_sequence = first_result(connection.call(compound(1, exchange_id))).fixed(12)
        channel = u32(0, 1 << 20, 1 << 20, 8192, 16, slots, 0)
        callbacks = u32(CALLBACK_PROGRAM, 1, AUTH_NONE)
        create_session = u32(43) + client_id_and_sequence + u32(0) + channel + channel + callbacks
        self.id = first_result(connection.call(compound(1, create_session))).fixed(16)
        self._sequence_ids: Counter[int] = Counter()

    def compound(self, *operations: bytes, slot: int = 0) -> bytes:
        """A call with a new XID and the slot's next sequence id."""
        self._sequence_ids[slot] += 1
        sequence = u32(53) + self.id + u32(self._sequence_ids[slot], slot, max(self._sequence_ids), 1)
        return compound(1, sequence, *operations)
