"""Packet loss, made with nftables."""

from collections.abc import Iterator
from contextlib import contextmanager

from .isolation import require_isolation
from .process import run


@contextmanager
def dropping(match: str) -> Iterator[None]:
    """Drops the packets that match an nftables expression.

    They go as they arrive. A drop on the way out fails the sender's system call, which is not loss.
    """
    require_isolation()
    run("nft", "-f", "-", stdin=f"""
        table inet loss {{
            chain input {{ type filter hook input priority 0; {match} drop; }}
        }}""")
    try:
        yield
    finally:
        run("nft", "delete table inet loss")
