"""A throw-away OpenAFS cell, from the distribution's unmodified binaries."""

import shutil
import subprocess
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager
from pathlib import Path
from typing import Any

from .afs_faults import Faults
from .afs_root import private_root
from .isolation import require_isolation
from .loopback import ethernet_sized_packets
from .process import Argument, LabError, background, run, wait_until

CELL = "lab.test"
SERVER = "192.0.2.1"
CLIENT = "192.0.2.7"
OTHER_CLIENT = "192.0.2.8"
FILESERVER_PORT = 7000
PTSERVER_PORT = 7002
VLSERVER_PORT = 7003
VOLSERVER_PORT = 7005
PORTS = {FILESERVER_PORT, PTSERVER_PORT, VLSERVER_PORT, VOLSERVER_PORT}
# A DES key, so each byte has odd parity. It protects nothing.
KEY = "0123456789abcdef"
# The first id that a new vlserver gives out.
VOLUME = 536870912
ROOT_DIRECTORY = f"{VOLUME}.1.1"

_HOST = "afs1"
_PROGRAMS = "/usr/lib/openafs"
_LOGS = "/var/log/openafs"
# Debian's afsio is built with MIT's krb5_creds and linked to Heimdal, which then frees whatever lies behind
# it on the stack. With a configuration that cannot be opened, it gives up on Kerberos before that.
_NO_KERBEROS = "KRB5_CONFIG=/dev/null/krb5.conf"
_CELL_FILES = {"ThisCell": f"{CELL}\n", "CellServDB": f">{CELL} #lab\n{SERVER} #{_HOST}.{CELL}\n"}
_FILES = {
    "/etc/hosts": f"127.0.0.1 localhost\n{SERVER} {_HOST}.{CELL} {_HOST}\n",
    "/etc/nsswitch.conf": "passwd: files\ngroup: files\nhosts: files\nservices: files\n",
    **{f"/etc/openafs/{name}": text for name, text in _CELL_FILES.items()},
    **{f"/etc/openafs/server/{name}": text for name, text in _CELL_FILES.items()},
}


@contextmanager
def _network() -> Iterator[None]:
    """Rx ignores loopback devices when it lists its addresses. The packets still cross only `lo`."""
    run("ip", "link", "add", "afs0", "type", "veth", "peer", "name", "afs1")
    try:
        for address in (SERVER, CLIENT, OTHER_CLIENT):
            run("ip", "address", "add", f"{address}/24", "dev", "afs0")
        run("ip", "link", "set", "afs0", "addrgenmode", "none", "up")
        # As on Ethernet, jumbograms then travel in fragments.
        with ethernet_sized_packets():
            yield
    finally:
        run("ip", "link", "delete", "afs0")


def udp_socket(port: int) -> list[str]:
    """The columns of /proc/net/udp for the socket bound to this port; none if there is no such socket."""
    rows = map(str.split, Path("/proc/net/udp").read_text().splitlines())
    return next((row for row in rows if row[1].endswith(f":{port:04X}")), [])


