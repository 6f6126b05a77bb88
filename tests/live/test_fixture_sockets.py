"""Sockets that come and go, that are older than the trace, or that carry something else."""

import random
import ssl
import subprocess
import sys
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest

from fixtures import tls_echo
from labs import rpc
from labs.fixture import Call, Fixture, check_served, receive_replies
from labs.process import PATIENCE, background, wait_until
from labs.tracer import Tracer


@pytest.mark.parametrize("model", ["thread", "epoll"])
def test_descriptor_closed_in_mid_record_and_reused(model):
    with Fixture(model=model) as server, Tracer(server.pid) as trace:
        peers = {}
        for cut in (0, 2, 6, 30, 0, 0):
            with server.connect() as client:
                peers |= dict.fromkeys(server.exchange(client, Call(), Call()), client.address)
                server.feed(client, rpc.record(Call().message)[:cut])
            server.wait_for_connections(0)
    assert len({server.measured(call)["read"]["descriptor"] for call in peers}) < 6
    check_served(trace, list(peers))
    assert {line["xid"]: line["peer"] for line in trace.calls} == {c.xid: peer for c, peer in peers.items()}


def test_other_sockets_of_the_target_cost_calls_nothing():
    with Fixture() as server, Tracer(server.pid) as trace:
        client, calls = server.connect(), []
        for _ in range(4):
            call = Call()
            data = rpc.record(call.message)
            server.feed(client, data[:6])
            server.command("chatter 256")
            client.socket.sendall(data[6:])
            calls += server.finish(client, call)
    check_served(trace, calls)
    assert len(trace.calls) == len(calls)
    # Both ends, four times. A few of these datagrams have the type and security index of an Rx packet.
    undecoded = Counter(socket["transport"] for socket in trace.report["quality"]["undecoded_sockets"])
    assert undecoded == {"tcp": 8, "udp": 8}


def test_tls_connection_is_named_as_undecoded():
    with Fixture() as server, background(sys.executable, tls_echo.__file__, stdout=subprocess.PIPE) as echo:
        port = int(echo.stdout.readline())
        with Tracer([server.pid, echo.pid]) as trace, rpc.Connection(port) as client:
            context = tls_echo.anonymous_context(ssl.PROTOCOL_TLS_CLIENT)
            client.socket = context.wrap_socket(client.socket)
            for _ in range(20):
                client.call(Call().message)
            calls = server.exchange(server.connect(), Call(), Call())
    check_served(trace, calls)
    [named] = trace.report["quality"]["undecoded_sockets"]
    assert (named["pid"], named["local"], named["peer"]) == (echo.pid, f"127.0.0.1:{port}", client.address)
    assert named["bytes"] > 0
    assert named["looks_like_tls"]


@pytest.mark.parametrize("udp, read, write", [
    (False, "read", "write"), (False, "readv", "writev"), (False, "recvfrom", "sendto"),
    (False, "recvmsg", "sendmsg"), (False, "recvmmsg", "sendmmsg"),
    (True, "recvfrom", "sendto"), (True, "recvmsg", "sendmsg"), (True, "recvmmsg", "sendmmsg"),
])
def test_thread_blocked_in_a_read_since_before_the_attach(udp, read, write):
    with Fixture(udp=udp, read=read, write=write) as server:
        client = server.connect()
        server.exchange(client, Call())
        server.wait_until_idle()
        with Tracer(server.pid) as trace:
            calls = server.exchange(client, Call()) + server.exchange(client, Call())
    check_served(trace, calls)


class Load:
    """Pipelined calls, sent in writes that always end inside a record."""

    def __init__(self, client, make_payload):
        self.sizes = {}
        self.rounds = 0
        self.last_round = []
        self.finish = threading.Event()
        self._client = client
        self._make_payload = make_payload

    def run(self):
        chance = random.Random(1)
        deadline = time.monotonic() + 4 * PATIENCE
        unfinished, rest = [], b""
        while not self.finish.is_set() and time.monotonic() < deadline:
            calls = [Call(payload=self._make_payload(chance), reply_payload=4 * chance.randrange(50))
                     for _ in range(20)]
            self.sizes |= {call.xid: (len(call.message), len(call.reply)) for call in calls}
            data = rest + b"".join(rpc.record(call.message) for call in calls)
            cut = len(data) - chance.randrange(1, len(calls[-1].message))
            self._client.socket.sendall(data[:cut])
            receive_replies(self._client, unfinished + calls[:-1])
            unfinished, rest, self.last_round = calls[-1:], data[cut:], calls
            self.rounds += 1
            time.sleep(0.001)  # leaves the tracer a processor, so that no event is lost
        self._client.socket.sendall(rest)
        receive_replies(self._client, unfinished)

    def wait_for_rounds(self, count):
        goal = self.rounds + count
        wait_until(lambda: self.rounds >= goal, f"{count} rounds of calls")


def random_payload(chance):
    return chance.randbytes(4 * chance.randrange(500))


def captured_calls(chance):
    """What a client sends when it writes a packet capture to a file: calls that nobody made."""
    return b"".join(rpc.record(Call().message) for _ in range(chance.randrange(1, 10))) + bytes(8)


@pytest.mark.parametrize("make_payload", [random_payload, captured_calls])
def test_attach_under_pipelined_load(make_payload):
    with Fixture() as server, ThreadPoolExecutor(1) as pool:
        load = Load(server.connect(), make_payload)
        running = pool.submit(load.run)
        try:
            load.wait_for_rounds(2)
            with Tracer(server.pid) as trace:
                load.wait_for_rounds(20)
                load.finish.set()
                running.result()
                server.measured(load.last_round[-1])
        finally:
            load.finish.set()
    found = {line["xid"]: (line["request_bytes"], line.get("reply_bytes")) for line in trace.calls}
    assert len(found) == len(trace.calls)
    assert not found.items() - load.sizes.items(), "invented calls"
    assert {call.xid for call in load.last_round} <= found.keys()
    assert found.keys() == {xid for xid in load.sizes if xid >= min(found)}, "lost its place again"
