"""An ONC RPC server that leaves any number of calls unanswered. It prints its port and serves one client.

Every call has the same length and one argument. KEEP waits for its reply, and FORGET never gets one. ANSWER
answers that many of the kept calls, the latest first, and then itself. With the argument `udp` it answers
every datagram instead, whoever sent it and whatever its procedure.
"""

import signal
import socket
import struct
import sys

KEEP, FORGET, ANSWER = 1, 2, 3
# The record mark; the XID; four words; the procedure; the credential and the verifier; the argument.
CALL = struct.Struct(">4xI16xI40xI")


def reply(xid: int) -> bytes:
    return struct.pack(">7I", 0x80000000 | 24, xid, 1, 0, 0, 0, 0)


def serve(client: socket.socket) -> None:
    kept: list[int] = []
    unread = b""
    while more := client.recv(65536):
        unread += more
        whole = len(unread) - len(unread) % CALL.size
        for xid, procedure, count in CALL.iter_unpack(unread[:whole]):
            if procedure == KEEP:
                kept.append(xid)
            elif procedure == ANSWER:
                client.sendall(b"".join(reply(kept.pop()) for _ in range(count)) + reply(xid))
        unread = unread[whole:]


def serve_udp() -> None:
    with socket.socket(type=socket.SOCK_DGRAM) as server:
        server.bind(("127.0.0.1", 0))
        print(server.getsockname()[1], flush=True)
        while True:
            call, peer = server.recvfrom(512)
            server.sendto(reply(int.from_bytes(call[:4], "big"))[4:], peer)


def serve_tcp() -> None:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        print(listener.getsockname()[1], flush=True)
        connection = listener.accept()[0]
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        serve(connection)
        signal.pause()


if __name__ == "__main__":
    if sys.argv[1:] == ["udp"]:
        serve_udp()
    else:
        serve_tcp()
