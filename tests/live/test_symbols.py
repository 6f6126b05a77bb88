"""Names for frames and locks, wherever the target's symbols are."""

import shutil

import pytest

from labs import elf
from labs.contention import has_frames, stall_for, stalled
from labs.fixture import BINARY, Fixture
from labs.process import run
from labs.tracer import Tracer

STALL = 0.2


@pytest.fixture
def stripped(tmp_path):
    return elf.split(BINARY, tmp_path)


def trace_a_stall(server, *options):
    with Tracer(server.pid, *options) as trace:
        trace.stall = stall_for(STALL, server)
    return trace


def unnamed_modules(trace):
    modules = trace.report["quality"]["modules_without_symbols"]
    return {module["path"]: module["build_id"] for module in modules}


def check_named(trace):
    lock = trace.report["locks"][0]
    assert lock["name"] == "stats_lock", lock
    assert "reap_connections" in lock["holders"][0]["stack"], lock
    assert lock["holders"][0]["thread"]["tid"] == trace.stall.holder
    handler = "rpcscope::fixture::Service::serve_inline"
    assert has_frames(lock["waiters"][0]["stack"], handler, "count_request"), lock
    assert not [path for path in unnamed_modules(trace) if BINARY.name in path]


def test_debug_file_found_by_debuglink(stripped):
    run("objcopy", f"--add-gnu-debuglink={stripped.debug_file}", stripped.binary)
    with Fixture(launch=[stripped.binary]) as server:
        check_named(trace_a_stall(server))


def test_debug_file_found_by_build_id_in_a_debug_dir(stripped, tmp_path):
    build_id = elf.build_id(BINARY)
    folder = tmp_path / "debug" / ".build-id" / build_id[:2]
    folder.mkdir(parents=True)
    stripped.debug_file.rename(folder / f"{build_id[2:]}.debug")
    with Fixture(launch=[stripped.binary]) as server:
        check_named(trace_a_stall(server, "--debug-dir", tmp_path / "debug"))


def test_minidebuginfo(stripped):
    run("objcopy", "--strip-debug", stripped.debug_file)
    run("xz", "-0", stripped.debug_file)
    run("objcopy", f"--add-section=.gnu_debugdata={stripped.debug_file}.xz", stripped.binary)
    with Fixture(launch=[stripped.binary]) as server:
        check_named(trace_a_stall(server))


def test_stripped_binary_gives_offsets_and_is_reported(stripped):
    def offset(symbol):
        return f"{BINARY.name}+{elf.address_of(symbol, BINARY):#x}"

    with Fixture(launch=[stripped.binary]) as server:
        trace = trace_a_stall(server)

    lock = trace.report["locks"][0]
    assert (lock["name"], lock["global"]) == (offset("stats_lock"), True)
    assert offset("reap_connections") in lock["holders"][0]["stack"], lock
    assert offset("count_request") in lock["waiters"][0]["stack"], lock
    assert unnamed_modules(trace)[str(stripped.binary)] == elf.build_id(BINARY)
    assert "--debug-dir" in trace.summary


def test_binary_replaced_on_disk(tmp_path):
    binary = tmp_path / BINARY.name
    shutil.copy(BINARY, binary)
    with Fixture(launch=[binary]) as server:
        # As a package upgrade does, here with a program that has other symbols.
        binary.unlink()
        shutil.copy(BINARY.with_name("ntirpc_client"), binary)
        check_named(trace_a_stall(server))


def test_library_loaded_after_attach():
    with Fixture(plugin=BINARY.with_name("libfixture_plugin.so")) as server:
        trace = trace_a_stall(server)

    stack = trace.report["locks"][0]["holders"][0]["stack"]
    assert has_frames(stack, "start_reaper", "plugin_run", "reap_connections"), stack


def container(folder):
    """Starts the fixture as pid 1, from a file that exists only in its own mount namespace."""
    script = 'mount -t tmpfs image "$1" && cp "$2" "$1" && copy=$1/${2##*/} && shift 2 && exec "$copy" "$@"'
    return ["unshare", "--pid", "--mount-proc", "--kill-child", "sh", "-c", script, "sh", folder, BINARY]


def test_target_in_its_own_pid_and_mount_namespaces(tmp_path):
    with Fixture(launch=container(tmp_path)) as server:
        assert not list(tmp_path.iterdir())
        check_named(trace_a_stall(server))


def test_owner_recorded_in_a_containers_lock_is_translated(tmp_path):
    # The lock has the id that its owner has inside the container, and no wake-up tells who that is.
    with Fixture(launch=container(tmp_path)) as server, stalled(server) as stall, Tracer(server.pid) as trace:
        pass

    waiters = [thread for thread in trace.report["blocked_threads"] if thread["tid"] in stall.waiters]
    assert [thread["holder"]["tid"] for thread in waiters] == [stall.holder] * 4
