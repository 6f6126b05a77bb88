"""Runs clang-tidy for scripts/lint: tidy.py BUILD-FOLDER FILE...

Nearly all of clang-tidy's time goes to library headers. So the sources of one target and folder are checked
as one translation unit, which reads those headers once. A header stands for the sources beside it.
"""

import json
import os
import subprocess
import sys
import sysconfig
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

# Older versions also run every check over the library headers, which takes several times as long.
CLANG_TIDY = "clang-tidy-22"
# The probes are built by custom commands, which compile_commands.json does not list.
BPF_FLAGS = ["-target", "bpf", "-O2", "-D__TARGET_ARCH_x86",
             f"-idirafter/usr/include/{sysconfig.get_config_var('MULTIARCH')}"]

Batch = list[Path]


def is_probe(source: Path) -> bool:
    return source.name.endswith(".bpf.c")


def clang_tidy(build: Path, batch: Batch) -> "subprocess.CompletedProcess[str]":
    *included, main = batch
    # Compiler warnings are the build's business, and files that share a unit shadow each other's names.
    flags = ["-w", "-ferror-limit=0", *(f"-include{source}" for source in included)]
    command = [CLANG_TIDY, "--quiet", *(f"--extra-arg={flag}" for flag in flags), str(main)]
    command += ["--", *BPF_FLAGS] if is_probe(main) else ["-p", str(build)]
    return subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)


def with_sources_for_headers(files: list[Path]) -> set[Path]:
    sources = {file for file in files if file.suffix != ".h"}
    for folder in {file.parent for file in files if file.suffix == ".h"}:
        sources.update(folder.glob("*.cpp"), folder.glob("*.c"))
    return sources


def group_by_target(build: Path, sources: set[Path]) -> list[Batch]:
    entries = json.loads((build / "compile_commands.json").read_text())
    targets = {Path(entry["file"]).resolve(): entry["command"].partition(" -o ")[2].partition(".dir/")[0]
               for entry in entries}
    groups: dict[tuple[Path, str], Batch] = defaultdict(list)
    for source in sorted(sources):
        if is_probe(source):
            groups[source, ""].append(source)
        elif source in targets:
            groups[source.parent, targets[source]].append(source)
        else:
            sys.exit(f"{source} is in no CMake target, so it cannot be checked")
    return list(groups.values())


def main(build: Path, files: list[Path]) -> int:
    batches = group_by_target(build, with_sources_for_headers(files))
    failures = 0
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        for result in pool.map(partial(clang_tidy, build), sorted(batches, key=len, reverse=True)):
            if result.returncode != 0:
                print(result.stdout, end="", flush=True)
                failures += 1
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]), [Path(name).resolve() for name in sys.argv[2:]]))
