"""The .deb and `cmake --install`: they trace with nothing else at hand, and their parts fit the program."""

import json
import os
import re
import shlex
import shutil
import signal
import subprocess
import urllib.request
from pathlib import Path

import pytest

from labs import scenarios
from labs.paths import BUILD, RPCSCOPE, SOURCE
from labs.privileges import NOBODY, after_mounts
from labs.process import PATIENCE, background, run, wait_until
from labs.self_check import assert_convoy_is_explained, tracing
from labs.unit_file import UnitFile

UNIT = "lib/systemd/system/rpcscope.service"
METRICS = "http://127.0.0.1:9749/metrics"


@pytest.fixture(scope="module")
def deb():
    return Path(run(SOURCE / "scripts/package", timeout=10 * PATIENCE).splitlines()[-1])


@pytest.fixture(scope="module")
def root(deb, tmp_path_factory):
    unpacked = tmp_path_factory.mktemp("unpacked")
    run("dpkg-deb", "--raw-extract", deb, unpacked)
    return unpacked


@pytest.fixture(scope="module")
def options():
    """Each subcommand's options, from its help."""
    subcommands = re.findall(r"^  (\w+)  ", run(RPCSCOPE, "--help"), re.MULTILINE)
    assert {"trace", "top", "serve", "check", "report", "diff"} <= set(subcommands)
    return {name: set(",".join(re.findall(r"^  (-\S+)", run(RPCSCOPE, name, "--help"), re.M)).split(","))
            for name in subcommands}


def assert_traces_alone(program, ganesha):
    hidden = [BUILD, SOURCE, "/usr/include", "/usr/lib/gcc", *Path("/usr/lib").glob("llvm*")]
    alone = [*after_mounts("cd /", *(f"mount -t tmpfs gone {shlex.quote(str(path))}" for path in hidden)),
             "env", "--ignore-environment", "PATH=/nowhere"]
    assert run(*alone, "/bin/ls", "-A", SOURCE) == ""
    with tracing([*alone, program], ganesha.pid) as trace:
        convoy = scenarios.convoy(ganesha)
    assert trace.warnings == []
    assert_convoy_is_explained(trace.report)
    assert trace.report["locks"][0]["calls_delayed"] == len(convoy.lookups)


def test_the_package_traces_without_the_checkout(root, ganesha_on_disk):
    assert_traces_alone(root / "usr/bin/rpcscope", ganesha_on_disk)


def test_an_installation_traces_without_the_checkout(root, tmp_path, ganesha_on_disk):
    prefix = tmp_path / "a prefix"
    # CMake leaves files in the build folder, which must not come to belong to root.
    (tmp_path / "changes").mkdir()
    (tmp_path / "work").mkdir()
    layers = f"lowerdir={BUILD},upperdir={tmp_path}/changes,workdir={tmp_path}/work"
    run(*after_mounts(f"mount -t overlay -o {shlex.quote(layers)} build {shlex.quote(str(BUILD))}"),
        "cmake", "--install", BUILD, "--prefix", prefix)

    assert_traces_alone(prefix / "bin/rpcscope", ganesha_on_disk)
    assert UnitFile(prefix / UNIT).words("ExecStart")[0] == str(prefix / "bin/rpcscope")
    assert ({path.relative_to(prefix) for path in prefix.rglob("*")}
            == {path.relative_to(root / "usr") for path in (root / "usr").rglob("*")})


def test_the_package_depends_on_what_the_program_links(deb, root):
    program = root / "usr/bin/rpcscope"
    needed = re.findall(r"\(NEEDED\).*\[(.*)\]", run("readelf", "--dynamic", program))
    # dpkg knows each library under only one of these, and fails for the other.
    folder = run("gcc", "-print-multiarch").strip()
    paths = [f"{top}/{folder}/{name}" for name in needed for top in ("/lib", "/usr/lib")]
    found = subprocess.run(["dpkg", "--search", *paths], capture_output=True, text=True).stdout.splitlines()
    assert len(found) >= len(needed)
    owners = {line.split(":")[0] for line in found}
    depends = {item.split()[0] for item in run("dpkg-deb", "--field", deb, "Depends").split(",")}
    assert depends == owners and "libbpf1" in depends
    assert run("dpkg-deb", "--field", deb, "Suggests") == "libdebuginfod1\n"
    assert run(program, "--version") == "rpcscope " + run("dpkg-deb", "--field", deb, "Version")


def test_dpkg_enables_nothing_and_keeps_the_settings(deb, tmp_path):
    (tmp_path / "var/lib/dpkg").mkdir(parents=True)
    dpkg = ["dpkg", f"--root={tmp_path}", "--log=/dev/null", "--force-depends", "--force-script-chrootless"]
    settings = tmp_path / "etc/default/rpcscope"
    run(*dpkg, "--install", deb)
    assert list((tmp_path / "etc").rglob("*")) == [settings.parent, settings]
    settings.write_text("RPCSCOPE_OPTIONS=--per-peer=9\n")
    run(*dpkg, "--install", deb)
    run(*dpkg, "--remove", "rpcscope")
    assert settings.read_text() == "RPCSCOPE_OPTIONS=--per-peer=9\n"
    run(*dpkg, "--purge", "rpcscope")
    assert not settings.exists() and not (tmp_path / "usr/bin/rpcscope").exists()


