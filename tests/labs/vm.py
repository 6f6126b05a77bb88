"""Runs a command under another kernel, in QEMU. Software emulation needs nothing of the machine."""

import lzma
import os
import platform
import shlex
import shutil
import subprocess
import tempfile
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from .process import PATIENCE, Argument, LabError, background, run

KERNELS = Path(os.environ.get("RPCSCOPE_KERNELS", "/var/cache/rpcscope/kernels"))
# The only folder in which a guest's writes outlive it.
GUEST_RESULTS = Path("/dev/results")

_BOOT_MODULES = ("virtio_pci", "9pnet_virtio", "9p")
_TIMEOUT = 900
# A lock-up ends the guest with a backtrace. The kernel's check of its timer can fail on a busy host.
# Guarding against speculation only slows an emulated processor. Preemption is the harder case for probes.
_KERNEL_OPTIONS = ("quiet panic=-1 softlockup_panic=1 unknown_nmi_panic panic_print=0x40 "
                   "no_timer_check mitigations=off preempt=full")
_GUEST_MARK = "rpcscope.guest=1"
_INIT = """#!/bin/busybox sh
for module in /modules/*; do busybox insmod "$module"; done
options=trans=virtio,version=9p2000.L,msize=512000
busybox mount -t 9p -o $options,ro,cache=loose host /host
busybox mount -t proc proc /host/proc
busybox mount -t sysfs sys /host/sys
busybox mount -t devtmpfs dev /host/dev
busybox mkdir /host/dev/shm /host{results}
busybox mount -t tmpfs shm /host/dev/shm
busybox mount -t 9p -o $options results /host{results}
export PATH=/usr/sbin:/usr/bin:/sbin:/bin TMPDIR=/dev/shm
exec busybox switch_root /host /bin/sh -c \\
    'uname -sr; sh {results}/command; echo $? >{results}/status; busybox poweroff -f'
"""


class Machine(NamedTuple):
    """What differs between guests of two architectures."""
    root: Path = Path("/")
    emulator: Sequence[str] = ("qemu-system-x86_64",)
    console: str = "ttyS0"


def obstacle(version: str) -> str | None:
    """Why that version of Linux cannot be booted, or None if it can."""
    if platform.machine() != "x86_64":
        return "the guest runs this machine's programs, and its kernel is for x86-64"
    if not (KERNELS / version).is_dir():
        return f"Linux {version} is not in {KERNELS}: run scripts/fetch-kernels"
    return None


def release_of(version: str | Path) -> str:
    """As `uname -r` prints it."""
    (modules,) = (KERNELS / version / "lib" / "modules").iterdir()
    return modules.name


def is_guest() -> bool:
    """Whether this runs under run_in_guest(), and so may change what belongs to the whole machine."""
    return _GUEST_MARK in Path("/proc/cmdline").read_text().split()


def _module_files(kernel: Path, modules: Iterable[str]) -> list[str]:
    """The modules and all that they need, in the order of loading."""
    plan = run("modprobe", "--dirname", kernel, "--set-version", release_of(kernel),
               "--config", os.devnull, "--show-depends", "--all", *modules)
    return list(dict.fromkeys(line.split()[1] for line in plan.splitlines() if line.startswith("insmod")))


def _write_initrd(machine: Machine, kernel: Path, modules: Iterable[str], folder: Path) -> Path:
    root, archive = folder / "root", folder / "initrd"
    for name in ("bin", "modules", "host"):
        (root / name).mkdir(parents=True)
    shutil.copy(machine.root / "bin/busybox", root / "bin")
    for position, module in enumerate(map(Path, _module_files(kernel, modules))):
        code = lzma.decompress(module.read_bytes()) if module.suffix == ".xz" else module.read_bytes()
        (root / "modules" / f"{position:03}-{module.name.removesuffix('.xz')}").write_bytes(code)
    (root / "init").write_text(_INIT.format(results=GUEST_RESULTS))
    (root / "init").chmod(0o755)
    names = "\n".join(str(path.relative_to(root)) for path in sorted(root.rglob("*")))
    run("cpio", "--quiet", "--create", "--format=newc", "--directory", root, "-O", archive, stdin=names)
    return archive


def _emulate(machine: Machine, *options: Argument) -> None:
    """A guest that hangs is interrupted, so that its console ends with a backtrace."""
    with background(*machine.emulator, "-monitor", "stdio", *options, text=True, stdin=subprocess.PIPE,
                    stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) as qemu:
        try:
            qemu.wait(_TIMEOUT)
        except subprocess.TimeoutExpired:
            print("nmi", file=qemu.stdin, flush=True)
            with suppress(subprocess.TimeoutExpired):
                qemu.wait(PATIENCE)
        if qemu.returncode and qemu.stderr:
            raise LabError(f"QEMU exited with {qemu.returncode}:\n{qemu.stderr.read()}")


def run_in_guest(version: str | Path, command: Sequence[Argument], results: Path,
                 modules: Iterable[str] = (), machine: Machine = Machine()) -> str:
    """Runs a command that must succeed, as root on that version of Linux, and returns the console's text.

    A kernel outside KERNELS is given by its folder's whole path. The guest has no network device. It sees
    the machine's root read-only, and `results` as GUEST_RESULTS.
    """
    kernel = KERNELS / version
    (image,) = (kernel / "boot").glob("vmlinuz-*")
    (results / "command").write_text(shlex.join(map(str, command)))
    share = "local,security_model=none,multidevs=remap"
    with tempfile.TemporaryDirectory(prefix="vm-") as folder:
        initrd = _write_initrd(machine, kernel, [*_BOOT_MODULES, *modules], Path(folder))
        # Attaching a probe patches the running kernel's code. With a host thread for each emulated
        # processor, a guest has locked up while the tracer ran, so both share one.
        _emulate(machine, "-accel", "tcg,thread=single", "-m", 2048, "-smp", 2, "-nodefaults", "-no-reboot",
                 "-display", "none", "-serial", f"file:{results}/console", "-kernel", image,
                 "-initrd", initrd, "-append", f"console={machine.console} {_KERNEL_OPTIONS} {_GUEST_MARK}",
                 "-virtfs", f"{share},path={machine.root},mount_tag=host,readonly=on",
                 "-virtfs", f"{share},path={results},mount_tag=results")
    status, console = results / "status", (results / "console").read_text(errors="replace")
    if not status.exists() or status.read_text().strip() != "0":
        raise LabError(f"the command did not succeed on Linux {version}:\n{console}")
    return console
