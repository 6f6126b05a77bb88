"""The build refuses an include that points the wrong way."""

import json
import re
import shlex
import subprocess

import pytest

from labs.paths import BUILD, SOURCE


def can_include(layer, header):
    """Asks the preprocessor, with the flags that the build gives to the layer."""
    commands = json.loads((BUILD / "compile_commands.json").read_text())
    command = next(entry["command"] for entry in commands if f"/rpcscope_{layer}.dir/" in entry["command"])
    words = shlex.split(command)
    result = subprocess.run([*words[:words.index("-o")], "-E", "-x", "c++", "-"],
                            input=f'#include "{header}"', cwd=BUILD, capture_output=True, text=True)
    assert result.returncode == 0 or header in result.stderr, result.stderr
    return result.returncode == 0


@pytest.mark.parametrize("header, allowed, refused", [
    ("base/text.h", ["events", "cli"], []),
    ("bpf/records.h", ["source"], ["protocol", "correlate", "session", "check", "cli"]),
    ("correlate/correlator.h", ["report", "session"], ["base", "events", "protocol", "source"]),
    ("output/markup.h", ["session", "serve"], ["source", "correlate", "report"]),
    ("serve/http_server.h", ["cli"], ["session", "top", "check"]),
])
def test_a_header_is_seen_only_from_above(header, allowed, refused):
    assert [layer for layer in allowed + refused if can_include(layer, header)] == allowed


def test_no_include_climbs_out_of_its_folder():
    sources = [path for path in (SOURCE / "user").rglob("*") if path.suffix in (".h", ".cpp")]
    assert len(sources) > 100
    assert [path for path in sources if re.search(r'#include ".*\.\./', path.read_text())] == []
