"""Run by test_ganesha_options.py, as the first process of a pid namespace."""

import os
import shutil
import subprocess
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest

from labs import causes, nfs, rpc
from labs.ganesha import RPCBIND_PORT, Ganesha, is_listening
from labs.ganesha_builds import PROGRAM
from labs.paths import RPCSCOPE
from labs.process import PATIENCE, background, run, wait_until
from labs.self_check import Answers
from labs.serve import Serve
from labs.tracer import Tracer


@pytest.fixture(autouse=True)
def own_pid_namespace():
    assert os.getpid() == 1 and os.readlink("/proc/self") == "1", "the machine's own servers are in sight"


@pytest.mark.parametrize("options, programs", [
    ([], [nfs.NFS_PROGRAM]),
    (["--comm", "rpcbind"], [rpc.RPCBIND_PROGRAM]),
    (["--comm", "rpcbind", "--comm", "ganesha.nfsd"], [rpc.RPCBIND_PROGRAM, nfs.NFS_PROGRAM]),
])
def test_targets_are_found(ganesha, options, programs):
    with Tracer([], *options) as trace:
        ganesha.connect().call(nfs.null())
        ganesha.connect(port=RPCBIND_PORT).call(rpc.call_message(1, rpc.RPCBIND_PROGRAM, 4, 0))

    pids = {nfs.NFS_PROGRAM: ganesha.pid, rpc.RPCBIND_PROGRAM: ganesha.rpcbind.pid}
    assert sorted((call["program_number"], call["pid"]) for call in trace.calls) == [
        (program, pids[program]) for program in programs]


@pytest.mark.parametrize("options, cause", [([], "ganesha"), (["--comm", "absent"], "absent")])
def test_finding_nothing_is_an_error(options, cause):
    result = subprocess.run([RPCSCOPE, "trace", *options], capture_output=True, text=True, timeout=PATIENCE)
    assert result.returncode == 1
    assert cause in result.stderr.lower() and "hint" in result.stderr.lower()


@pytest.mark.parametrize("options", [[], ["--comm", "ganesha.nfsd"]])
def test_a_name_is_followed_across_restarts(ganesha, options):
    expected = []
    with Tracer([], *options) as trace:
        for _ in range(2):
            ganesha.restart()
            call = nfs.null()
            ganesha.connect().call(call)
            expected.append((ganesha.pid, rpc.xid_of(call)))

    assert [(call["pid"], call["xid"]) for call in trace.select(role="server")] == expected
    assert all("socket_queue" in call["phases_ns"] for call in trace.select(role="server"))


def test_ibms_build_is_a_ganesha(tmp_path):
    # The kernel keeps 15 characters of this name.
    program = Path(shutil.copy(PROGRAM, tmp_path / "gpfs.ganesha.nfsd"))
    with Serve() as serve, Ganesha(program=program, core_options="RPC_Max_Connections = 24;") as server:
        server.connect().call(nfs.null())
        serve.wait_for(1, "calls_total", role="server", procedure="NULL")
        assert [target["pid"] for target in Answers().targets] == [server.pid]

        with Tracer([]) as trace:
            with server.stopped():
                clients = [server.connect() for _ in range(60)]
                for client in clients:
                    client.send(nfs.null())
            for client in clients:
                with suppress(ConnectionResetError):
                    client.receive()

    assert {call["pid"] for call in trace.calls} == {server.pid}
    assert "RPC_Max_Connections" in causes.root(trace, "connections_dropped")["advice"]


def call_rpcbind():
    with rpc.Connection(RPCBIND_PORT) as connection:
        connection.call(rpc.call_message(rpc.next_xid(), rpc.RPCBIND_PROGRAM, 4, 0))


@contextmanager
def rpcbind():
    Path("/run/rpcbind").mkdir(exist_ok=True)
    with background("rpcbind", "-f") as server:
        wait_until(lambda: is_listening(RPCBIND_PORT), "rpcbind to listen")
        yield server


@pytest.mark.parametrize("by_name", [False, True])
def test_a_reused_pid_is_not_traced(by_name):
    with background("sleep", "600") as first, background("sleep", "600") as other:
        for sleeper in (first, other):
            wait_until(lambda: Path(f"/proc/{sleeper.pid}/comm").read_text() == "sleep\n", "sleep to start")
        with Tracer([], *(["--comm", "sleep"] if by_name else ["-p", first.pid, "-p", other.pid])) as trace:
            first.kill()
            first.wait()
            Path("/proc/sys/kernel/ns_last_pid").write_text(str(first.pid - 1))
            with rpcbind() as server:
                assert server.pid == first.pid
                call_rpcbind()
    assert trace.calls == []


def test_a_target_that_becomes_another_program_is_let_go():
    script = "read -r _; exec rpcbind -f"
    with background("dash", "-c", script, stdin=subprocess.PIPE) as shell:
        wait_until(lambda: Path(f"/proc/{shell.pid}/comm").read_text() == "dash\n", "the shell to start")
        with Tracer([], "--comm", "dash") as trace:
            shell.stdin.close()
            wait_until(lambda: is_listening(RPCBIND_PORT), "rpcbind to listen")
            call_rpcbind()
    assert trace.calls == []


def test_a_server_in_namespaces_of_its_own_is_found_and_followed():
    script = "ip link set lo up; mount -t tmpfs run /run; mkdir /run/rpcbind; exec rpcbind -f"
    container = ["unshare", "--net", "--mount", "--pid", "--fork", "--kill-child", "sh", "-c", script]

    @contextmanager
    def contained():
        with background(*container) as parent:
            probe = ["nsenter", f"--net=/proc/{parent.pid}/ns/net", "rpcinfo", "-a", "127.0.0.1.0.111",
                     "-T", "tcp", str(rpc.RPCBIND_PROGRAM), "4"]
            wait_until(lambda: subprocess.run(probe, capture_output=True).returncode == 0, "an answer")
            yield int(Path(f"/proc/{parent.pid}/task/{parent.pid}/children").read_text()), probe

    with contained() as (older, probe), Tracer([], "--comm", "rpcbind") as trace:
        run(*probe)
        with contained() as (newer, _):
            pass
    assert [(call["pid"], call["procedure"]) for call in trace.calls] == [(older, "NULL"), (newer, "NULL")]
    assert all("socket_queue" in call["phases_ns"] for call in trace.calls)
