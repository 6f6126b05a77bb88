"""The lab's loopback interface."""

from collections.abc import Iterator
from contextlib import contextmanager

from .isolation import require_isolation
from .process import run


@contextmanager
def ethernet_sized_packets() -> Iterator[None]:
    require_isolation()
    mtu = run("ip", "-o", "link", "show", "lo").split(" mtu ")[1].split()[0]
    run("ip", "link", "set", "lo", "mtu", 1500)
    try:
        yield
    finally:
        run("ip", "link", "set", "lo", "mtu", mtu)
