"""Each way to install: it traces with nothing else at hand, and its parts fit the program."""

import json
import os
import re
import shlex
import shutil
import signal
import subprocess
import urllib.request
from pathlib import Path
from typing import NamedTuple

import pytest

from labs import nfs, scenarios
from labs.paths import BUILD, RPCSCOPE, SOURCE
from labs.pcap import pcap
from labs.pcap_traffic import End, Wire
from labs.privileges import NOBODY, after_mounts, with_files
from labs.process import PATIENCE, background, run, wait_until
from labs.rpc import call_message, reply_message
from labs.self_check import assert_convoy_is_explained, tracing
from labs.unit_file import UnitFile

UNIT = "lib/systemd/system/rpcscope.service"
METRICS = "http://127.0.0.1:9749/metrics"


class Built(NamedTuple):
    static: Path
    rpm: Path
    deb: Path


@pytest.fixture(scope="module")
def built():
    return Built(*map(Path, run(SOURCE / "scripts/package", timeout=10 * PATIENCE).splitlines()[-3:]))


@pytest.fixture(scope="module")
def deb(built):
    return built.deb


def rpm_in(root, *arguments):
    """The root has no shell, so the package's own scripts are tested apart."""
    changes = ["--nodeps", "--noscripts"] if arguments[0] in ("--install", "--upgrade", "--erase") else []
    return run("rpm", f"--root={root}", "--dbpath=/var/lib/rpm", *arguments, *changes)


@pytest.fixture(scope="module")
def rpm_root(built, tmp_path_factory):
    installed = tmp_path_factory.mktemp("rpm")
    rpm_in(installed, "--install", built.rpm)
    return installed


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


def alone_in(root, program):
    """The command that runs a copy of the program there, with only the kernel's own files added."""
    shutil.copy(program, root)
    mounts = [f"mkdir -p {root}/{name} && mount --rbind /{name} {root}/{name}" for name in ("proc", "sys")]
    return [*after_mounts(*mounts), "env", "--ignore-environment", shutil.which("chroot"), root, "/rpcscope"]


@pytest.fixture(params=["nothing", pytest.param("glibc 2.28", marks=pytest.mark.outside_data)])
def bare_root(request, tmp_path):
    root = tmp_path / "root"
    root.mkdir()
    if request.param != "nothing":
        if not (sysroot := os.environ.get("RPCSCOPE_GLIBC_2_28")):
            pytest.skip("RPCSCOPE_GLIBC_2_28 names no sysroot; see docs/testing.md")
        shutil.copytree(Path(sysroot, "lib64"), root / "lib64", symlinks=True,
                        ignore=shutil.ignore_patterns("*.a", "locale"))
        assert "version 2.28" in run("chroot", root, "/lib64/libc.so.6")
    return root


def test_the_self_contained_program_traces_in_a_root_with(bare_root, built, ganesha_on_disk):
    with tracing(alone_in(bare_root, built.static), ganesha_on_disk.pid) as trace:
        convoy = scenarios.convoy(ganesha_on_disk)
    assert trace.warnings == []
    assert_convoy_is_explained(trace.report)
    lock = trace.report["locks"][0]
    assert (lock["name"], lock["calls_delayed"]) == ("~content_lock", len(convoy.lookups))


def test_the_self_contained_program_loads_no_name_service(built, tmp_path, ganesha):
    # glibc comes with this module, and would load it before it read /etc/hosts.
    assert list(Path("/lib").glob("*/libnss_hesiod.so.2"))
    files = with_files("/etc", {"nsswitch.conf": "hosts: hesiod files\n", "hosts": "127.0.0.7 metrics\n"})
    with background(*files, built.static, "serve", f"--pid={ganesha.pid}", "--listen=metrics:9749",
                    stderr=subprocess.PIPE, text=True) as service:
        assert "http://127.0.0.7:9749/metrics" in service.stderr.readline()
        code = re.findall(r" r-xp .* (/.*)", Path(f"/proc/{service.pid}/maps").read_text())
        assert set(code) == {str(built.static)}


def test_the_self_contained_program_decompresses_by_itself(built, tmp_path):
    alone, capture = alone_in(tmp_path, built.static), tmp_path / "calls.pcap"
    wire, client, server = Wire(), End("192.0.2.7", 914), End("192.0.2.1", 2049)
    wire.udp(client, server, call_message(1, nfs.NFS_PROGRAM, 3, 0, b""))
    wire.udp(server, client, reply_message(1, b""))
    capture.write_bytes(pcap(wire.packets))
    expected = json.loads(run(RPCSCOPE, "report", capture, "--json", "-"))["procedures"]
    assert expected
    for tool in ("gzip", "bzip2", "xz", "lz4", "zstd"):
        (tmp_path / tool).write_bytes(subprocess.check_output([tool, "-c", capture]))
        assert json.loads(run(*alone, "report", tool, "--json", "-"))["procedures"] == expected, tool


