"""Processes that take a server's name, and programs whose ELF files ask too much of their reader."""

import lzma
import os
import shutil
import struct
import subprocess
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from .isolation import require_isolation
from .paths import BUILD
from .process import Argument, LabError, background, run

FUNCTION = "decoy_waits"
GIB = 1 << 30
# For a tracer that meets these, so that one with no guards harms nothing else.
CAPPED = ["prlimit", f"--data={GIB}", "--cpu=30", "--core=0"]

_SECTION_FIELDS = {"name": (0, "I"), "type": (4, "I"), "flags": (8, "Q"), "offset": (24, "Q"),
                   "size": (32, "Q")}
_COMPRESSED = 0x800


def as_user(uid: int) -> list[str]:
    return ["setpriv", f"--reuid={uid}", f"--regid={uid}", "--clear-groups", "--pdeathsig=keep"]


def peak_bytes(pid: int) -> int:
    return int(Path(f"/proc/{pid}/status").read_text().partition("VmHWM:")[2].split()[0]) << 10


@contextmanager
def copy_of(original: Path = BUILD / "tests/fixtures/decoy", name: str = "ganesha.nfsd") -> Iterator[Path]:
    """A program that any user can run, in memory, where a sparse file costs nothing."""
    require_isolation()
    with tempfile.TemporaryDirectory(prefix="decoy-", dir="/run") as folder:
        os.chmod(folder, 0o755)
        yield Path(shutil.copy(original, Path(folder, name)))


@contextmanager
def running(program: Path, launch: Sequence[Argument] = (), processes: int = 1,
            threads: int = 1, restless: bool = False) -> Iterator[int]:
    with open("/dev/zero" if restless else "/dev/null", "rb") as naps, \
            background(*launch, program, processes, threads, stdin=naps, stdout=subprocess.PIPE) as process:
        if not (process.stdout and process.stdout.readline()):
            raise LabError("the decoy did not start")
        yield process.pid


def _patch(program: Path, offset: int, form: str, value: int) -> None:
    with program.open("r+b") as file:
        file.seek(offset)
        file.write(struct.pack("<" + form, value))


def _section_header(program: Path, name: str) -> int:
    """Its offset in the file. The empty name is that of the first."""
    with program.open("rb") as file:
        data = file.read(1 << 20)
    (table,), (count, names_index) = struct.unpack_from("<Q", data, 40), struct.unpack_from("<HH", data, 60)
    (names,) = struct.unpack_from("<Q", data, table + 64 * names_index + 24)
    for header in range(table, table + 64 * count, 64):
        if data.startswith(name.encode() + b"\0", names + struct.unpack_from("<I", data, header)[0]):
            return header
    raise LabError(f"{program} has no section {name}")


def _declare(program: Path, section: str, **fields: int) -> None:
    header = _section_header(program, section)
    for field, value in fields.items():
        offset, form = _SECTION_FIELDS[field]
        _patch(program, header + offset, form, value)


def _add_section(program: Path, name: str, contents: bytes) -> None:
    (source := program.with_name("section")).write_bytes(contents)
    run("objcopy", f"--add-section={name}={source}", program)


def _declare_huge(program: Path, section: str) -> None:
    _declare(program, section, size=2 * GIB)
    os.truncate(program, 3 * GIB)


def _doubling_types(times: int, first: int) -> str:
    """Each is a pair of the one before. `first` parts of the symbol come before them."""
    def earlier(index: int) -> str:
        digits = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"
        high, low = divmod(index - 1, len(digits))
        return f"S{digits[high] if high else ''}{digits[low]}_" if index else "S_"

    pairs = (f"{earlier(first)}I{earlier(first + index) * 2}E" for index in range(1, times + 1))
    return "1pIiiE" + "".join(pairs)


def doubling_symbol(program: Path) -> None:
    run("objcopy", f"--redefine-sym={FUNCTION}=_Z1fI{_doubling_types(30, 1)}Evv", program)


def silently_doubling_symbol(program: Path) -> None:
    """The types are in a pack expansion, which is searched whole before any of it is printed."""
    run("objcopy", f"--redefine-sym={FUNCTION}=_Z1fDpFv{_doubling_types(45, 0)}E", program)


def huge_symbol_table(program: Path) -> None:
    _declare_huge(program, ".symtab")


def huge_debug_link(program: Path) -> None:
    debug_file = Path(shutil.copy(program, program.with_name("symbols")))
    run("objcopy", "--strip-all", "--remove-section=.note.gnu.build-id", f"--add-gnu-debuglink={debug_file}",
        program)
    os.truncate(debug_file, 200 * GIB)


def huge_section_names(program: Path) -> None:
    _declare_huge(program, ".shstrtab")


def millions_of_sections(program: Path) -> None:
    _declare(program, "", size=30_000_000)
    _patch(program, 60, "H", 0)
    os.truncate(program, 3 * GIB)


def huge_note(program: Path) -> None:
    run("objcopy", "--strip-all", program)
    _declare_huge(program, ".note.gnu.build-id")


def huge_mini_debug_info(program: Path) -> None:
    run("objcopy", "--strip-all", program)
    _add_section(program, ".gnu_debugdata", b"?")
    _declare_huge(program, ".gnu_debugdata")


def expanding_mini_debug_info(program: Path) -> None:
    run("objcopy", "--strip-all", program)
    _add_section(program, ".gnu_debugdata", lzma.compress(bytes(70 << 20), preset=0))


def huge_call_frames(program: Path) -> None:
    run("objcopy", "--strip-all", program)
    # With an index that cannot be used, all of the section is wanted.
    _declare(program, ".eh_frame_hdr", size=0)
    _declare_huge(program, ".eh_frame")


def expanding_call_frames(program: Path) -> None:
    run("objcopy", "--strip-all", program)
    _add_section(program, ".debug_frame", struct.pack("<IIQQ", 1, 0, 2 * GIB, 1) + bytes(64))
    _declare(program, ".eh_frame_hdr", size=0)
    _declare(program, ".eh_frame", size=0)
    _declare(program, ".debug_frame", flags=_COMPRESSED)


# None leaves FUNCTION a name.
DAMAGES: list[Callable[[Path], None]] = [
    doubling_symbol, silently_doubling_symbol, huge_symbol_table, huge_debug_link, huge_section_names,
    millions_of_sections, huge_note, huge_mini_debug_info, expanding_mini_debug_info, huge_call_frames,
    expanding_call_frames]
