"""`rpcscope check` on a healthy machine and on mocks of broken ones, and the same warnings from `trace`."""

import json
import os
import re
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest

from labs import nfs
from labs.ganesha import Ganesha
from labs.paths import RPCSCOPE, SOURCE
from labs.privileges import after_mounts, as_nobody, filtering_system_calls, with_files
from labs.process import PATIENCE, background, run
from labs.self_check import Answers, tracing

BTF = Path("/sys/kernel/btf/vmlinux")
OWN_PID_NAMESPACE = ["unshare", "--pid", "--mount-proc", "--kill-child"]


@pytest.fixture(scope="module")
def server():
    with Ganesha() as ganesha:
        yield ganesha


@contextmanager
def mock_server(statements="pass", wrapper=()):
    """A process with a socket, once it has run these Python statements."""
    script = ("import ctypes, os, signal, socket\nkept = socket.create_server(('127.0.0.1', 0))\n"
              f"{statements}\nprint(flush=True)\nsignal.pause()")
    with background(*wrapper, sys.executable, "-I", "-S", "-c", script, stdout=subprocess.PIPE) as process:
        assert process.stdout.readline(), "the mock did not start"
        yield process.pid


def command(*arguments, wrapper=()):
    words = [str(word) for word in (*wrapper, RPCSCOPE, *arguments)]
    return subprocess.run(words, capture_output=True, text=True, timeout=PATIENCE)


def warnings_of_trace(*pids, wrapper=()):
    with tracing([*wrapper, RPCSCOPE], *pids) as trace:
        assert all(line.startswith("rpcscope: warning: ") for line in trace.warnings)
    return trace.warnings


def with_nfsd(threads):
    return with_files("/proc/$$/net", {"rpc/nfsd": f"rc 0 0 7\nfh 0 0 0 0 0\nio 0 0\nth {threads} 0 0.000\n"})


def with_lockdown(mode):
    modes = "none integrity confidentiality\n".replace(mode, f"[{mode}]")
    return with_files("/sys/kernel/security", {"lockdown": modes})


def test_a_stock_ganesha_can_be_traced(server):
    with server.connect() as connection:
        connection.call(nfs.null())
        answers = Answers("-p", server.pid)
        listed = [line.split() for line in run("ss", "-Hanp", "--tcp", "--udp").splitlines()
                  if f"pid={server.pid}," in line]

    assert answers.having("failure") == answers.having("unknown") == set()
    assert answers.having("warning") <= {"symbols"}
    assert answers.document["kernel"] == os.uname().release
    (target,) = answers.targets
    assert (target["pid"], target["name"]) == (server.pid, "ganesha.nfsd")
    ports = [(row[0], row[4].replace("*", "[::]")) for row in listed if row[1] in ("LISTEN", "UNCONN")]
    assert ("tcp", "[::]:2049") in ports
    assert sorted((port["transport"], port["local"]) for port in target["ports"]) == sorted(ports)
    assert target["connections"] == len(listed) - len(ports) >= 1
    code = re.findall(r"^\S+ r-xp .* (/\S+)$", Path(f"/proc/{server.pid}/maps").read_text(), re.MULTILINE)
    assert {module["path"] for module in target["modules"]} == set(code)
    assert all(module["symbols"] != "unreadable" for module in target["modules"])


def test_a_stock_ganesha_is_traced_without_a_warning(server):
    assert warnings_of_trace(server.pid) == []


def test_text_and_json_at_once(server, tmp_path):
    result = command("check", "-p", server.pid, "--json", tmp_path / "answers")
    document = json.loads((tmp_path / "answers").read_text())
    assert result.returncode == 0 and document["can_trace"]
    lines = result.stdout.splitlines()
    assert lines[-1].startswith("Tracing will work") and max(map(len, lines)) <= 80
    for check in document["checks"] + document["targets"][0]["checks"]:
        assert [check["status"], check["id"]] in [line.lower().split()[:2] for line in lines]


def test_a_missing_tracepoint_is_named(server, tmp_path):
    (tmp_path / "btf").write_bytes(BTF.read_bytes().replace(b"_trace_tcp_probe\0", b"_trace_tcp_other\0"))
    answers = Answers("-p", server.pid, wrapper=after_mounts(f"mount --bind {tmp_path}/btf {BTF}"))

    used = re.findall(r"tp_btf/(\w+)", "".join(source.read_text() for source in SOURCE.glob("bpf/*.c")))
    assert {point["name"]: point["present"] for point in answers.document["tracepoints"]} == {
        name: name != "tcp_probe" for name in used}
    assert answers.having("failure") == {"tracepoints", "probes"}
    assert answers["tracepoints"]["summary"].endswith("lacks tcp_probe")


def test_without_any_privilege_it_answers_what_it_can(server):
    answers = Answers("-p", server.pid, wrapper=as_nobody())
    assert answers.having("failure") == {"capabilities"}
    assert "CAP_BPF and CAP_PERFMON" in answers["capabilities"]["fix"]
    assert answers.having("ok") >= {"kernel", "btf", "tracepoints", "targets", "kernel_nfsd"}
    assert answers.having("unknown") >= {"probes", "sockets", "symbols", "tls", "rdma", "io_uring"}
    assert "CAP_SYS_PTRACE and CAP_DAC_READ_SEARCH" in answers["access"]["fix"]
    assert answers.targets[0]["ports"] is None


