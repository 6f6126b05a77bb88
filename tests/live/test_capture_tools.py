"""`rpcscope report` on what the usual tools make of a real Ganesha's traffic, against tshark."""

import collections
import ctypes
import itertools
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pytest

from labs import nfs, nfs4
from labs.capture import Capture, dumpcap_twice, wire_calls
from labs.ganesha import MEM, NFS_PORT, Ganesha
from labs.pcap import ethernet_packets, pcap
from labs.pcap_report import read, read_files
from labs.pcap_tunnels import TUNNELS, tunnelled
from labs.process import background, run, wait_until

ROUNDS = 10
CALLS = 2 * 3 * ROUNDS + ROUNDS


@pytest.fixture(scope="module")
def server():
    with Ganesha() as server:
        server.root = server.mount()
        server.file = nfs.create_file(server.connect(), server.root, "file")
        yield server


def use(server, tcp, udp):
    for _ in range(ROUNDS):
        for client in (tcp, udp):
            for call in (nfs.write(server.file, bytes(4096)), nfs.read(server.file, 4096),
                         nfs.lookup(server.root, "absent")):
                client.call(call)
        tcp.call(nfs4.compound(0, *nfs4.walk(MEM), nfs4.getattr_()))


def seen_by_tshark(path):
    calls = sorted((call.xid, call.transport, call.status) for call in wire_calls(path, [NFS_PORT]))
    assert len(calls) == CALLS
    return calls


def seen(result):
    assert result.report["resends"]["duplicate_calls"] == result.report["resends"]["duplicate_replies"] == 0
    return sorted((call["xid"], call["transport"], call["status"]) for call in result.calls)


@pytest.fixture(scope="module")
def files(server, tmp_path_factory):
    """The same traffic, captured in four ways at once."""
    folder = tmp_path_factory.mktemp("captures")
    with (Capture(folder / "whole"), Capture(folder / "96", snap_length=96),
          Capture(folder / "any-96", "any", snap_length=96), dumpcap_twice(folder / "twice")):
        use(server, server.connect(), server.connect("udp"))
    return folder


@pytest.fixture(scope="module")
def expected(files):
    return seen_by_tshark(files / "whole")


def test_dumpcap_on_two_interfaces_gives_each_call_once(files, expected):
    result = read_files(files / "twice")
    assert result.report["resends"] == read_files(files / "whole").report["resends"]
    assert seen(result) == expected and not result.warnings


def test_mergecap_of_two_snap_lengths(files, expected, tmp_path):
    run("editcap", "-F", "pcap", "-r", files / "whole", tmp_path / "early", "1-60")
    run("editcap", "-F", "pcap", "-s", 400, files / "whole", tmp_path / "late", "1-60")
    run("mergecap", "-w", tmp_path / "halves", tmp_path / "early", tmp_path / "late")
    assert seen(read_files(tmp_path / "halves")) == expected


def test_the_fuller_of_two_copies_is_read(files, expected, tmp_path):
    run("editcap", "-F", "pcap", "-s", 96, files / "whole", tmp_path / "short")
    for inputs in itertools.permutations([files / "whole", tmp_path / "short"]):
        run("mergecap", "-w", tmp_path / "both", *inputs)
        assert seen(read_files(tmp_path / "both")) == expected
    assert seen(read_files(tmp_path / "short", files / "whole")) == expected


@pytest.mark.parametrize("name, unnamed", [("96", 0), ("any-96", 4 * ROUNDS)])
def test_a_snap_length_of_96_gives_every_call_and_its_time(files, expected, name, unnamed):
    whole, cut = read_files(files / "whole"), read_files(files / name)
    assert sorted(cut.xids()) == [xid for xid, _, _ in expected]
    for call, full in zip(cut.calls, whole.calls, strict=True):
        assert (call["request_bytes"], call["reply_bytes"]) == (full["request_bytes"], full["reply_bytes"])
        assert call["procedure"] in (full["procedure"], "(unknown)")
        assert call["status"] == (full["status"] if call["transport"] == "udp" else "(unknown)")
    assert collections.Counter(call["procedure"] for call in cut.calls)["(unknown)"] == unnamed
    assert f"so that an error is not counted: {4 * ROUNDS};" in cut.warnings

    run("editcap", "-s", 96, files / "whole", files / "edited")
    assert [call["phases_ns"] for call in read_files(files / "edited").calls] == [
        call["phases_ns"] for call in whole.calls]


def test_tshark_agrees_on_the_tunnels_that_are_made_by_hand(files, expected, tmp_path):
    """Each packet takes the next tunnel, of those that tshark opens unasked."""
    names = ["vxlan", "vxlan-gpe", "geneve", "geneve-options", "gre", "gre-ethernet", "erspan-1", "erspan-2",
             "erspan-3", "erspan-3-platform", "ipip", "mpls-in-gre", "mpls-in-udp", "mpls-in-ip"]
    packets = ethernet_packets((files / "whole").read_bytes())
    wrapped = pcap([outer for index, packet in enumerate(packets)
                    for outer in tunnelled([packet], TUNNELS[names[index % len(names)]])])
    (tmp_path / "wrapped").write_bytes(wrapped)
    xids = run("tshark", "-r", tmp_path / "wrapped", "-Y", "rpc", "-T", "fields", "-e", "rpc.xid").split()
    assert sorted(int(xid, 0) for xid in xids) == sorted(2 * [xid for xid, _, _ in expected])
    assert seen(read(wrapped)) == expected


@contextmanager
def in_network_of(pid):
    def enter(namespace):
        assert ctypes.CDLL(None).setns(namespace.fileno(), 0) == 0

    with open("/proc/thread-self/ns/net") as own, open(f"/proc/{pid}/ns/net") as other:
        enter(other)
        try:
            yield
        finally:
            enter(own)


def join_overlay(own, other):
    for command in (f"addr add 198.51.100.{own}/24 dev under{own}", f"link set under{own} up",
                    f"link add over type vxlan id 7 dstport 8472 remote 198.51.100.{other}",
                    f"addr add 192.0.2.{own}/24 dev over", "link set over mtu 1500 up"):
        run("ip", *command.split())


def test_the_kernels_vxlan_on_its_underlay_and_on_every_interface(server, tmp_path):
    with ExitStack() as cleanup:
        far = cleanup.enter_context(background("unshare", "--net", "sleep", "infinity")).pid
        wait_until(lambda: Path(f"/proc/{far}/ns/net").readlink() != Path("/proc/self/ns/net").readlink(),
                   "a second network")
        run("ip", "link", "add", "under1", "type", "veth", "peer", "name", "under2", "netns", far)
        cleanup.callback(run, "ip", "link", "del", "under1")
        join_overlay(1, 2)
        cleanup.callback(run, "ip", "link", "del", "over")
        with in_network_of(far):
            join_overlay(2, 1)
        with (Capture(tmp_path / "inside", "over", neighbour="192.0.2.2"),
              Capture(tmp_path / "outside", "under1", neighbour="192.0.2.2"),
              Capture(tmp_path / "both", "any", neighbour="192.0.2.2"), in_network_of(far)):
            use(server, server.connect(host="192.0.2.1"), server.connect("udp", "192.0.2.1"))
    expected = seen_by_tshark(tmp_path / "inside")
    for name in ("outside", "both"):
        result = read_files(tmp_path / name)
        assert result.report["resends"] == read_files(tmp_path / "inside").report["resends"]
        assert seen(result) == expected and not result.warnings
