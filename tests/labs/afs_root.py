"""The file system of a private cell: the machine's programs, with the cell's own configuration and state."""

import shlex
import subprocess
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from .isolation import require_isolation
from .process import LabError, background

# A partition must be called /vicepa, so only a root of its own leaves nothing on the machine.
# The mounts exist in this one namespace, where no clean-up of a temporary folder can follow them.
_BUILD_ROOT = """
set -eu
hostname "$1"
root=/run/afs-root
mkdir -p $root
mount -t tmpfs -o mode=755 cell $root
cd $root
for entry in /bin /dev /etc /lib* /proc /sbin /sys /usr; do
    if [ -L $entry ]; then cp -P $entry .; else mkdir .$entry; mount --rbind $entry .$entry; fi
done
# This hides the packaged CellServDB, which lists real cells.
mount -t tmpfs -o mode=755 cell etc/openafs
mkdir -p etc/openafs/server var/lib/openafs var/log/openafs run tmp vicepa old
mkdir -m 700 var/lib/openafs/db var/lib/openafs/local
touch vicepa/AlwaysAttach
pivot_root . old
umount --no-mtab --lazy /old

write() {
    if [ -e "$1" ]; then
        copy=$(mktemp)
        printf %s "$2" >"$copy"
        mount --no-mtab --bind "$copy" "$1"
    else
        printf %s "$2" >"$1"
    fi
}
"""


class Root:
    """Mount and UTS namespaces, held open by a process."""

    def __init__(self, pid: int) -> None:
        self.enter = ["nsenter", f"--target={pid}", "--mount", "--uts"]
        self._top = Path(f"/proc/{pid}/root")

    def path(self, inside: str) -> Path:
        """How this process can reach one of the root's files."""
        return self._top / inside.lstrip("/")


@contextmanager
def private_root(hostname: str, files: Mapping[str, str]) -> Iterator[Root]:
    """A root in which these files have these contents. Each is in /etc/openafs or hides an existing file."""
    require_isolation()
    writes = [shlex.join(["write", path, text]) for path, text in files.items()]
    script = "\n".join([_BUILD_ROOT, *writes, "echo ready", "read -r _"])
    with background("unshare", "--mount", "--uts", "sh", "-c", script, "sh", hostname, text=True,
                    stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.STDOUT) as holder:
        assert holder.stdout
        if (answer := holder.stdout.readline()) != "ready\n":
            raise LabError(f"cannot build the cell's file system: {answer}")
        yield Root(holder.pid)