@pytest.mark.parametrize("wrapper, failure, cause", [
    (with_files("/sys/kernel/btf", {}), "btf", "no BTF"),
    (with_lockdown("confidentiality"), "lockdown", "confidentiality"),
    (["unshare", "--map-root-user"], "capabilities", "user namespace"),
    (filtering_system_calls("except", ["bpf"]), "probes", "not permitted"),
], ids=["btf", "lockdown", "user-namespace", "seccomp"])
def test_what_check_fails_trace_refuses(server, wrapper, failure, cause):
    answers = Answers("-p", server.pid, wrapper=wrapper)
    assert answers.having("failure") == {failure}
    assert cause in answers[failure]["summary"]
    assert [target["pid"] for target in answers.targets] == [server.pid]

    refusal = command("trace", "-p", server.pid, "-d", "1", wrapper=wrapper)
    assert refusal.returncode == 1
    assert refusal.stderr == f"rpcscope: {answers[failure]['summary']}\nhint: {answers[failure]['fix']}\n"


def test_every_failure_is_reported_at_once(server):
    wrapper = [*with_files("/sys/kernel/btf", {}), *with_lockdown("confidentiality"), *as_nobody()]
    never_used = Path("/proc/sys/kernel/pid_max").read_text().strip()
    answers = Answers("-p", never_used, "-p", server.pid, wrapper=wrapper)
    assert answers.having("failure") == {"btf", "lockdown", "capabilities", "targets"}
    assert never_used in answers["targets"]["summary"]
    assert [target["pid"] for target in answers.targets] == [server.pid]


@pytest.mark.parametrize("wrapper, check_id, status", [
    (with_lockdown("integrity"), "lockdown", "ok"),
    (filtering_system_calls("except", ["perf_event_open"]), "profile", "warning"),
    (with_nfsd(0), "kernel_nfsd", "ok"),
], ids=["integrity", "no-timer", "stopped-nfsd"])
def test_what_does_not_stop_tracing(server, wrapper, check_id, status):
    answers = Answers("-p", server.pid, wrapper=wrapper)
    assert answers.having("failure") == set()
    assert answers[check_id]["status"] == status


def test_no_target():
    answers = Answers(wrapper=OWN_PID_NAMESPACE)
    assert answers.having("failure") == {"targets"} and "probes" in answers.having("ok")
    assert "ganesha.nfsd" in answers["targets"]["summary"] and "kernel" not in answers["targets"]["summary"]


def test_no_target_but_the_kernels_nfsd():
    wrapper = [*OWN_PID_NAMESPACE, *with_nfsd(8)]
    answers = Answers(wrapper=wrapper)
    assert answers["kernel_nfsd"]["status"] == "warning"
    assert "kernel's nfsd" in answers["targets"]["summary"]
    assert "kernel's nfsd" in command("trace", wrapper=wrapper).stderr


def test_the_kernels_nfsd_beside_a_target(server):
    (warning,) = warnings_of_trace(server.pid, wrapper=with_nfsd(8))
    assert "kernel's nfsd" in warning


@pytest.mark.parametrize("check_id, statements, wrapper, sign", [
    ("tls", "import ssl", [], "libssl.so"),
    ("io_uring", "assert ctypes.CDLL(None).syscall(425, 4, (ctypes.c_char * 120)()) >= 0", [], "io_uring"),
    ("rdma", "device = open('/dev/infiniband/rdma_cm')",
     with_files("/dev", {"infiniband/rdma_cm": ""}), "rdma_cm"),
], ids=["tls", "io_uring", "rdma"])
def test_a_blind_spot_is_named(check_id, statements, wrapper, sign):
    with mock_server(statements, wrapper) as first, mock_server(statements, wrapper) as second:
        answers = Answers("-p", first)
        (warning,) = warnings_of_trace(first, second)

    assert answers.having("warning") - {"symbols"} == {check_id} and answers.having("failure") == set()
    assert sign in answers[check_id]["summary"] and " may " in answers[check_id]["summary"]
    assert answers[check_id]["summary"] in warning and f"({first})" in warning and f"({second})" in warning


@pytest.mark.parametrize("current, status", [(0, "ok"), (3, "warning")])
def test_kernel_tls(current, status):
    counters = f"TlsCurrTxSw  \t{current}\nTlsCurrRxSw  \t{current}\nTlsCurrTxDevice\t0\nTlsTxSw  \t9\n"
    with mock_server() as pid:
        answer = Answers("-p", pid, wrapper=with_files(f"/proc/{pid}/net", {"tls_stat": counters}))["tls"]
    assert answer["status"] == status
    assert ("kernel TLS is on 3 sockets" in answer["summary"]) == (current > 0)


def test_a_process_without_sockets_and_with_a_hostile_name():
    with mock_server("kept.close(); open('/proc/self/comm', 'wb', 0).write(b'\\x1b[2J\"\\xff')") as pid:
        answers = Answers("-p", pid)
        text = command("check", "-p", pid).stdout
    assert answers["sockets"]["status"] == "warning"
    assert answers.targets[0]["name"] == '\x1b[2J"\ufffd'
    assert "\x1b" not in text and "\\x1b[2J" in text


def test_a_debug_file_is_found_where_the_fix_says(tmp_path):
    program, debug = tmp_path / "program", tmp_path / "debug"
    debug.mkdir()
    source = '#include <unistd.h>\nint main(void) { write(1, "\\n", 1); pause(); }'
    run("gcc", "-xc", "-", "-Wl,--build-id", "-o", debug / "program", stdin=source)
    run("strip", debug / "program", "-o", program)

    with background(program, stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        before, after = Answers("-p", process.pid), Answers("-p", process.pid, "--debug-dir", debug)
    assert "in program" in before["symbols"]["summary"] and "--debug-dir" in before["symbols"]["fix"]
    modules = [answers.targets[0]["modules"][0] for answers in (before, after)]
    assert [(module["path"], module["symbols"]) for module in modules] == [
        (str(program), "exported"), (str(program), "full")]
    assert f"Build ID: {modules[0]['build_id']}\n" in run("readelf", "--notes", program)
