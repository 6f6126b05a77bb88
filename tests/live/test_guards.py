"""What docs/trust.md promises: limits on symbol work and on reports, SIGTERM, and other users' links."""

import gzip
import json
import os
import signal
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

import pytest

from labs import decoys, disk, nested, nfs, observe
from labs.decoys import CAPPED
from labs.fixture import Call, Fixture
from labs.paths import RPCSCOPE, SOURCE
from labs.privileges import NOBODY
from labs.process import PATIENCE, background, wait_until
from labs.serve import Serve
from labs.tracer import Tracer

RECORDING = SOURCE / "tests/samples/format-1.rec"


def capped(*arguments, **options):
    return subprocess.run([*CAPPED, RPCSCOPE, *map(str, arguments)], capture_output=True, text=True,
                          timeout=PATIENCE, **options)


def test_processes_with_a_servers_name():
    unshare = ["unshare", "--pid", "--mount-proc", "--kill-child"]
    subprocess.run(unshare + nested.pytest_command("nested/decoys.py"), check=True, timeout=10 * PATIENCE)


def trace_of_hung(damages):
    """Of one process for each, with their stacks."""
    with ExitStack() as stack:
        pids = []
        for damage in damages:
            program = stack.enter_context(decoys.copy_of(name="decoy"))
            damage(program)
            pids.append(stack.enter_context(decoys.running(program)))
            wait_until(lambda: set(observe.thread_states(pids[-1]).values()) == {"S"}, "it to hang")
        with Tracer(pids, wrapper=CAPPED) as trace:
            assert decoys.peak_bytes(trace.process.pid) < 256 << 20
    stacks = {thread["pid"]: thread["stack"] for thread in trace.report["blocked_threads"]}
    return trace, [stacks[pid] for pid in pids]


def test_files_that_ask_too_much_are_counted_and_keep_their_offsets():
    trace, stacks = trace_of_hung(decoys.DAMAGES)
    for damage, stack in zip(decoys.DAMAGES, stacks):
        assert stack[stack.index("pthread_mutex_lock") - 1].startswith("decoy+0x"), damage.__name__
    assert trace.report["quality"]["symbol_limits"] >= len(decoys.DAMAGES)
    assert "limit on symbol work" in " ".join(trace.summary.split())


def test_the_same_file_undamaged_has_its_name_and_meets_no_limit():
    trace, (stack,) = trace_of_hung([lambda program: None])
    assert decoys.FUNCTION in stack and trace.report["quality"]["symbol_limits"] == 0


def test_a_debug_directory_that_hangs_costs_only_stacks(tmp_path):
    (below := tmp_path / ".build-id").mkdir()
    with Fixture() as server, disk.hung(below), \
            Tracer(server.pid, "--debug-dir", tmp_path, wrapper=CAPPED) as trace:
        calls = server.exchange(server.connect(), *(Call() for _ in range(100)))
        trace.stop(signal.SIGTERM)
    assert [call["xid"] for call in trace.calls] == [call.xid for call in calls]
    assert trace.report["quality"]["symbol_limits"] > 0


def test_sigterm_ends_serve_while_its_disk_hangs(ganesha, tmp_path):
    options = ["-p", ganesha.pid, "--capture-dir", tmp_path, "--capture-over", "1us"]
    with Serve(*options, status=1) as serve, disk.hung(tmp_path):
        ganesha.connect().call(nfs.null())
        serve.wait_for(1, "calls_total")
        serve.stop()
        assert "still not done 8 s after SIGTERM" in serve.stderr()


DEAF = [sys.executable, "-c", "import os, sys; from signal import *; signal(SIGTERM, SIG_IGN); "
        "pthread_sigmask(SIG_BLOCK, [SIGTERM]); os.execv(sys.argv[1], sys.argv[1:])"]


@pytest.mark.parametrize("launch", [DEAF, ["unshare", "--pid", "--mount-proc", "--kill-child"]],
                         ids=["inherited as ignored", "as process 1"])
