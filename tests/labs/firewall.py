"""Packet loss, made with nftables."""

from collections.abc import Iterator
from contextlib import contextmanager

from .isolation import require_isolation
from .process import run


@contextmanager
def dropping(*matches: str) -> Iterator[None]:
    """Drops the packets that match any of these nftables expressions.

    They go as they arrive. A drop on the way out fails the sender's system call, which is not loss.
    """
    require_isolation()
    rules = "".join(f"{match} drop; " for match in matches)
    run("nft", "-f", "-", stdin=f"""
        table inet loss {{
            chain input {{ type filter hook input priority 0; {rules}}}
        }}""")
    try:
        yield
    finally:
        run("nft", "delete table inet loss")
