"""Run by test_kernels.py, in a guest: a server whose system calls carry plain text, and its packets TLS."""

from fixtures.null_server import start_kernel_tls
from labs import nfs
from labs.null_server import null_server
from labs.rpc import Connection, record, xid_of
from labs.tracer import Tracer


def test_kernel_tls_is_named_as_undecoded():
    with null_server() as server:
        port = server.listen("tls")
        with Tracer(server.pid) as trace, Connection(port) as client:
            in_the_clear = nfs.null()
            client.call(in_the_clear)
            start_kernel_tls(client.socket)
            messages = [nfs.null() for _ in range(50)]
            moved = sum(len(record(message)) + len(record(client.call(message))) for message in messages)

    assert [(call["xid"], call["outcome"]) for call in trace.calls] == [(xid_of(in_the_clear), "answered")]
    quality = trace.report["quality"]
    [named] = quality["undecoded_sockets"]
    assert (named["peer"], named["bytes"], named["looks_like_tls"]) == (client.address, moved, True)
    assert quality["resyncs"] == quality["unmatched_replies"] == 0
    assert "of TLS traffic was skipped" in trace.stderr + trace.summary