@pytest.mark.parametrize("command", [["report"], ["diff", RECORDING], ["check", "--comm", "absent", "--json"],
                                     ["trace", "--json"]], ids=lambda words: words[0])
def test_sigterm_ends_a_wait_for_a_fifo(launch, command, tmp_path):
    os.mkfifo(fifo := tmp_path / "fifo")
    rest = ["--", "true"] if command[0] == "trace" else []
    with background(*launch, RPCSCOPE, *command, fifo, *rest) as process:
        def waiting():
            children = Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text().split()
            for pid in (process.pid, *map(int, children)):
                if Path(f"/proc/{pid}/wchan").read_text() in ("wait_for_partner", "fifo_open"):
                    return pid

        os.kill(wait_until(waiting, "it to open the FIFO"), signal.SIGTERM)
        assert process.wait(PATIENCE) in (-signal.SIGTERM, 128 + signal.SIGTERM)


@pytest.fixture(scope="module")
def report():
    return json.loads(capped("report", RECORDING, "--json", "-").stdout)


def diff_with_peak(before, after, *options):
    """Its exit status, standard error and peak of memory."""
    measure = ("import resource, subprocess, sys; status = subprocess.call(sys.argv[1:], stdout=-3); "
               "print(status, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss << 10)")
    command = [sys.executable, "-c", measure, *CAPPED, RPCSCOPE, "diff", before, after, *options]
    result = subprocess.run(command, capture_output=True, text=True, timeout=PATIENCE)
    status, peak = map(int, result.stdout.split())
    return status, result.stderr, peak


ROW = "[" + "0," * 9999 + "0],"


