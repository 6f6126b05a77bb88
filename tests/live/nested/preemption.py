"""Run by test_kernels.py, in a guest whose kernel preempts a probe, and skips it until that run is over."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from labs import nfs
from labs.ganesha import Ganesha
from labs.privileges import after_mounts
from labs.process import run, wait_until
from labs.rpc import xid_of
from labs.tracer import Tracer

WITH_SPARES = ("on_transfer", "on_exit_call", "on_destroy", "on_task_exit", "witness_transfer",
               "witness_exit_call")


@pytest.fixture(scope="module")
def ganesha():
    with Ganesha() as server:
        yield server


def skips_by_probe():
    """The kernel's own count for each copy of each probe, in the order of loading."""
    skips = {}
    for program in json.loads(run("bpftool", "--json", "prog", "show")):
        skips.setdefault(program.get("name"), []).append(program.get("recursion_misses", 0))
    return skips


def burst(clients):
    """Keeps more threads busy than there are processors. Returns the XIDs."""
    with ThreadPoolExecutor(len(clients)) as pool:
        replies = pool.map(lambda client: client.pipeline([nfs.null() for _ in range(60)]), clients)
        return [xid_of(reply) for each in replies for reply in each]


def call_until_skipped(clients, probe):
    xids = []
    wait_until(lambda: xids.extend(burst(clients)) or skips_by_probe()[probe][0], f"a skip of {probe}", 300)
    return xids


def answered(trace):
    return sorted(call["xid"] for call in trace.select(outcome="answered"))


def test_spares_stand_in_for_a_skipped_probe(ganesha):
    # All three copies can be preempted at once, though seldom. The tracer must then say so.
    for _ in range(3):
        with Tracer(ganesha.pid) as trace:
            clients = [ganesha.connect() for _ in range(6)]
            xids = call_until_skipped(clients, "on_transfer") + burst(clients)
            skips = skips_by_probe()
        quality = trace.report["quality"]
        if not quality["skipped_transfers"]:
            break
        assert all(skips["on_transfer"]) and quality["coverage"] < 1

    assert answered(trace) == sorted(xids)
    assert quality["lost_events"] == quality["skipped_transfers"] == quality["unmatched_replies"] == 0


def test_a_kernel_that_ignores_preempt_none_costs_one_gap(ganesha, tmp_path):
    (tmp_path / "cmdline").write_text("quiet preempt=none\n")
    told_not_to_preempt = after_mounts(f"mount --bind {tmp_path}/cmdline /proc/cmdline")
    with Tracer(ganesha.pid, "--hooks", "syscalls", wrapper=told_not_to_preempt) as trace:
        clients = [ganesha.connect() for _ in range(6)]
        call_until_skipped(clients, "on_exit_call")
        wait_until(lambda: len(skips_by_probe()["on_exit_call"]) == 3, "the spares to be loaded")
        call_until_skipped(clients, "on_enter")
        skips = skips_by_probe()

    quality = trace.report["quality"]
    assert 0 < quality["skipped_transfers"] and quality["coverage"] < 1 and quality["lost_events"] == 0
    other_skips = sum(each[0] for name, each in skips.items() if name not in WITH_SPARES)
    assert quality["skipped_probes"] >= other_skips > 0
    summary = " ".join(trace.summary.split())
    assert "the kernel skipped the probes" in summary and "--buffer-size" not in summary
