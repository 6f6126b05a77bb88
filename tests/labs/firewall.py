"""Packet loss, made with nftables."""

from collections.abc import Iterator
from contextlib import contextmanager

from .isolation import require_isolation
from .process import run


@contextmanager
def dropping(*matches: str, hook: str = "input") -> Iterator[None]:
    """Drops the packets that match any of these nftables expressions.

    They go as they arrive. A drop on the `output` hook fails the sender's system call, which is not loss.
    """
    require_isolation()
    rules = "".join(f"{match} drop; " for match in matches)
    run("nft", "-f", "-", stdin=f"""
        table inet loss_on_{hook} {{
            chain {hook} {{ type filter hook {hook} priority 0; {rules}}}
        }}""")
    try:
        yield
    finally:
        run("nft", f"delete table inet loss_on_{hook}")
