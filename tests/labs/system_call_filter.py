"""Executes a command under a seccomp filter, as systemd's SystemCallFilter does.

    system_call_filter.py only|except NAME,NAME... COMMAND...

With `only`, any other call kills the process, so that none goes unnoticed. With `except`, these fail.
"""

import ctypes
import errno
import os
import sys

KILL_PROCESS, FAIL, ALLOW = 0x80000000, 0x00050000 | errno.EPERM, 0x7FFF0000


def main() -> None:
    mode, names, *command = sys.argv[1:]
    default, listed = {"only": (KILL_PROCESS, ALLOW), "except": (ALLOW, FAIL)}[mode]
    library = ctypes.CDLL("libseccomp.so.2")
    library.seccomp_init.restype = ctypes.c_void_p
    context = ctypes.c_void_p(library.seccomp_init(ctypes.c_uint32(default)))
    for name in names.split(","):
        # The number is negative for a call of another architecture.
        if (number := library.seccomp_syscall_resolve_name(name.encode())) >= 0:
            assert library.seccomp_rule_add(context, ctypes.c_uint32(listed), number, 0) == 0, name
    assert library.seccomp_load(context) == 0
    os.execvp(command[0], command)


if __name__ == "__main__":
    main()
