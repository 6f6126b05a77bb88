"""What a call was about: a volserver's transactions, and requests that rxkad encrypts."""

import os
import signal
import subprocess

import pytest

from labs import afs
from labs.afs_checks import served
from labs.afs_client import Client, create_file, issue
from labs.afs_rxkad import ENCRYPTED, changed_code_bytes, compare, named_shares, run_client
from labs.capture import Capture
from labs.paths import RPCSCOPE
from labs.privileges import after_mounts
from labs.process import background, wait_until
from labs.replay import Replay
from labs.tracer import Tracer
from labs.tracer_state import bpf_objects

SIZE = 3000
# Four files and three verbs, so that neighbouring calls differ in both, while their call numbers collide.
CROWD = {"threads": 32, "calls": 24, "bytes": SIZE}


@pytest.fixture(scope="module")
def cell():
    with afs.Cell() as running:
        volumes = [running.create_volume(f"volume{number}") for number in range(4)]
        running.files = [create_file("file", SIZE, f"{volume}.1.1") for volume in volumes]
        yield running


def test_volume_operations_have_their_volume(cell):
    with Tracer(cell.pids["volserver"]) as trace:
        volume = cell.create_volume("passing")
        cell.admin("vos", "dump", "volume0", "-file", "/tmp/dump")
        cell.admin("vos", "remove", "-id", "passing")

    assert trace.one(procedure="Dump")["object"] == cell.files[0].split(".")[0]
    for procedure in ("CreateVolume", "SetInfo", "DeleteVolume"):
        assert trace.one(procedure=procedure)["object"] == str(volume)
    assert {call["procedure"] for call in trace.calls if "object" not in call} == {"XListPartitions"}


def test_a_capture_has_volumes_under_auth_and_none_under_crypt(cell, tmp_path):
    with Capture(tmp_path / "pcap") as capture:
        auth, crypt = (run_client("mix", cell.files, rxkad=level, threads=4, calls=24, bytes=SIZE)
                       for level in ("auth", "crypt"))

    calls = Replay(capture.path).calls
    assert {call["procedure"] for _, call in compare(calls, auth) + compare(calls, crypt)} == {ENCRYPTED}
    assert [name for name, call in compare(calls, auth) if "object" not in call] == ["GiveUpAllCallBacks"]
    assert not any("object" in call for _, call in compare(calls, crypt))


def test_the_servers_buffer_names_most_transfers_and_nothing_wrongly(cell, hooks):
    with Tracer(cell.pid) as trace:
        attached = len(bpf_objects(trace.process.pid))
        issue("stat", cell.files[0], rxkad="crypt")
        wait_until(lambda: len(bpf_objects(trace.process.pid)) > attached, "the probe on system calls")
        clients = [run_client("mix", cell.files, rxkad=level, **CROWD) for level in ("auth", "crypt")]
        assert changed_code_bytes(cell.pid) == 0

    for client in clients:
        shares = named_shares(compare(trace.calls, client))
        assert shares["FetchData64"] > 0.5 and shares["StoreData64"] > 0.5, shares


def test_uprobes_name_every_call_and_so_does_the_recording(cell, tmp_path):
    with Tracer(cell.pid, "--uprobes", "--record", tmp_path / "recording") as trace:
        clients = [run_client("mix", cell.files, rxkad=level, **CROWD) for level in ("auth", "crypt")]

    for client in clients:
        assert set(named_shares(compare(trace.calls, client)).values()) == {1}
    assert Replay(tmp_path / "recording").calls == trace.calls


@pytest.mark.parametrize("options", [[], ["--uprobes"]], ids=["buffer", "uprobes"])
def test_a_call_that_hangs_has_its_name(cell, options):
    file = create_file(f"hanging{len(options)}")
    with Tracer(cell.pid, *options) as trace:
        with Client("store", file, bytes=1 << 20, stop_after=1 << 19, rxkad="crypt") as client:
            with client.paused():
                trace.stop()
            client.finish()

    (call,) = served(trace)
    assert (call["outcome"], call["procedure"], call["object"]) == ("open", "StoreData64", str(afs.VOLUME))


def test_a_killed_tracer_leaves_the_server_as_it_was(cell):
    command = [RPCSCOPE, "trace", "-p", cell.pid, "--uprobes"]
    with background(*command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as tracer:
        wait_until(lambda: changed_code_bytes(cell.pid), "the breakpoint")
        with Client("store", create_file("killed"), bytes=1 << 20, stop_after=1 << 19, rxkad="crypt") as held:
            with held.paused(), Client("mix", cell.files, rxkad="crypt", **CROWD) as crowd:
                tracer.send_signal(signal.SIGKILL)
                tracer.wait()
                crowd.finish()
            held.finish()

    wait_until(lambda: not changed_code_bytes(cell.pid), "the breakpoint to go")
    assert {call.code for call in issue("fetch", cell.files[0], bytes=SIZE, rxkad="crypt")} == {0}


def test_uprobes_follow_a_server_that_restarts(cell):
    name = f"vol{os.getpid()}"
    cell.restart_volserver(name)
    pids = []
    with Tracer([], "--comm", name, "--uprobes") as trace:
        for _ in range(2):
            cell.restart_volserver(name)
            pids.append(cell.pids["volserver"])
            wait_until(lambda: changed_code_bytes(pids[-1]), "the breakpoint")
            cell.admin("vos", "examine", "root.cell", "-encrypt")

    assert [(call["pid"], call["object"]) for call in trace.select(procedure="ListOneVolume")] == [
        (pid, str(afs.VOLUME)) for pid in pids]


def test_a_program_with_no_dispatcher_is_traced_with_a_warning():
    with background("sleep", 600) as process, Tracer(process.pid, "--uprobes") as trace:
        pass

    assert "sleep has no uprobe" in trace.stderr and "no rxgen dispatcher" in trace.stderr


def test_a_kernel_with_no_uprobes_is_named_and_the_trace_goes_on(cell):
    hide_uprobes = after_mounts("mount -t tmpfs none /sys/bus/event_source/devices")
    with Tracer(cell.pid, "--uprobes", wrapper=hide_uprobes) as trace:
        issue("stat", afs.ROOT_DIRECTORY, rxkad="auth")

    assert "dafileserver has no uprobe" in trace.stderr and "CONFIG_UPROBE_EVENTS" in trace.stderr
    assert served(trace)[0]["object"] == str(afs.VOLUME)


def test_a_budget_takes_the_breakpoint_out_between_windows(cell):
    with Tracer(cell.pid, "--uprobes", "--budget", "0.001%") as trace:
        with Client("stat", cell.files[0], rxkad="crypt", threads=4, calls=1 << 30):
            wait_until(lambda: not changed_code_bytes(cell.pid), "a gap")
        # A stall opens a window at once.
        with Client("store", create_file("window"), bytes=1 << 20, stop_after=1 << 19) as held, held.paused():
            wait_until(lambda: changed_code_bytes(cell.pid), "the next window")

    assert trace.report["quality"]["coverage"] < 1
