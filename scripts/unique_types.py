"""For scripts/lint: fails if two files under user/ define a type of the same name in the same namespace.

No compiler sees both, and the linker silently gives one type the other's constructors and destructor.
"""

import re
import sys
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

DEFINITION = re.compile(r"(?:struct|class|enum class) (\w+) (?:final )?[:{]")


def shared_types(source: Path) -> Iterator[str]:
    """It relies on clang-format's layout, in which only what is inside a type or function is indented."""
    namespaces: list[str] = []
    for line in source.read_text().splitlines():
        if opened := re.fullmatch(r"namespace ?([\w:]*) \{", line):
            namespaces.append(opened[1])
        elif line.startswith("}  // namespace"):
            namespaces.pop()
        elif (defined := DEFINITION.match(line)) and all(namespaces):
            yield "::".join([*namespaces, defined[1]])


def main() -> int:
    files = defaultdict(list)
    for source in sorted([*Path("user").rglob("*.h"), *Path("user").rglob("*.cpp")]):
        for name in shared_types(source):
            files[name].append(str(source))
    clashes = {name: places for name, places in files.items() if len(places) > 1}
    for name, places in clashes.items():
        print(f"{name} is defined in {' and in '.join(places)}; rename one")
    return 1 if clashes else 0


if __name__ == "__main__":
    sys.exit(main())
