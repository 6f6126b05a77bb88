"""Counting at full speed, and honesty when the ring buffer overflows."""

import signal

from labs import nfs
from labs.rpc import xid_of
from labs.tracer import Tracer


def test_200000_pipelined_calls_are_counted_exactly(ganesha):
    messages = [nfs.null() for _ in range(200_000)]
    with Tracer(ganesha.pid) as trace:
        ganesha.connect().pipeline(messages)

    assert trace.report["quality"]["lost_events"] == 0
    totals = trace.report["totals"]
    assert (totals["calls"], totals["answered"], totals["resends"]) == (len(messages), len(messages), 0)
    assert sorted(call["xid"] for call in trace.calls) == [xid_of(message) for message in messages]


def test_a_tiny_ring_reports_its_loss_and_no_wrong_call(ganesha):
    root = ganesha.mount()
    truth = {}

    def load(rounds):
        calls = {}
        for _ in range(rounds):
            calls |= {nfs.getattr_(root): ("GETATTR", "NFS3_OK"),
                      nfs.lookup(root, "absent"): ("LOOKUP", "NFS3ERR_NOENT")}
        sizes = {xid_of(reply): len(reply) for reply in client.pipeline(list(calls))}
        for message, names in calls.items():
            truth[xid_of(message)] = (*names, len(message), sizes[xid_of(message)])

    with Tracer(ganesha.pid, "--buffer-size", "4K") as trace:
        client = ganesha.connect()
        load(1)
        load(5000)
        # However fast this machine is, a stopped tracer loses events.
        trace.process.send_signal(signal.SIGSTOP)
        load(500)
        trace.process.send_signal(signal.SIGCONT)
        for _ in range(500):
            load(1)

    assert trace.report["quality"]["lost_events"] > 0
    assert "lost" in trace.summary
    assert 0 < len(trace.calls) == len({call["xid"] for call in trace.calls}) < len(truth)
    for call in trace.calls:
        assert (call["outcome"], call["resends"], call["peer"]) == ("answered", 0, client.address)
        assert (call["procedure"], call["status"], call["request_bytes"], call["reply_bytes"]) == \
            truth[call["xid"]]
