"""Rx packets by hand, for what OpenAFS's library would never send."""

import enum
import random
import socket
import struct
import time
from collections.abc import Callable
from typing import Any, NamedTuple

from . import afs
from .isolation import require_isolation
from .process import PATIENCE, LabError
from .rpc import u32

CLIENT_INITIATED = 1
LAST = 4
JUMBO = 32
JUMBO_PART_BYTES = 1412 + 4
HEADER = struct.Struct(">5I4B2H")

FILESERVER_SERVICE = 1
FETCH_STATUS = 132
_INIT_CALL_BACK_STATE = 205
_RXGEN_OPCODE = -455


class Type(enum.IntEnum):
    DATA = 1
    ACK = 2
    BUSY = 3
    ABORT = 4
    VERSION = 13


class Reason(enum.IntEnum):
    """Why an ACK was sent."""

    DUPLICATE = 2
    PING = 6
    PING_RESPONSE = 7
    DELAY = 8


class Identity(NamedTuple):
    epoch: int
    cid: int
    call: int

    @classmethod
    def of(cls, line: dict[str, Any]) -> "Identity":
        """Of a call in rpcscope's output."""
        return cls._make(line["rx"][name] for name in cls._fields)


class Packet(NamedTuple):
    epoch: int
    cid: int
    call: int
    seq: int
    serial: int
    type: int
    flags: int
    user_status: int = 0
    security: int = 0
    checksum: int = 0
    service: int = FILESERVER_SERVICE
    body: bytes = b""

    @classmethod
    def parse(cls, datagram: bytes) -> "Packet":
        return cls._make((*HEADER.unpack_from(datagram), datagram[HEADER.size:]))

    def identity(self) -> Identity:
        return Identity(self.epoch, self.cid, self.call)

    def encode(self) -> bytes:
        return HEADER.pack(*self[:-1]) + self.body

    def is_ack(self, reason: Reason) -> bool:
        return self.type == Type.ACK and self.body[16] == reason

    def echoed_serial(self) -> int:
        return int.from_bytes(self.body[12:16], "big")


def fetch_status(fid: str) -> bytes:
    """The body of a FetchStatus call."""
    return u32(FETCH_STATUS, *map(int, fid.split(".")))


class Connection:
    """One connection to the lab's fileserver, which sends nothing unless it is told to."""

    def __init__(self, source: str = afs.OTHER_CLIENT, first_serial: int = 1) -> None:
        require_isolation()
        self.epoch = int(time.time())
        self.cid = random.getrandbits(29) << 2
        self._serial = first_serial - 1
        self._socket = socket.socket(type=socket.SOCK_DGRAM)
        self._socket.bind((source, 0))
        self._socket.connect((afs.SERVER, afs.FILESERVER_PORT))
        self.address = "{}:{}".format(*self._socket.getsockname())

    def __enter__(self) -> "Connection":
        return self

    def __exit__(self, *_: object) -> None:
        self._socket.close()

    def packet(self, kind: int, call: int, body: bytes = b"", *, seq: int = 0, flags: int = 0) -> Packet:
        """A packet with the next serial."""
        self._serial = (self._serial + 1) % 2**32
        flags |= CLIENT_INITIATED
        return Packet(self.epoch, self.cid, call, seq, self._serial, kind, flags, body=body)

    def data(self, call: int, body: bytes, *, seq: int = 1, last: bool = True) -> Packet:
        return self.packet(Type.DATA, call, body, seq=seq, flags=LAST if last else 0)

    def send(self, *packets: Packet | bytes) -> None:
        for packet in packets:
            self._socket.send(packet.encode() if isinstance(packet, Packet) else packet)

    def acknowledge(self, packet: Packet, reason: Reason = Reason.DELAY) -> None:
        body = u32(0, packet.seq + 1, packet.seq, packet.serial) + bytes([reason, 0])
        self.send(self.packet(Type.ACK, packet.call, body))

    def receive(self, wanted: Callable[[Packet], bool]) -> Packet:
        """The next packet of this connection that is wanted. Callbacks and pings are answered meanwhile."""
        deadline = time.monotonic() + PATIENCE
        self._socket.settimeout(PATIENCE)
        while time.monotonic() < deadline:
            packet = Packet.parse(self._socket.recv(65536))
            if packet.flags & CLIENT_INITIATED and packet.type == Type.DATA:
                self._answer_callback(packet)
            elif (packet.epoch, packet.cid) != (self.epoch, self.cid):
                continue
            elif packet.is_ack(Reason.PING):
                self.acknowledge(packet, Reason.PING_RESPONSE)
            elif wanted(packet):
                return packet
        raise LabError("the fileserver did not send the packet that was expected")

    def reply(self, call: int) -> Packet:
        """The single DATA packet, which is acknowledged, or the ABORT or BUSY that answers this call."""
        packet = self.receive(lambda packet: packet.call == call and packet.type != Type.ACK)
        if packet.type == Type.DATA:
            self.acknowledge(packet)
        return packet

    def call(self, number: int, body: bytes) -> Packet:
        self.send(self.data(number, body))
        return self.reply(number)

    def identity(self, call: int) -> Identity:
        return Identity(self.epoch, self.cid, call)

    def _answer_callback(self, request: Packet) -> None:
        """As the oldest cache managers do, which know nothing newer than InitCallBackState."""
        answer = request._replace(type=Type.DATA, flags=LAST, body=b"")
        if request.body[:4] != u32(_INIT_CALL_BACK_STATE):
            answer = answer._replace(type=Type.ABORT, seq=0, flags=0, body=struct.pack(">i", _RXGEN_OPCODE))
        self.send(answer)
