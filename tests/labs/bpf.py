"""Whether BPF can be loaded here, decided without rpcscope so that its bugs never skip a test."""

import ctypes
import os
import platform
import struct

SYS_BPF = {"x86_64": 321, "aarch64": 280}
BPF_PROG_LOAD = 5
BPF_PROG_TYPE_RAW_TRACEPOINT = 17
RETURN_ZERO = struct.pack("<BBhi", 0xB7, 0, 0, 0) + struct.pack("<BBhi", 0x95, 0, 0, 0)


def obstacle() -> str | None:
    """Why tracing programs cannot be loaded, or None if they can."""
    if platform.machine() not in SYS_BPF:
        return f"{platform.machine()} is not supported"
    if not os.path.exists("/sys/kernel/btf/vmlinux"):
        return "the kernel has no BTF"
    code = ctypes.create_string_buffer(RETURN_ZERO)
    licence = ctypes.create_string_buffer(b"GPL")
    attributes = struct.pack("=IIQQ", BPF_PROG_TYPE_RAW_TRACEPOINT, len(RETURN_ZERO) // 8,
                             ctypes.addressof(code), ctypes.addressof(licence))
    libc = ctypes.CDLL(None, use_errno=True)
    program = libc.syscall(SYS_BPF[platform.machine()], BPF_PROG_LOAD, attributes, len(attributes))
    if program < 0:
        return f"the kernel refuses BPF programs ({os.strerror(ctypes.get_errno())})"
    os.close(program)
    return None
