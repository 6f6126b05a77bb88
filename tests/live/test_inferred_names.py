"""Names for the locks and functions of Debian's servers, which have no symbols."""

import re
from pathlib import Path

import pytest

from labs import afs, elf, scenarios
from labs.afs_client import create_file
from labs.afs_scenarios import reader_behind_stalled_writer
from labs.ganesha import Ganesha
from labs.process import run
from labs.replay import Replay
from labs.tracer import Tracer

MIB = 1 << 20
LIBGANESHA = Path("/usr/lib/ganesha/libganesha_nfsd.so")


def convoy_sentence(report):
    assert not [finding for finding in report["findings"] if "+0x" in finding["summary"]]
    (sentence,) = [finding["summary"] for finding in report["findings"] if finding["id"] == "lock_convoy"]
    return sentence


def debug_dir_naming(function, address, binary, folder):
    """A debug file for the binary's build, with that one symbol."""
    build_id = elf.build_id(binary)
    source = folder / "symbol.s"
    source.write_text(f".type {function}, %function\n{function}: .skip 16\n.size {function}, 16\n")
    debug_file = folder / ".build-id" / build_id[:2] / f"{build_id[2:]}.debug"
    debug_file.parent.mkdir(parents=True)
    layout = f"-Wl,--build-id=0x{build_id},-Ttext={address:#x}"
    run("gcc", "-shared", "-nostdlib", layout, source, "-o", debug_file)
    return folder


def test_ganeshas_convoy_names_its_lock_and_a_symbol_wins(tmp_path):
    recording = tmp_path / "convoy.rec"
    # The names and the file below are those of the machine's own build.
    with Ganesha(disk=True, suite=None) as server, Tracer(server.pid, "--record", recording) as trace:
        scenarios.convoy(server)

    site = r"for entry->content_lock in {} \(mdcache_helpers\.c:\d+\), held by RENAME"
    assert re.search(site.format("~mdc_get_parent"), convoy_sentence(trace.report))
    lock = trace.report["locks"][0]
    assert lock["name"] == "~content_lock"
    assert "~mdc_get_parent" in lock["waiters"][0]["stack"]
    replayed = Replay(recording).report
    assert (replayed["locks"], replayed["findings"]) == (trace.report["locks"], trace.report["findings"])

    address = elf.function_that_refers_to("mdc_get_parent", LIBGANESHA)
    offset = f"{LIBGANESHA.resolve().name}+{address:#x}"
    assert (lock["inferred"], lock["offset"]) == (True, offset)
    assert {"name": "~mdc_get_parent", "offset": offset} in trace.report["quality"]["inferred_names"]
    assert f"Name inferred for {offset}" in trace.summary and "~ marks a name inferred" in trace.summary

    debug_dir = debug_dir_naming("by_symbol", address, LIBGANESHA, tmp_path)
    named = Replay(recording, "--debug-dir", debug_dir).report
    assert re.search(site.format("by_symbol"), convoy_sentence(named))
    assert named["locks"][0]["name"] == "~content_lock"
    assert "by_symbol" in named["locks"][0]["waiters"][0]["stack"]


@pytest.mark.parametrize("demand_attach", [True, False])
def test_a_vnodes_lock_has_its_file_and_procedure(demand_attach):
    with afs.Cell(demand_attach=demand_attach) as cell:
        file = create_file("contended")
        with Tracer(cell.pid) as trace:
            reader_behind_stalled_writer(cell, file, MIB)

    assert "for a lock in vnode.c, under ~FetchStatus" in convoy_sentence(trace.report)
    assert trace.report["locks"][0]["name"] == "~vnode.c"
    store = trace.one(procedure="StoreData64")
    assert "~StoreData64" in max(store["waits"], key=lambda wait: wait["wait_ns"])["stack"]
