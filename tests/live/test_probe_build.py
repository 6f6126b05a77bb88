"""The faster build of the probes is given up in silence if a kernel refuses it, so its use is checked."""

import os
import subprocess
from pathlib import Path

from labs.paths import RPCSCOPE
from labs.process import PATIENCE


def test_kernel_memory_is_read_directly_where_the_kernel_offers_it():
    offered = b"\0bpf_rdonly_cast\0" in Path("/sys/kernel/btf/vmlinux").read_bytes()
    answers = subprocess.run([RPCSCOPE, "check", "-p", str(os.getpid())], capture_output=True, text=True,
                             timeout=PATIENCE).stdout
    assert ("direct reads" if offered else "reads through helpers") in " ".join(answers.split())