@pytest.mark.parametrize("script, requests", [
    ("postinst configure ''", ["daemon-reload"]),
    ("postinst configure 0.0.1", ["daemon-reload", "try-restart rpcscope.service"]),
    ("prerm upgrade 9.9", []),
    ("prerm remove", ["stop rpcscope.service"]),
])
def test_what_the_package_asks_of_a_running_systemd(root, tmp_path, script, requests):
    for name in ("systemctl", "deb-systemd-invoke"):
        (tmp_path / name).symlink_to("/bin/echo")
    name, *arguments = shlex.split(script)
    output = run(*after_mounts("mount -t tmpfs run /run", "mkdir -p /run/systemd/system"),
                 "env", f"PATH={tmp_path}", root / "DEBIAN" / name, *arguments)
    assert output.splitlines() == requests


def test_systemd_accepts_the_unit_and_finds_it_confined(root, tmp_path):
    unit = tmp_path / "rpcscope.service"
    unit.write_text((root / "usr" / UNIT).read_text().replace("/usr/bin/", f"{root}/usr/bin/"))
    verdict = subprocess.run(["systemd-analyze", "verify", unit], capture_output=True, text=True,
                             env={**os.environ, "MANPATH": f"{root}/usr/share/man"}, timeout=PATIENCE)
    assert verdict.returncode == 0 and "rpcscope" not in verdict.stderr, verdict.stderr
    run("systemd-analyze", "security", "--offline=true", "--threshold=30", unit)

    settings = UnitFile(unit)
    assert settings.words("CapabilityBoundingSet") == settings.words("AmbientCapabilities")
    assert not settings.system_calls() & {"ptrace", "process_vm_writev", "open_by_handle_at"}
    # What these take away, the next test does not.
    assert [settings.values(key) for key in ("ProtectProc", "ProcSubset", "PrivateUsers")] == [
        ["default"], ["all"], ["no"]]


def test_the_service_works_within_its_unit(root, tmp_path, ganesha_on_disk):
    state = tmp_path / "state"
    state.mkdir()
    shutil.chown(state, NOBODY)
    (example,) = re.findall(r'# +RPCSCOPE_OPTIONS="(.*)"', (root / "etc/default/rpcscope").read_text())
    arguments = [*example.split(), f"--pid={ganesha_on_disk.pid}"]
    command = UnitFile(root / "usr" / UNIT).command(root, state, arguments)

    with background(*command, stderr=subprocess.PIPE, text=True) as service:
        assert service.stderr.readline().startswith("Tracing "), service.poll()
        assert os.getpriority(os.PRIO_PROCESS, service.pid) <= -15
        scenarios.convoy(ganesha_on_disk, seconds=0.6)
        client = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        # Only a stack tells a rwlock from a condition variable.
        wait_until(lambda: b'kind="rwlock"' in client.open(METRICS).read(), "the lock to be counted")
        service.send_signal(signal.SIGTERM)
        assert service.wait(PATIENCE) == 0, service.stderr.read()
        assert "warning" not in service.stderr.read()

    # The stall may be captured while it lasts, and again when it ends.
    report = json.loads(run(RPCSCOPE, "report", *state.glob("*.rec"), "--json", "-"))
    assert max(call["total_ns"] for call in report["slowest"] + report["in_flight"]) >= 500_000_000


def test_the_man_page_has_every_option(root, options):
    page = subprocess.run(["man", "--warnings", "--local-file", root / "usr/share/man/man1/rpcscope.1.gz"],
                          capture_output=True, text=True, env={**os.environ, "MANWIDTH": "100"}, check=True)
    assert page.stderr == "" and run(RPCSCOPE, "--version").strip() in page.stdout
    sections = dict(re.findall(r"^([A-Z ]+)\n((?:(?: .*)?\n)*)", page.stdout, re.MULTILINE))
    for subcommand, names in options.items():
        tags = re.findall(r"^ {7}(?:(-\w), )?(--[-\w]+)(?: [A-Z]\S*)?$", sections[subcommand.upper()], re.M)
        assert {name for tag in tags for name in tag if name} == names - {"-h", "--help"}, subcommand


def complete(root, *words):
    script = ('source "$1"; shift; COMP_WORDS=("$@") COMP_CWORD=$(($# - 1))\n'
              '_rpcscope "$1"; echo "${COMPREPLY[@]}"')
    completion = root / "usr/share/bash-completion/completions/rpcscope"
    return set(run("bash", "-c", script, "bash", completion, root / "usr/bin/rpcscope", *words).split())


def test_completion(root, options):
    assert complete(root, "") == {*options, "-h", "--help", "--version"}
    for subcommand, names in options.items():
        assert complete(root, subcommand, "-") == names
    assert complete(root, "trace", "--profile", "--pe") == {"--peer", "--perfetto"}
    assert complete(root, "trace", "--duration", "") == complete(root, "trace", "--", "ls", "--pe") == set()
    assert str(os.getpid()) in complete(root, "top", "-p", "")
    name = Path("/proc/self/comm").read_text().strip()
    assert name in complete(root, "check", "--comm", name[:-1])
    docs = f"{root}/usr/share/doc/rpcscope/"
    assert complete(root, "check", "--debug-dir", docs) == {docs + "docs"}
    assert complete(root, "report", docs) == complete(root, "trace", "--json", docs) == {
        docs + "docs", docs + "README.md"}
