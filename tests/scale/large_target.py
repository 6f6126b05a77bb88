"""An ONC RPC server with many descriptors, processes or large libraries. It answers every call over TCP.

Once all is in place it prints its port and its pids on one line. It ends when its standard input does.
"""

import argparse
import ctypes
import os
import resource
import shutil
import socket
import struct
import subprocess
import sys
import threading
from pathlib import Path

# One frame has an exported name, and the other has none once the library is stripped.
WAITING_CODE = """
#include <unistd.h>
__attribute__((noinline)) static void wait_unnamed(int ready) {
    if (write(ready, "", 1) == 1) for (;;) pause();
}
void wait_in_library(int ready) { wait_unnamed(ready); }
"""
# Each has about as long a name and as much call frame information as a function of libLLVM.
FUNCTION = """.globl {0}
.type {0}, %function
{0}: .cfi_startproc
nop
.cfi_escape {1}
ret
.cfi_endproc
.size {0}, . - {0}
"""


def build_library(directory: Path, functions: int) -> Path:
    padding = ",".join("0" * 64)
    names = (f"function_{number}_".ljust(72, "x") for number in range(functions))
    (directory / "filler.s").write_text("".join(FUNCTION.format(name, padding) for name in names))
    (directory / "waiting.c").write_text(WAITING_CODE)
    subprocess.run(["cc", "-shared", "-fPIC", "-s", "-Wa,--noexecstack", "-o", "large.so", "waiting.c",
                    "filler.s"], cwd=directory, check=True)
    return directory / "large.so"


def load_libraries(options: argparse.Namespace) -> list[ctypes.CDLL]:
    if options.libraries == 0:
        return []
    original = build_library(options.directory, options.functions)
    copies = (options.directory / f"large{number}.so" for number in range(options.libraries))
    return [ctypes.CDLL(str(shutil.copyfile(original, copy))) for copy in copies]


def block_threads_in(libraries: list[ctypes.CDLL]) -> None:
    reader, writer = os.pipe()
    for library in libraries:
        threading.Thread(target=library.wait_in_library, args=[writer], daemon=True).start()
        os.read(reader, 1)


def open_descriptors(count: int) -> None:
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
    for _ in range(count):
        os.open(os.devnull, os.O_RDONLY)


def start_child() -> int:
    """It has all the descriptors and libraries of this process."""
    if pid := os.fork():
        return pid
    sys.stdin.read()
    os._exit(0)


def answer(client: socket.socket) -> None:
    with client:
        while mark := client.recv(4, socket.MSG_WAITALL):
            call = client.recv(int.from_bytes(mark, "big") & 0xFFFF, socket.MSG_WAITALL)
            client.sendall(struct.pack(">I4s5I", 0x80000000 | 24, call[:4], 1, 0, 0, 0, 0))


def serve(listener: socket.socket) -> None:
    while True:
        threading.Thread(target=answer, args=[listener.accept()[0]], daemon=True).start()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("directory", type=Path, help="an empty one, for the libraries")
    parser.add_argument("--processes", type=int, default=1)
    parser.add_argument("--descriptors", type=int, default=0, help="open files in each process")
    parser.add_argument("--libraries", type=int, default=0)
    parser.add_argument("--functions", type=int, default=45_000, help="in each library")
    parser.add_argument("--blocked", type=int, default=0, help="how many libraries have a thread in them")
    options = parser.parse_args()

    listener = socket.create_server(("127.0.0.1", 0))
    libraries = load_libraries(options)
    open_descriptors(options.descriptors)
    children = [start_child() for _ in range(options.processes - 1)]
    block_threads_in(libraries[:options.blocked])
    threading.Thread(target=serve, args=[listener], daemon=True).start()
    print(listener.getsockname()[1], os.getpid(), *children, flush=True)
    sys.stdin.read()


if __name__ == "__main__":
    main()