@pytest.mark.parametrize("start, repeated, mebibytes, end, cause", [
    ('"unknown": [', "{},", 3, "{}]", None),
    ('"unknown": [', '"",', 24, "0]", None),
    ('"unknown": [', "{},", 60, "{}]", "over 4 MiB"),
    ('"unknown": "', "x", 200, '"', "over 4 MiB"),
    ('"unknown": ', "\n", 200, "0", "over 4 MiB"),
    ('"unknown": ', "[", 1, "", "nested too deeply"),
    ('"warnings": ["', "x", 1, '"]', "over 64 KiB"),
    ('"warnings": [', '"",', 60, '""]', "over 16,384 elements"),
    ('"locks": [', ROW, 100, "0]", "over 128 MiB of memory"),
], ids=range(9))
def test_a_small_report_cannot_take_much_memory(report, tmp_path, start, repeated, mebibytes, end, cause):
    # A file of gzip may have any number of members.
    mebibyte = gzip.compress((repeated * ((1 << 20) // len(repeated))).encode())
    rest = gzip.compress(f"{end}, {json.dumps(report)[1:]}".encode())
    (tmp_path / "report").write_bytes(gzip.compress(b"{" + start.encode()) + mebibyte * mebibytes + rest)

    status, errors, peak = diff_with_peak(tmp_path / "report", RECORDING)
    assert peak < 160 << 20
    assert (status, errors) == (0, "") if cause is None else status == 1 and cause in errors, errors


def test_a_report_with_full_tables_opens(report, tmp_path):
    stack = [f"Client::function_{depth:040}" for depth in range(40)]
    site = {"procedure": "READ", "wait_ns": 1, "stack": stack}
    locks = [{"name": f"lock_{index}", "kind": "mutex", "call_wait_ns": index, "waiters": [site] * 33,
              "holders": [site] * 33} for index in range(513)]
    (tmp_path / "full").write_text(json.dumps({**report, "locks": locks}))
    status, errors, _ = diff_with_peak(RECORDING, tmp_path / "full", "--json", tmp_path / "diff")
    assert status == 0, errors
    assert "lock_512" in [lock["name"] for lock in json.loads((tmp_path / "diff").read_text())["locks"]]


@pytest.fixture
def folders():
    """One that is shared, and one that only root may write, which holds the file `precious`."""
    with tempfile.TemporaryDirectory(dir="/run") as top:
        shared, private = Path(top, "shared"), Path(top, "private")
        shared.mkdir()
        # With no sticky bit, fs.protected_symlinks does nothing, whatever it is set to.
        shared.chmod(0o777)
        private.mkdir()
        (private / "precious").write_text("precious")
        yield shared, private


def link(path, target, owner=NOBODY):
    path.symlink_to(target)
    os.lchown(path, owner, owner)
    return path


def assert_refused(result, private):
    assert result.returncode == 1 and f"is a symbolic link of user {NOBODY} in a shared" in result.stderr
    assert {path.name: path.read_text() for path in private.iterdir()} == {"precious": "precious"}


@pytest.mark.parametrize("command", [
    *(["report", RECORDING, f"--{output}"] for output in "json calls svg folded html perfetto".split()),
    ["diff", RECORDING, RECORDING, "--json"], ["diff", RECORDING, RECORDING, "--svg"],
    ["check", "-p", os.getpid(), "--json"], ["trace", "-p", os.getpid(), "-d", "1ms", "--record"],
    ["trace", "-p", os.getpid(), "-d", "1ms", "--interval", "1s", "--interval-json"],
], ids=lambda words: words[0] + words[-1])
def test_no_output_goes_through_another_users_link(folders, command):
    shared, private = folders
    assert_refused(capped(*command, link(shared / "out", private / "precious")), private)


def test_a_link_is_found_anywhere_in_a_path(folders):
    shared, private = folders
    (theirs := shared / "theirs").mkdir()
    os.chown(theirs, NOBODY, NOBODY)
    folder = link(shared / "folder", private)
    for path in (folder / "new", folder / "precious", link(shared / "dangling", private / "new"),
                 link(shared / "own", folder / "new", owner=0), link(theirs / "out", private / "new"),
                 link(shared / "device", "/dev/null"), Path("folder/new"), Path("/proc/self/cwd/folder/new")):
        assert_refused(capped("report", RECORDING, "--json", path, cwd=shared), private)


def test_own_links_and_links_in_unshared_folders_are_followed(folders):
    shared, private = folders
    (home := private / "home").mkdir(mode=0o755)
    os.chown(home, NOBODY, NOBODY)
    for index, (path, owner, sudo) in enumerate([(shared / "own", 0, {}), (home / "out", NOBODY, {}),
                                                 (shared / "sudo", NOBODY, {"SUDO_UID": str(NOBODY)})]):
        target = private / str(index)
        result = capped("report", RECORDING, "--json", link(path, target, owner), env={**os.environ, **sudo})
        assert result.returncode == 0 and json.loads(target.read_text())["totals"], result.stderr
    assert json.loads(capped("report", RECORDING, "--json", "/dev/stdout").stdout)["totals"]


def test_a_link_that_is_planted_during_a_trace_is_not_followed(folders):
    shared, private = folders
    (shared / "folder").mkdir()
    with background("sleep", "600") as target, Tracer(target.pid, "--html", shared / "folder/precious"):
        (shared / "folder").rename(shared / "moved")
        link(shared / "folder", private)
    assert (private / "precious").read_text() == "precious"
    assert "<html" in (shared / "moved/precious").read_text()


def test_no_capture_goes_through_another_users_link(folders, ganesha):
    shared, private = folders
    with Serve("-p", ganesha.pid, "--capture-dir", shared / "captures", "--capture-over", "1us") as serve:
        (shared / "captures").rmdir()
        link(shared / "captures", private)
        ganesha.connect().call(nfs.null())
        serve.wait_for(1, "calls_total")
        serve.stop()
        assert "no capture was saved" in serve.stderr() and os.listdir(private) == ["precious"]
    assert_refused(capped("serve", "-p", ganesha.pid, "--capture-dir", shared / "captures/below"), private)
