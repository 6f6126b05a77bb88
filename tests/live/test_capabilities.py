"""What each capability buys an ordinary user, with a Ganesha that belongs to root."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from labs import observe, scenarios
from labs.paths import RPCSCOPE
from labs.privileges import as_nobody
from labs.process import background, wait_until
from labs.self_check import Answers, assert_convoy_is_explained, tracing

# Before Linux 5.11, maps count as locked memory.
LOADING = ["bpf", "perfmon", *(["sys_resource"] if os.uname().release.startswith("5.10.") else [])]
LOOKING = ["sys_ptrace", "dac_read_search"]


def test_five_capabilities_do_what_root_does(ganesha_on_disk):
    user = as_nobody(*LOADING, *LOOKING, "sys_nice")
    with tracing([*user, RPCSCOPE], ganesha_on_disk.pid) as trace:
        convoy = scenarios.convoy(ganesha_on_disk)

    assert trace.warnings == []
    assert_convoy_is_explained(trace.report)
    assert trace.report["locks"][0]["calls_delayed"] == len(convoy.lookups)
    assert trace.report["quality"]["calls_without_arrival"] == 0
    assert any(socket["local"].endswith(":2049") for socket in trace.report["sockets"])
    assert Answers("-p", ganesha_on_disk.pid, wrapper=user).having("warning") <= {"symbols", "profile"}


@pytest.mark.parametrize("missing", ["bpf", "perfmon"])
def test_loading_takes_both(missing):
    answers = Answers("-p", os.getpid(), wrapper=as_nobody(*set(LOADING) - {missing}))
    assert answers.having("failure") == {"capabilities"}
    assert answers["capabilities"]["fix"].endswith(f"give it CAP_{missing.upper()}")


def test_two_capabilities_time_calls_and_say_what_is_missing(ganesha_on_disk):
    with tracing([*as_nobody(*LOADING), RPCSCOPE], ganesha_on_disk.pid) as trace:
        convoy = scenarios.convoy(ganesha_on_disk)

    access, priority = trace.warnings
    assert access.endswith("CAP_SYS_PTRACE and CAP_DAC_READ_SEARCH") and "CAP_SYS_NICE" in priority
    (lookups,) = [row for row in trace.report["procedures"] if row["procedure"] == "LOOKUP"]
    assert lookups["calls"] == len(convoy.lookups) and lookups["latency_ns"]["min"] >= convoy.blocked_ns
    assert trace.report["sockets"] == []


@pytest.fixture
def hung_process():
    """Its only thread has locked a mutex twice."""
    script = ("import ctypes, socket; kept = socket.create_server(('127.0.0.1', 0))\n"
              "libc, mutex = ctypes.CDLL(None), ctypes.create_string_buffer(64)\n"
              "libc.pthread_mutex_lock(mutex); print(flush=True); libc.pthread_mutex_lock(mutex)")
    with background(sys.executable, "-I", "-S", "-c", script, stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        wait_until(lambda: set(observe.thread_states(process.pid).values()) == {"S"}, "it to hang")
        yield process.pid


@pytest.mark.parametrize("missing", [None, *LOOKING])
def test_sockets_and_earlier_waits_take_both(hung_process, missing):
    user = ["nice", "-n", "-35", *as_nobody(*{*LOADING, *LOOKING} - {missing})]
    with tracing([*user, RPCSCOPE], hung_process) as trace:
        pass

    asked_for = [warning.split()[-1] for warning in trace.warnings]
    assert asked_for == ([f"CAP_{missing.upper()}"] if missing else [])
    assert len(trace.report["sockets"]) == len(trace.report["blocked_threads"]) == (0 if missing else 1)


@pytest.mark.parametrize("extra, symbols", [([], "unreadable"), (["checkpoint_restore"], "exported")])
def test_a_program_that_was_replaced_on_disk(tmp_path, extra, symbols):
    program = Path(shutil.copy("/bin/sleep", tmp_path))
    with background(program, "600") as process:
        wait_until(lambda: Path(f"/proc/{process.pid}/exe").resolve() == program, "it to start")
        wait_until(lambda: set(observe.thread_states(process.pid).values()) == {"S"}, "it to sleep")
        program.unlink()
        answers = Answers("-p", process.pid, wrapper=as_nobody(*LOADING, *LOOKING, *extra))

    assert answers.targets[0]["modules"][0]["symbols"] == symbols
    assert ("CAP_CHECKPOINT_RESTORE" in (answers["access"]["fix"] or "")) == (not extra)
