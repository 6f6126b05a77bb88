"""A second Ganesha, which re-exports the first one's MEM over NFSv4.1."""

from collections.abc import Iterator
from contextlib import contextmanager

from .ganesha import MEM, NFS_PORT, Ganesha, required_core_options
from .process import PATIENCE, LabError, background, run, wait_until

BACK_END = "192.0.2.9"
PROXY_PORT = 12049
PROXIED = "/proxied"

_CONFIG = """
NFS_CORE_PARAM {{ Protocols = 4; NFS_Port = {port}; Enable_NLM = false; Enable_RQUOTA = false; {core} }}
NFSV4 {{ Graceless = true; Only_Numeric_Owners = true; RecoveryRoot = "{directory}"; }}
NFS_KRB5 {{ Active_krb5 = false; }}
EXPORT {{
    Export_Id = 1; Path = "{mem}"; Pseudo = "{proxied}"; Protocols = 4;
    Access_Type = RW; Squash = No_Root_Squash; SecType = sys;
    FSAL {{ Name = PROXY_V4; Srv_Addr = {back_end}; NFS_Port = {back_end_port}; }}
}}
"""


@contextmanager
def _back_end_address() -> Iterator[None]:
    """Ganesha resolves Srv_Addr with AI_ADDRCONFIG, which fails on a host that has only 127.0.0.1."""
    run("ip", "address", "add", f"{BACK_END}/32", "dev", "lo")
    try:
        yield
    finally:
        run("ip", "address", "delete", f"{BACK_END}/32", "dev", "lo")


@contextmanager
def proxy_for(back_end: Ganesha) -> Iterator[int]:
    """Serves PROXIED at PROXY_PORT, and yields the proxy's pid."""
    directory = back_end.directory / "proxy"
    directory.mkdir()
    config, log = directory / "conf", directory / "log"
    config.write_text(_CONFIG.format(port=PROXY_PORT, directory=directory, mem=MEM, proxied=PROXIED,
                                     back_end=BACK_END, back_end_port=NFS_PORT, core=required_core_options()))
    log.touch()
    options = ["-F", "-f", str(config), "-L", str(log), "-p", str(directory / "pid")]
    with _back_end_address(), background("ganesha.nfsd", *options) as proxy:
        def initialised() -> bool:
            text = log.read_text(errors="replace")
            if proxy.poll() is not None:
                raise LabError(f"the proxy exited with {proxy.returncode}:\n{text}")
            return "NFS SERVER INITIALIZED" in text

        wait_until(initialised, "the proxy to start", timeout=2 * PATIENCE)
        yield proxy.pid