def test_the_self_contained_program_says_why_it_cannot_use_debuginfod(built):
    result = subprocess.run([built.static, "trace", "--debuginfod", f"--pid={os.getpid()}", "-d", "1"],
                            capture_output=True, text=True, env={"DEBUGINFOD_URLS": "file:///nowhere"},
                            timeout=PATIENCE)
    assert result.returncode == 1
    assert "the self-contained build loads no library" in result.stderr and "--debug-dir" in result.stderr


def test_the_notices_cover_the_libraries_inside(built):
    notices = built.static.with_name("NOTICES").read_text()
    for package in ("libc6-dev", "libdw-dev", "libbpf-dev", "liblz4-dev", "libfmt-dev", "libcli11-dev"):
        assert Path(f"/usr/share/doc/{package}/copyright").read_text() in notices, package
    for licence in ("LGPL-2.1", "LGPL-3", "GPL-3", "Apache-2.0"):
        assert Path("/usr/share/common-licenses", licence).read_text() in notices, licence
    assert "glibc=" + run("dpkg-query", "--show", "--showformat=${Version}", "libc6-dev") in notices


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


def test_the_rpm_has_what_the_deb_has_and_needs_only_a_shell(built, root, rpm_root):
    def files(top):
        return {str(path.relative_to(top)) for part in ("etc", "usr") for path in (top / part).rglob("*")
                if path.is_file()}

    assert files(rpm_root) ^ files(root) == {
        "etc/default/rpcscope", "etc/sysconfig/rpcscope", "usr/share/licenses/rpcscope/NOTICES"}
    assert "usr/share/doc/rpcscope/docs/prometheus/rpcscope-dashboard.json" in files(rpm_root)
    assert (rpm_root / "usr/bin/rpcscope").read_bytes() == built.static.read_bytes()
    assert rpm_in(rpm_root, "--verify", "--nodeps", "rpcscope") == ""

    def query(*options):
        return rpm_in(rpm_root, "--query", *options, "rpcscope")

    assert query("--queryformat", "%{NAME} %{VERSION}\n") == run(built.static, "--version")
    assert set(query("--queryformat", "[%{FILEUSERNAME} %{FILEGROUPNAME} ]").split()) == {"root"}
    # rpm 4.14, of RHEL 8, has each of these features.
    assert {line.split()[0] for line in query("--requires").splitlines()} == {
        "/bin/sh", "rpmlib(CompressedFileNames)", "rpmlib(FileDigests)", "rpmlib(PayloadFilesHavePrefix)"}
    assert all("rpcscope" in path for path in query("--list").splitlines())


def test_rpm_enables_nothing_and_keeps_the_settings(built, tmp_path):
    settings = tmp_path / "etc/sysconfig/rpcscope"
    rpm_in(tmp_path, "--install", built.rpm)
    assert list((tmp_path / "etc").rglob("*")) == [settings.parent, settings]
    settings.write_text("RPCSCOPE_OPTIONS=--per-peer=9\n")
    rpm_in(tmp_path, "--upgrade", "--replacepkgs", built.rpm)
    assert settings.read_text() == "RPCSCOPE_OPTIONS=--per-peer=9\n"
    rpm_in(tmp_path, "--erase", "rpcscope")
    assert rpm_in(tmp_path, "--query", "--all") == ""
    assert list(tmp_path.rglob("*rpcscope*")) == [settings.with_suffix(".rpmsave")]


@pytest.mark.parametrize("script, versions_left, requests", [
    ("POSTIN", 1, ["daemon-reload"]),
    ("POSTIN", 2, ["daemon-reload", "try-restart rpcscope.service"]),
    ("PREUN", 1, []),
    ("PREUN", 0, ["disable --now rpcscope.service"]),
    ("POSTUN", 0, ["daemon-reload"]),
])
def test_what_the_rpm_asks_of_a_running_systemd(rpm_root, tmp_path, script, versions_left, requests):
    (tmp_path / "systemctl").symlink_to("/bin/echo")
    text = rpm_in(rpm_root, "--query", "--queryformat", f"%{{{script}}}", "rpcscope")
    output = run(*after_mounts("mount -t tmpfs run /run", "mkdir -p /run/systemd/system"),
                 "env", f"PATH={tmp_path}", "/bin/sh", "-ec", text, "sh", versions_left)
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


@pytest.mark.parametrize("package", ["root", "rpm_root"])
def test_the_service_works_within_its_unit(request, package, tmp_path, ganesha_on_disk):
    root = request.getfixturevalue(package)
    state = tmp_path / "state"
    state.mkdir()
    shutil.chown(state, NOBODY)
    (settings,) = UnitFile(root / "usr" / UNIT).values("EnvironmentFile")
    (example,) = re.findall(r'# +RPCSCOPE_OPTIONS="(.*)"', (root / settings.removeprefix("-/")).read_text())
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
