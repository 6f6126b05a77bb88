"""NFSv3 and MOUNT calls (RFC 1813). Each builder returns a message with a new XID."""

from .process import LabError
from .rpc import Connection, Reader, call_message, next_xid, opaque, results_of, u32, u64

NFS_PROGRAM = 100003
MOUNT_PROGRAM = 100005
FILE_SYNC = 2
_MODE_777 = u32(1, 0o777, 0, 0, 0, 0, 0)


def call(procedure: int, args: bytes = b"", uid: int = 0) -> bytes:
    return call_message(next_xid(), NFS_PROGRAM, 3, procedure, args, uid)


def null() -> bytes:
    return call(0)


def getattr_(handle: bytes, uid: int = 0) -> bytes:
    return call(1, opaque(handle), uid)


def lookup(directory: bytes, name: str) -> bytes:
    return call(3, opaque(directory) + opaque(name))


def read(handle: bytes, size: int) -> bytes:
    return call(6, opaque(handle) + u64(0) + u32(size))


def write(handle: bytes, data: bytes) -> bytes:
    return call(7, opaque(handle) + u64(0) + u32(len(data), FILE_SYNC) + opaque(data))


def create(directory: bytes, name: str) -> bytes:
    return call(8, opaque(directory) + opaque(name) + u32(0) + _MODE_777)


def mkdir(directory: bytes, name: str) -> bytes:
    return call(9, opaque(directory) + opaque(name) + _MODE_777)


def remove(directory: bytes, name: str) -> bytes:
    return call(12, opaque(directory) + opaque(name))


def rename(directory: bytes, old: str, new: str) -> bytes:
    return call(14, opaque(directory) + opaque(old) + opaque(directory) + opaque(new))


def mount(path: str) -> bytes:
    return call_message(next_xid(), MOUNT_PROGRAM, 3, 1, opaque(path))


def status_of(reply: bytes) -> int:
    """The status that starts the results of MOUNT and of every version of NFS."""
    return results_of(reply).u32()


def succeeded(reply: bytes) -> Reader:
    """A reader just after a status that must be success."""
    results = results_of(reply)
    if status := results.u32():
        raise LabError(f"the server answered with status {status}")
    return results


def file_id(connection: Connection, handle: bytes) -> int:
    """The `fileid` among a file's attributes."""
    attributes = succeeded(connection.call(getattr_(handle)))
    attributes.fixed(52)
    return int.from_bytes(attributes.fixed(8), "big")


def create_file(connection: Connection, directory: bytes, name: str) -> bytes:
    """Creates a file and returns its handle."""
    results = succeeded(connection.call(create(directory, name)))
    if not results.u32():
        raise LabError("CREATE returned no file handle")
    return results.opaque()
