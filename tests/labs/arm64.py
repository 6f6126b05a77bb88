"""Runs live tests in an arm64 guest, for scripts/try-arm64: python3 -m labs.arm64 ROOT [TEST...]"""

import sys
import tempfile
from pathlib import Path

from . import nested, vm
from .isolation import isolate
from .paths import BUILD, SOURCE
from .process import LabError, run

# Loading the probes is slow under emulation, so these are the few that depend most on the architecture.
TESTS = [
    "nested/convoy.py",
    "test_holders.py::test_the_allocators_lock",
    "test_holders.py::test_global_lock_held_by_a_background_thread[condition-volume_lock+0x30-condition]",
    "test_hangs.py::test_deadlock_that_began_before_the_trace",
]
MODULES = ["loop", "ext4", "crc32c_generic"]
# QEMU's own way of signing pointers is much faster than the architecture's, and so is doing without SVE.
EMULATOR = ["qemu-system-aarch64", "-machine", "virt", "-cpu", "max,pauth-impdef=on,sve=off"]


def main(root: Path, tests: list[str]) -> int:
    isolate()
    for folder in (SOURCE, BUILD):
        inside = root / folder.relative_to("/")
        inside.mkdir(parents=True, exist_ok=True)
        run("mount", "--no-mtab", "--bind", folder, inside)
    with tempfile.TemporaryDirectory(prefix="arm64-") as results:
        print(f"The guest's console is {results}/console", flush=True)
        try:
            print(vm.run_in_guest(root, nested.pytest_command(*tests), Path(results), MODULES,
                                  vm.Machine(root, EMULATOR, "ttyAMA0")))
        except LabError as error:
            print(error, file=sys.stderr)
            return 1
    return 0


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]), sys.argv[2:] or TESTS))
