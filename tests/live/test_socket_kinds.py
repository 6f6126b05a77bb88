"""Sockets that are not plain TCP or UDP on one address, and kernels that describe them differently."""

import socket

import pytest

from labs import btf, nfs, scheduling
from labs.null_server import null_server
from labs.privileges import after_mounts
from labs.process import run
from labs.rpc import Connection, record, xid_of
from labs.tracer import Tracer

pytestmark = pytest.mark.usefixtures("hooks")


def test_multipath_tcp_is_named_as_undecoded_and_a_plain_client_of_its_port_is_traced():
    with null_server() as server:
        port = server.listen("mptcp")
        with Tracer(server.pid) as trace, Connection(port) as plain, Connection(port) as multipath:
            multipath.socket.close()
            multipath.socket = socket.socket(proto=socket.IPPROTO_MPTCP)
            multipath.socket.connect(("127.0.0.1", port))
            peer = "{}:{}".format(*multipath.socket.getsockname())
            moved = 0
            for _ in range(20):
                plain.call(nfs.null())
                message = nfs.null()
                moved += len(record(message)) + len(record(multipath.call(message)))

    assert [(call["peer"], call["outcome"]) for call in trace.calls] == [(plain.address, "answered")] * 20
    [named] = trace.report["quality"]["undecoded_sockets"]
    assert (named["peer"], named["bytes"], named["multipath"]) == (peer, moved, True)
    assert "of MPTCP traffic was skipped" in trace.stderr + trace.summary
    assert not trace.report["findings"]


@pytest.fixture
def twin_addresses():
    addresses = ["fd00:1::7", "fd00:2::7"]
    for address in addresses:
        run("ip", "address", "add", address, "dev", "lo", "nodad")
    yield addresses
    for address in addresses:
        run("ip", "address", "del", address, "dev", "lo")


def test_one_port_on_two_addresses_that_differ_only_in_their_prefix(twin_addresses):
    # Stopped, the tracer cannot correct the probes from /proc.
    with null_server() as server, Tracer(server.pid) as trace, scheduling.stopped(trace.process.pid):
        port = server.listen(host=twin_addresses[0])
        server.listen(host=twin_addresses[1], port=port)
        for address in twin_addresses:
            with Connection(port, address) as client:
                client.call(nfs.null())

    assert trace.report["totals"]["answered"] == 2
    assert trace.report["quality"]["calls_without_arrival"] == 0


def test_a_kernel_whose_sockets_have_their_protocol_in_a_bit_field(ganesha, tmp_path):
    types = tmp_path / "vmlinux"
    types.write_bytes(btf.with_bit_fields("sock", {"sk_protocol": 9, "sk_type": 16}))
    messages = {transport: nfs.null() for transport in ("tcp", "udp")}
    with Tracer(ganesha.pid, wrapper=after_mounts(f"mount --bind {types} {btf.KERNEL_TYPES}")) as trace:
        for transport, message in messages.items():
            ganesha.connect(transport).call(message)

    assert {call["transport"]: call["xid"] for call in trace.calls if call["outcome"] == "answered"} == {
        transport: xid_of(message) for transport, message in messages.items()}
