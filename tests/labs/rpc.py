"""XDR (RFC 4506) and ONC RPC (RFC 5531) by hand, so that a test decides every byte and when it is sent."""

import itertools
import select
import socket
import struct
import threading
from collections.abc import Sequence

from .isolation import require_isolation
from .process import PATIENCE, LabError

LAST_FRAGMENT = 0x80000000
RPCBIND_PROGRAM = 100000
CALL, REPLY = 0, 1
AUTH_NONE, AUTH_SYS = 0, 1

_xids = itertools.count(0x10000000)


def next_xid() -> int:
    """An XID that no other call of this process has."""
    return next(_xids)


def u32(*values: int) -> bytes:
    return struct.pack(f">{len(values)}I", *values)


def u64(*values: int) -> bytes:
    return struct.pack(f">{len(values)}Q", *values)


def opaque(data: bytes | str) -> bytes:
    """A variable-length opaque or string."""
    raw = data.encode() if isinstance(data, str) else data
    return u32(len(raw)) + raw + bytes(-len(raw) % 4)


class Reader:
    """Takes XDR items from the front of a message."""

    def __init__(self, data: bytes) -> None:
        self._data = data
        self._position = 0

    def fixed(self, size: int) -> bytes:
        item = self._data[self._position:self._position + size]
        if len(item) < size:
            raise LabError(f"a message of {len(self._data)} bytes ends too early")
        self._position += size + -size % 4
        return item

    def u32(self) -> int:
        return int.from_bytes(self.fixed(4), "big")

    def opaque(self) -> bytes:
        return self.fixed(self.u32())


def call_message(xid: int, program: int, version: int, procedure: int, args: bytes = b"",
                 uid: int = 0) -> bytes:
    """A call with an AUTH_SYS credential."""
    credential = u32(AUTH_SYS) + opaque(u32(0) + opaque("lab") + u32(uid, 0, 0))
    return u32(xid, CALL, 2, program, version, procedure) + credential + u32(AUTH_NONE, 0) + args


def reply_message(xid: int, results: bytes = b"") -> bytes:
    """An accepted, successful reply."""
    return u32(xid, REPLY, 0, AUTH_NONE, 0, 0) + results


def record(message: bytes, fragment_size: int | None = None) -> bytes:
    """The message with record marking, in one fragment unless a size is given."""
    size = fragment_size or len(message)
    *leading, last = [message[start:start + size] for start in range(0, len(message), size)]
    return b"".join(u32(len(part)) + part for part in leading) + u32(LAST_FRAGMENT | len(last)) + last


def xid_of(message: bytes) -> int:
    return Reader(message).u32()


def results_of(reply: bytes) -> Reader:
    """A reader at the results of a reply that the RPC layer must have accepted."""
    reader = Reader(reply)
    xid, direction, denied = reader.u32(), reader.u32(), reader.u32()
    if direction != REPLY or denied:
        raise LabError(f"message {xid:#x} is not an accepted reply")
    reader.u32()
    reader.opaque()
    if status := reader.u32():
        raise LabError(f"call {xid:#x} failed with accept status {status}")
    return reader


class Connection:
    """A client's socket. It sends and receives whole messages; `socket` is there for anything less."""

    def __init__(self, port: int, host: str = "127.0.0.1", transport: str = "tcp", *,
                 source: str | None = None, receive_buffer: int | None = None) -> None:
        require_isolation()
        self.transport = transport
        self.socket = socket.socket(socket.AF_INET6 if ":" in host else socket.AF_INET,
                                    {"tcp": socket.SOCK_STREAM, "udp": socket.SOCK_DGRAM}[transport])
        self.socket.settimeout(PATIENCE)
        if transport == "tcp":
            self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        if receive_buffer:
            self.socket.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, receive_buffer)
        if source:
            self.socket.bind((source, 0))
        self.socket.connect((host, port))
        self.server_port = port
        own_host, own_port = self.socket.getsockname()[:2]
        self.port: int = own_port
        # As rpcscope prints this client in a call's `peer`.
        self.address = f"[{own_host}]:{own_port}" if ":" in own_host else f"{own_host}:{own_port}"

    def __enter__(self) -> "Connection":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self.socket.close()

    def reset(self) -> None:
        """Closes with a TCP reset, as seen from a client that crashed."""
        self.socket.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        self.close()

    def send(self, *messages: bytes) -> None:
        """Over TCP, all the messages go in one write."""
        if self.transport == "tcp":
            self.socket.sendall(b"".join(map(record, messages)))
        else:
            for message in messages:
                self.socket.send(message)

    def receive(self) -> bytes:
        if self.transport == "udp":
            return self.socket.recv(65536)
        message, mark = b"", 0
        while not mark & LAST_FRAGMENT:
            mark = Reader(self._read(4)).u32()
            message += self._read(mark & ~LAST_FRAGMENT)
        return message

    def readable(self, timeout: float = 0) -> bool:
        poll = select.poll()
        poll.register(self.socket, select.POLLIN)
        return bool(poll.poll(timeout * 1000))

    def call(self, message: bytes) -> bytes:
        """Sends one call and returns its reply."""
        self.send(message)
        reply = self.receive()
        if xid_of(reply) != xid_of(message):
            raise LabError(f"call {xid_of(message):#x} got the reply to {xid_of(reply):#x}")
        return reply

    def pipeline(self, messages: Sequence[bytes]) -> list[bytes]:
        """Sends calls as fast as the server takes them, and returns the replies in order of arrival."""
        def send_all() -> None:
            for start in range(0, len(messages), 1000):
                self.send(*messages[start:start + 1000])

        sender = threading.Thread(target=send_all, daemon=True)
        sender.start()
        replies = [self.receive() for _ in messages]
        sender.join()
        return replies

    def _read(self, size: int) -> bytes:
        data = bytearray()
        while len(data) < size:
            if not (more := self.socket.recv(size - len(data))):
                raise ConnectionResetError("the server closed the connection")
            data += more
        return bytes(data)
