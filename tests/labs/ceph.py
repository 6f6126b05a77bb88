"""A throw-away Ceph cluster with one file system, from the distribution's unmodified binaries."""

import subprocess
import tempfile
import uuid
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from pathlib import Path

from . import scheduling
from .ganesha import Ganesha
from .isolation import require_isolation
from .process import PATIENCE, Argument, LabError, background, run, wait_until

EXPORT = "/ceph"
# An address for each daemon, since their ports are chosen as they start.
ADDRESSES = {"mon": "198.51.100.1", "osd": "198.51.100.2", "mds": "198.51.100.3"}

_IDS = {"mon": "lab", "osd": "0", "mds": "lab"}
_CONFIG = """
[global]
fsid = {fsid}
mon_host = v2:{mon}:3300
auth_client_required = none
auth_cluster_required = none
auth_service_required = none
run_dir = {directory}
crash_dir = {directory}
keyring = {directory}/keyring
log_file = {directory}/$type.log
mon_cluster_log_to_file = false
osd_pool_default_size = 1
osd_pool_default_pg_autoscale_mode = off

[mon]
public_addr = {mon}
mon_data = {directory}/mon
# Each step of the set-up would otherwise wait a second for its commit.
paxos_propose_interval = 0.01
# The data is in /run, which may be nearly full.
mon_data_avail_crit = 0
# A daemon that a test has stopped must not be replaced.
mds_beacon_grace = 3600

[osd]
public_addr = {osd}
osd_data = {directory}/osd
osd_objectstore = memstore

[mds]
public_addr = {mds}
mds_data = {directory}/mds
"""
_GANESHA_CONFIG = """
CEPH {{ Ceph_Conf = "{config}"; }}
EXPORT {{ Export_Id = 3; Path = "/"; Pseudo = "{export}"; FSAL {{ Name = CEPH; }} }}
"""


@contextmanager
def _address(address: str) -> Iterator[None]:
    run("ip", "address", "add", f"{address}/32", "dev", "lo")
    try:
        yield
    finally:
        run("ip", "address", "delete", f"{address}/32", "dev", "lo")


class Cluster:
    """A monitor, an OSD and an MDS, with their data in memory, inside a `with` block.

    `pids` has each daemon's pid, under the keys of ADDRESSES. One cluster can run at a time.
    """

    def __enter__(self) -> "Cluster":
        require_isolation()
        self._daemons: dict[str, "subprocess.Popen[bytes]"] = {}
        with ExitStack() as self._cleanup:
            self._directory = Path(self._cleanup.enter_context(
                tempfile.TemporaryDirectory(prefix="ceph-", dir="/run")))
            for daemon, address in ADDRESSES.items():
                self._cleanup.enter_context(_address(address))
                (self._directory / daemon).mkdir()
            self._config = self._directory / "ceph.conf"
            self._config.write_text(_CONFIG.format(fsid=uuid.uuid4(), directory=self._directory, **ADDRESSES))
            self._start_daemons()
            self.pids = {name: daemon.pid for name, daemon in self._daemons.items()}
            self._cleanup = self._cleanup.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._cleanup.close()

    def ganesha(self) -> Ganesha:
        """A Ganesha, not yet started, that also exports the file system as EXPORT."""
        # Only the machine's own has the Ceph back end.
        return Ganesha(extra_config=_GANESHA_CONFIG.format(config=self._config, export=EXPORT), suite=None)

    def stopped(self, daemon: str) -> AbstractContextManager[None]:
        """Keeps a daemon from running. Its connections stay open."""
        return scheduling.stopped(self.pids[daemon])

    def _start_daemons(self) -> None:
        run(*self._command("mon"), "--mkfs")
        self._start("mon")
        osd = str(uuid.uuid4())
        run(*self._command("osd"), "--mkfs", "--osd-uuid", osd, "--no-mon-config")
        self._admin(f"osd new {osd}", "osd pool create names 1", "osd pool create contents 1",
                    "fs new lab names contents")
        self._start("osd")
        self._start("mds")
        wait_until(self._serving, "the MDS to become active", timeout=2 * PATIENCE)

    def _command(self, daemon: str) -> list[Argument]:
        return [f"ceph-{daemon}", "--conf", self._config, "--id", _IDS[daemon]]

    def _start(self, daemon: str) -> None:
        with open(self._directory / "output.log", "a") as output:
            self._daemons[daemon] = self._cleanup.enter_context(background(
                *self._command(daemon), "--foreground", stdout=output, stderr=output))

    def _admin(self, *commands: str) -> None:
        """In one run, since the tool is slow to start."""
        run("ceph", "--conf", self._config, stdin="".join(f"{command}\n" for command in commands))

    def _logs(self, pattern: str) -> str:
        return "".join(log.read_text(errors="replace") for log in self._directory.glob(f"{pattern}.log"))

    def _serving(self) -> bool:
        for name, daemon in self._daemons.items():
            if daemon.poll() is not None:
                logs = self._logs("output") + self._logs(name)[-4000:]
                raise LabError(f"ceph-{name} exited with {daemon.returncode}:\n{logs}")
        return "active_start" in self._logs("mds")
