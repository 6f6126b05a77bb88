"""Network and mount namespaces in which a lab cannot meet the machine's own servers."""

import ctypes
import os

from .process import LabError, run

CLONE_NEWNS = 0x00020000
CLONE_NEWNET = 0x40000000

_isolated = False


def isolate() -> None:
    """Leaves this process with only a loopback interface and an empty /run. Call it before threads start."""
    global _isolated
    if _isolated:
        return
    if ctypes.CDLL(None, use_errno=True).unshare(CLONE_NEWNET | CLONE_NEWNS) != 0:
        raise LabError(f"cannot create namespaces ({os.strerror(ctypes.get_errno())}); the labs need root")
    run("mount", "--no-mtab", "--make-rprivate", "/")
    # The sockets of the machine's rpcbind and D-Bus are files, which a network namespace does not hide.
    run("mount", "--no-mtab", "-t", "tmpfs", "-o", "mode=755", "lab", "/run")
    os.environ.pop("DBUS_SYSTEM_BUS_ADDRESS", None)
    run("ip", "link", "set", "lo", "up")
    _isolated = True


def require_isolation() -> None:
    """Guards everything that listens, sends, captures or changes the firewall."""
    if not _isolated:
        raise LabError("a lab must run in its own namespaces: call labs.isolation.isolate() first")