class Cell:
    """A ptserver, vlserver, fileserver and volserver at SERVER, inside a `with` block.

    Anybody in SERVER's subnet may write to the volume root.cell. `pids` has each of the four daemons' pid,
    and `pid` the fileserver's. One cell can run at a time.
    With `faults`, the fileserver has that library preloaded.
    """

    def __init__(self, *, demand_attach: bool = True, fileserver_options: Sequence[Argument] = (),
                 faults: Faults | None = None) -> None:
        self._faults = faults
        self._prefix = "da" if demand_attach else ""
        self._fileserver_options = fileserver_options
        self._daemons: dict[str, "subprocess.Popen[bytes]"] = {}

    def __enter__(self) -> "Cell":
        require_isolation()
        with ExitStack() as self._cleanup:
            self._cleanup.enter_context(_network())
            self.root = self._cleanup.enter_context(private_root(_HOST, _FILES))
            self._inside = [*self.root.enter, "env", _NO_KERBEROS]
            self.run("asetkey", "add", 1, KEY)
            self.pids = self._start_databases() | self._start_file_service()
            self.pid = self.pids["fileserver"]
            self.create_volume("root.cell")
            self._cleanup = self._cleanup.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._cleanup.close()

    def run(self, *command: Argument, stdin: str = "") -> str:
        """Runs one of OpenAFS's tools, which knows of no cell but this one."""
        return run(*self._inside, *command, stdin=stdin)

    def admin(self, *command: Argument) -> str:
        """Runs vos or pts with the cell's key."""
        return self.run(*command, "-localauth")

    def create_volume(self, name: str) -> int:
        """Returns its id."""
        return int(self.admin("vos", "create", SERVER, "a", name, "-maxquota", 0).split()[1])

    def restart_volserver(self, name: str) -> None:
        """The new process has this name."""
        daemon = f"{self._prefix}volserver"
        self._daemons[daemon].kill()
        self._daemons[daemon].wait()
        self.root.path(f"/tmp/{name}").unlink(missing_ok=True)
        self.root.path(f"/tmp/{name}").symlink_to(f"{_PROGRAMS}/{daemon}")
        self.pids["volserver"] = self._start_volserver(program=f"/tmp/{name}")

    def admin_in_background(self, *command: Argument) -> AbstractContextManager["subprocess.Popen[bytes]"]:
        """The same until the block ends, with its output in a pipe."""
        return background(*self._inside, *command, "-localauth", stdout=subprocess.PIPE)

    def _start_databases(self) -> dict[str, int]:
        pids = {"ptserver": self._start("ptserver"), "vlserver": self._start("vlserver")}
        # Rx takes seconds to resend a packet that came before the port was open.
        self._await(lambda: udp_socket(PTSERVER_PORT) and udp_socket(VLSERVER_PORT), "the databases' ports")
        self._await(lambda: self._succeeds("pts", "listmax"), "the ptserver")
        self._await(lambda: self._succeeds("vos", "listvldb"), "the vlserver")
        # A new volume admits only administrators, and the fileserver remembers a host's groups.
        subnet = SERVER.rpartition(".")[0] + ".0"
        self.admin("pts", "createuser", subnet)
        self.admin("pts", "adduser", subnet, "system:administrators")
        return pids

    def _start_file_service(self) -> dict[str, int]:
        if self._prefix:
            self._start("salvageserver")
            self._await(self.root.path("/var/lib/openafs/local/salvsync.sock").exists, "the salvageserver")
        fileserver = self._start_fileserver()
        self._await(lambda: "File Server started" in self._logs("FileLog"), "the fileserver")
        return {"fileserver": fileserver, "volserver": self._start_volserver()}

    def _start_volserver(self, program: str = "") -> int:
        volserver = self._start(f"{self._prefix}volserver", program=program)
        self._await(lambda: udp_socket(VOLSERVER_PORT), "the volserver's port")
        self._await(lambda: self._succeeds("vos", "listpart", SERVER), "the volserver")
        return volserver

    def _start_fileserver(self) -> int:
        daemon = f"{self._prefix}fileserver"
        if not self._faults:
            return self._start(daemon, *self._fileserver_options)
        library = f"/tmp/{self._faults.library.name}"
        shutil.copy(self._faults.library, self.root.path(library))
        return self._start(daemon, *self._fileserver_options, pass_fds=self._faults.descriptors,
                           environment=[f"LD_PRELOAD={library}", *self._faults.environment])

    def _start(self, daemon: str, *options: Argument, environment: Sequence[str] = (), program: str = "",
               **popen_options: Any) -> int:
        with open(self.root.path(f"{_LOGS}/output"), "a") as output:
            self._daemons[daemon] = self._cleanup.enter_context(background(
                *self._inside, *environment, program or f"{_PROGRAMS}/{daemon}", *options,
                stdout=output, stderr=output, **popen_options))
        return self._daemons[daemon].pid

    def _succeeds(self, *command: Argument) -> bool:
        try:
            self.admin(*command)
        except LabError:
            return False
        return True

    def _logs(self, pattern: str = "*") -> str:
        return "".join(log.read_text(errors="replace") for log in self.root.path(_LOGS).glob(pattern)
                       if log.is_file())

    def _await(self, condition: Callable[[], object], what: str) -> None:
        def ready() -> object:
            for name, daemon in self._daemons.items():
                if daemon.poll() is not None:
                    raise LabError(f"{name} exited with {daemon.returncode}:\n{self._logs()}")
            return condition()

        wait_until(ready, what)
