"""Run by test_kernels.py, in a guest: an OpenAFS fileserver's calls, and a lock with its holder."""

from labs import afs
from labs.afs_checks import check_issued
from labs.afs_client import create_file, issue
from labs.afs_scenarios import reader_behind_stalled_writer
from labs.contention import has_frames, longest_wait
from labs.outputs import phase
from labs.tracer import Tracer

SIZE = 256 << 10


def test_a_reader_waits_for_a_stalled_writer():
    with afs.Cell(demand_attach=False, fileserver_options=["-p", 6]) as cell:
        file = create_file("file")
        with Tracer(cell.pid, "--uprobes") as trace:
            issued, held_ns = reader_behind_stalled_writer(cell, file, SIZE)
            issued += issue("fetch", file, bytes=SIZE, calls=3, rxkad="crypt")

    check_issued(trace, issued)
    store, stat = trace.one(procedure="StoreData64"), trace.one(procedure="FetchStatus")
    assert phase(store, "receive") >= 0.9 * held_ns, store
    # The reader's call was running for all that time, but began by identifying its client.
    wait = longest_wait(stat)
    assert wait["phase"] == "lock" and wait["wait_ns"] >= held_ns / 4, stat
    assert has_frames(wait["stack"], "fileserver", "pthread_cond_wait"), wait
    assert wait["holder"]["call"]["id"] == store["id"], wait
    assert has_frames(wait["holder"]["stack"], "fileserver", "pthread_cond_"), wait
    assert trace.report["quality"]["calls_without_arrival"] == 0
