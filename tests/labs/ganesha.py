"""A throw-away NFS-Ganesha, from the distribution's unmodified binary."""

import re
import socket
import tempfile
from contextlib import AbstractContextManager, ExitStack
from pathlib import Path

from . import disk, nfs, scheduling
from .isolation import require_isolation
from .process import PATIENCE, LabError, background, run, wait_until
from .rpc import Connection

NFS_PORT = 2049
MOUNT_PORT = 20048
RPCBIND_PORT = 111
MEM = "/mem"
VFS = "/vfs"

_CONFIG = """
NFS_CORE_PARAM {{
    Protocols = 3, 4; NFS_Port = {nfs_port}; MNT_Port = {mount_port}; Mount_Path_Pseudo = true;
    Enable_NLM = false; Enable_RQUOTA = false; {core_options}
}}
NFSV4 {{
    Graceless = true; Minor_Versions = 0, 1, 2; Only_Numeric_Owners = true; RecoveryRoot = "{directory}";
    Delegations = {delegations};
}}
NFS_KRB5 {{ Active_krb5 = false; }}
EXPORT_DEFAULTS {{
    Access_Type = RW; Squash = No_Root_Squash; SecType = sys; Protocols = 3, 4; Transports = TCP, UDP;
}}
MEM {{ Inode_Size = 2097152; Async_Threads = {async_threads}; }}
EXPORT {{ Export_Id = 1; Path = "{mem}"; Pseudo = "{mem}"; FSAL {{ Name = MEM; {mem_options} }} }}
"""
_VFS_EXPORT = 'EXPORT {{ Export_Id = 2; Path = "{path}"; Pseudo = "{vfs}"; FSAL {{ Name = VFS; }} }}\n'
_LOG_EVERY_CALL = "LOG { COMPONENTS { NFS3 = DEBUG; } }\n"


def is_listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def release() -> tuple[int, ...]:
    """(6, 5) for V6.5."""
    version = run("ganesha.nfsd", "-v")
    if not (found := re.search(r"Release = V?(\d+(\.\d+)*)", version)):
        raise LabError(f"Ganesha gave no version: {version}")
    return tuple(map(int, found[1].split(".")))


def required_core_options() -> str:
    """From V6 on, Ganesha exits without CAP_SYS_RESOURCE, which root may lack in a container."""
    return "allow_set_io_flusher_fail = true; " if release() >= (6,) else ""


class Ganesha:
    """Serves NFSv3 (TCP, UDP) and v4.0 to v4.2 on loopback, over IPv4 and IPv6, inside a `with` block.

    MEM is always exported. With `disk`, so is VFS: an ext4 image at `disk_path`, which can be `frozen()`.
    With `log_disk`, every NFSv3 call is logged, to another image at `log_disk_path`.
    With `in_memory`, the images are kept off the machine's own disk, which may really be slow.
    With `async_delay_us`, other threads complete MEM's reads and writes after that delay (1,000 at most).
    With `delegations`, the server tests a v4.0 client's callback path.
    With `second`, it runs beside another Ganesha: on the next ports, and with that one's rpcbind.
    """

    def __init__(self, *, disk: bool = False, async_delay_us: int = 0, delegations: bool = False,
                 core_options: str = "", extra_config: str = "", second: bool = False,
                 log_disk: bool = False, in_memory: bool = False) -> None:
        self._second = second
        self.nfs_port, self.mount_port = NFS_PORT + second, MOUNT_PORT + second
        self._disk = disk
        self._log_disk = log_disk
        self._parent = "/run" if in_memory else None
        self._async_delay_us = async_delay_us
        self._delegations = delegations
        self._core_options = core_options
        self._extra_config = extra_config

    def __enter__(self) -> "Ganesha":
        require_isolation()
        with ExitStack() as self._cleanup:
            self.directory = Path(self._cleanup.enter_context(
                tempfile.TemporaryDirectory(prefix="ganesha-", dir=self._parent)))
            self.disk_path, self.log_disk_path = self.directory / "disk", self.directory / "spare"
            if self._disk:
                self._cleanup.enter_context(disk.mounted(self.disk_path))
            if self._log_disk:
                self._cleanup.enter_context(disk.mounted(self.log_disk_path))
            if not self._second:
                self._start_rpcbind()
            self._start_server()
            self._cleanup = self._cleanup.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._cleanup.close()

    def connect(self, transport: str = "tcp", host: str = "127.0.0.1", *, port: int | None = None,
                source: str | None = None, receive_buffer: int | None = None) -> Connection:
        """A connection that is closed with the lab at the latest."""
        connection = Connection(port or self.nfs_port, host, transport, source=source,
                                receive_buffer=receive_buffer)
        return self._cleanup.enter_context(connection)

    def mount(self, export: str = MEM) -> bytes:
        """The NFSv3 handle of an export's root."""
        with Connection(self.mount_port) as connection:
            return nfs.succeeded(connection.call(nfs.mount(export))).opaque()

    def restart(self) -> None:
        """Kills the server, as a crash would, and starts another."""
        self.process.kill()
        self.process.wait()
        self._start_server()

    def frozen(self) -> AbstractContextManager[None]:
        """Blocks every change to the VFS export."""
        return disk.frozen(self.disk_path)

    def stopped(self) -> AbstractContextManager[None]:
        """Keeps the server from running, so that calls pile up in its sockets."""
        return scheduling.stopped(self.pid)

    def _start_rpcbind(self) -> None:
        Path("/run/rpcbind").mkdir(exist_ok=True)
        self.rpcbind = self._cleanup.enter_context(background("rpcbind", "-f"))
        wait_until(lambda: is_listening(RPCBIND_PORT), "rpcbind to listen")

    def _config(self) -> str:
        mem_options = f"Async_Type = fixed; Async_Delay = {self._async_delay_us};"
        config = _CONFIG.format(nfs_port=self.nfs_port, mount_port=self.mount_port, directory=self.directory,
                                mem=MEM, delegations=self._delegations,
                                async_threads=4 if self._async_delay_us else 0,
                                core_options=required_core_options() + self._core_options,
                                mem_options=mem_options if self._async_delay_us else "")
        if self._disk:
            config += _VFS_EXPORT.format(path=self.disk_path, vfs=VFS)
        if self._log_disk:
            config += _LOG_EVERY_CALL
        return config + self._extra_config

    def _start_server(self) -> None:
        config = self.directory / "ganesha.conf"
        self.log = (self.log_disk_path if self._log_disk else self.directory) / "ganesha.log"
        config.write_text(self._config())
        self.log.write_text("")
        self.process = self._cleanup.enter_context(background(
            "ganesha.nfsd", "-F", "-f", config, "-L", self.log, "-p", self.directory / "ganesha.pid"))
        self.pid = self.process.pid
        wait_until(self._initialised, "Ganesha to start", timeout=2 * PATIENCE)

    def _initialised(self) -> bool:
        log = self.log.read_text(errors="replace")
        if self.process.poll() is not None:
            raise LabError(f"Ganesha exited with {self.process.returncode}:\n{log}")
        return "NFS SERVER INITIALIZED" in log
