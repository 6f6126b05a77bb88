"""The faster build of the probes is given up in silence if a kernel refuses it, so its use is checked."""

import os
import subprocess
from pathlib import Path

import pytest

from labs.paths import RPCSCOPE
from labs.process import PATIENCE


def test_kernel_memory_is_read_directly_where_the_kernel_offers_it():
    offered = b"\0bpf_rdonly_cast\0" in Path("/sys/kernel/btf/vmlinux").read_bytes()
    answers = subprocess.run([RPCSCOPE, "check", "-p", str(os.getpid())], capture_output=True, text=True,
                             timeout=PATIENCE).stdout
    assert ("direct reads" if offered else "reads through helpers") in " ".join(answers.split())


@pytest.mark.parametrize("choice", ["auto", "sockets", "syscalls"])
def test_check_names_the_hooks_and_either_set_can_be_forced(choice):
    offered = b"\0splice_to_socket\0" in Path("/sys/kernel/btf/vmlinux").read_bytes()
    result = subprocess.run([RPCSCOPE, "check", "-p", str(os.getpid())], capture_output=True, text=True,
                            timeout=PATIENCE, env=os.environ | {"RPCSCOPE_HOOKS": choice})
    answers = " ".join(result.stdout.split())
    if choice == "sockets" and not offered:
        assert "cannot run the hooks on sockets" in answers and result.returncode != 0
    else:
        on_sockets = offered and choice != "syscalls"
        assert ("hooks on sockets" if on_sockets else "hooks on system calls") in answers
