"""Run by test_kernels.py, in a guest: Ganesha under the kernel's own NFS client, and in a convoy."""

import os
import platform
import re
from collections import Counter
from pathlib import Path

import pytest

from labs import nfs, scenarios
from labs.contention import has_frames, longest_wait
from labs.ganesha import MEM, Ganesha
from labs.outputs import phase
from labs.process import run
from labs.rpc import xid_of
from labs.tracer import Tracer

# Debian's libc names neither start_thread nor clone3 unless its debug symbols are installed.
THREAD_START = ("clone", "libc.so")
# Over v4.2, newer clients read wrong data from Ganesha 4.3's MEM back end, with no tracer too.
VERSIONS = ["3", "4.1", "4.2"] if platform.release().startswith(("5.10.", "6.1.")) else ["3", "4.1"]


@pytest.fixture(scope="module")
def ganesha():
    """Emulation makes every start slow."""
    with Ganesha(disk=True) as server:
        yield server


def use_files(folder):
    data = os.urandom(300_000)
    for number in range(3):
        path = folder / str(number)
        with open(path, "w+b", buffering=0) as file:
            file.write(data)
            os.fsync(file.fileno())
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
        is_intact = path.read_bytes() == data  # pytest would take many minutes to show a difference
        assert is_intact
        path.rename(folder / "renamed").unlink()


def counts_of_the_client(folder, names):
    statistics = Path("/proc/self/mountstats").read_text().partition(f" mounted on {folder} ")[2]
    return {name: int(re.search(rf"\s{name}: (\d+)", statistics)[1]) for name in names}


def test_counts_equal_the_clients(ganesha, tmp_path):
    names, expected = ["READ", "WRITE", "RENAME", "REMOVE"], {3: Counter(), 4: Counter()}
    with Tracer(ganesha.pid) as trace:
        for version in VERSIONS:
            run("mount", "-t", "nfs", "-o", f"vers={version},nolock,soft", f"127.0.0.1:{MEM}", tmp_path)
            try:
                use_files(tmp_path)
                counts = counts_of_the_client(tmp_path, names)
            finally:
                run("umount", tmp_path)
            assert all(counts.values())
            expected[int(version[0])].update(counts)

    for version, field, success in ((3, "procedure", "NFS3_OK"), (4, "operation", "NFS4_OK")):
        traced = {name: len(trace.select(status=success, **{field: name})) for name in names}
        assert traced == expected[version]
    totals, quality = trace.report["totals"], trace.report["quality"]
    assert totals["answered"] == totals["calls"]
    assert phase(totals, "unattributed") < 0.05 * sum(call["total_ns"] for call in trace.calls)
    assert quality["lost_events"] == quality["unmatched_replies"] == quality["calls_without_arrival"] == 0


def test_a_convoy_and_a_server_that_does_not_read(ganesha):
    with Tracer(ganesha.pid) as trace:
        convoy = scenarios.convoy(ganesha, seconds=2)
        unread = {ganesha.connect(transport): nfs.null() for transport in ("tcp", "udp")}
        with ganesha.stopped():
            for client, message in unread.items():
                client.send(message)
            stopped_ns = scenarios.hold(0.2)
        for client in unread:
            client.receive()

    rename = trace.one(xid=convoy.rename, procedure="RENAME")
    assert phase(rename, "io") >= 0.9 * convoy.blocked_ns
    assert has_frames(longest_wait(rename)["stack"], "~nfs3_rename", "~renamefile", "rename"), rename
    for xid in convoy.lookups:
        lookup = trace.one(xid=xid, procedure="LOOKUP")
        assert phase(lookup, "lock") >= 0.9 * convoy.blocked_ns
        wait = longest_wait(lookup)
        assert wait["lock"]["kind"] == "rwlock"
        holder = trace.one(xid=wait["holder"]["call"]["xid"])
        # On a slow enough guest, a LOOKUP ahead of this one keeps the lock for longer than the RENAME did.
        assert holder is rename or holder["total_ns"] - phase(holder, "lock") >= convoy.blocked_ns, holder
        assert has_frames(wait["stack"], "libganesha_nfsd", "pthread_rwlock_wrlock"), wait
        assert any(name in wait["stack"][0] for name in THREAD_START), wait
    assert trace.report["locks"][0]["holders"][0]["call"]["xid"] == convoy.rename
    for message in unread.values():
        assert phase(trace.one(xid=xid_of(message)), "socket_queue") >= 0.9 * stopped_ns
