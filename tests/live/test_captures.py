"""`rpcscope report` on captures that are built here byte by byte, and on public ones."""

import bz2
import collections
import json
import os
import random
from pathlib import Path

import pytest

from labs import nfs, nfs4, process, rx
from labs.paths import RPCSCOPE, SOURCE
from labs.pcap import COMPRESSIONS, CONTAINERS, LINKS, Link, pcap
from labs.pcap_report import paired_nfs_xids, read, read_files, run
from labs.pcap_traffic import ACK, ICMP, RESET, STEP_NS, End, Tcp, Wire
from labs.rpc import call_message, opaque, record, reply_message, u32

CLIENT, SERVER = End("192.0.2.7", 914), End("192.0.2.1", 2049)
CLIENT6, SERVER6 = End("2001:db8::7", 914), End("2001:db8::1", 2049)
CACHE_MANAGER, FILESERVER = End("192.0.2.7", 7001), End("192.0.2.1", 7000)
FAMILIES = pytest.mark.parametrize("client, server", [(CLIENT, SERVER), (CLIENT6, SERVER6)], ids=["v4", "v6"])
PUBLIC = Path(os.environ.get("RPCSCOPE_CAPTURES", SOURCE.parent / "shared" / "captures"))
NEEDS_PUBLIC = pytest.mark.skipif(not PUBLIC.is_dir(), reason=f"the public captures are not in {PUBLIC}")


@pytest.fixture(scope="session", autouse=True)
def live_machine():
    """Replaces the fixture of conftest.py: reading a file takes no BPF and no namespace."""


def write(xid, size=0):
    return call_message(xid, nfs.NFS_PROGRAM, 3, 7, opaque(b"handle") + bytes(size))


def reply(xid, size=0):
    return reply_message(xid, u32(0) + bytes(size))


def exchange(tcp, xid, request_size=0, reply_size=0):
    return (tcp.send(tcp.client, record(write(xid, request_size))),
            tcp.send(tcp.server, record(reply(xid, reply_size))))


def rx_exchange(wire):
    request = rx.Packet(1, 4, 1, 1, 1, rx.Type.DATA, rx.CLIENT_INITIATED | rx.LAST,
                        body=rx.fetch_status("7.1.1"))
    wire.udp(CACHE_MANAGER, FILESERVER, request.encode())
    two_parts = bytes(1412) + bytes([rx.LAST, 0, 0, 0]) + bytes(88)
    return wire.udp(FILESERVER, CACHE_MANAGER, request._replace(flags=rx.JUMBO, body=two_parts).encode())


def mixed_traffic():
    wire = Wire(fragment_bytes=1480)
    for base, client, server in [(0, CLIENT, SERVER), (10, CLIENT6, SERVER6)]:
        tcp = Tcp(wire, client, server)
        exchange(tcp, base + 1, 5000, 3000)
        tcp.send(client, record(write(base + 2, 900), fragment_size=100), size=7)
        tcp.send(server, record(reply(base + 2)), size=1)
        tcp.close()
        wire.udp(client, server, write(base + 3, 4000))
        wire.udp(server, client, reply(base + 3))
    rx_exchange(wire)
    return wire.packets


@pytest.fixture(scope="module")
def mixed():
    return read(pcap(mixed_traffic()))


@pytest.fixture
def wire():
    return Wire()


@pytest.fixture
def tcp(wire):
    return Tcp(wire, CLIENT, SERVER)


def test_mixed_traffic_gives_its_calls(mixed):
    *rpc, afs = mixed.calls
    assert [(call["xid"], call["transport"], call["peer"], call["local"]) for call in rpc] == [
        (base + number, transport, str(client), str(server))
        for base, client, server in [(0, CLIENT, SERVER), (10, CLIENT6, SERVER6)]
        for number, transport in [(1, "tcp"), (2, "tcp"), (3, "udp")]]
    assert [call["request_bytes"] for call in rpc] == [len(write(0, size)) for size in (5000, 900, 4000)] * 2
    assert {(call["procedure"], call["status"]) for call in rpc} == {("WRITE", "NFS3_OK")}
    assert (afs["procedure"], afs["outcome"], afs["reply_bytes"]) == ("FetchStatus", "answered", 1500)
    assert (afs["local"], afs["peer"]) == (str(FILESERVER), str(CACHE_MANAGER))
    assert not mixed.missed() and not mixed.warnings


@pytest.mark.parametrize("link", LINKS)
@pytest.mark.parametrize("container", CONTAINERS)
def test_each_container_and_link_type_gives_the_same_calls(mixed, container, link):
    assert read(CONTAINERS[container](mixed_traffic(), LINKS[link])).calls == mixed.calls


@pytest.mark.parametrize("compression", COMPRESSIONS)
@pytest.mark.parametrize("container", ["pcap", "pcapng"])
def test_each_compression_gives_the_same_calls(mixed, container, compression):
    data, compress = CONTAINERS[container](mixed_traffic(), LINKS["ethernet"]), COMPRESSIONS[compression]
    assert read(compress(data)).calls == mixed.calls
    assert read_files("-", stdin=compress(data[:1001]) + compress(data[1001:])).calls == mixed.calls


def test_rotated_files_are_one_timeline_in_any_order(mixed):
    packets = mixed_traffic()
    files = [pcap(packets[start:start + 5]) for start in range(0, len(packets), 5)]
    random.Random(1).shuffle(files)
    assert read(*files).calls == mixed.calls
    assert read(pcap(packets[::2]), pcap(packets[1::2], LINKS["raw"])).calls == mixed.calls


@pytest.mark.parametrize("link", ["sll", "sll2"])
@pytest.mark.parametrize("change", [{"interface": 3}, {"outgoing": True}], ids=["bond", "forwarded"])
def test_a_packet_seen_twice_is_no_resend(mixed, link, change):
    twice = [copy for packet in mixed_traffic()
             for copy in (packet, packet._replace(time_ns=packet.time_ns + 2000, **change))]
    result = read(pcap(twice, LINKS[link]))
    assert result.calls == mixed.calls
    assert not any(result.report["resends"].values()) and not result.missed()


@FAMILIES
def test_a_real_resend_is_counted_on_any_interface(wire, client, server):
    for _ in range(2):
        wire.udp(client, server, write(1))
        wire.wait(0.05)
    wire.udp(server, client, reply(1))
    assert [call["resends"] for call in read(pcap(wire.packets, LINKS["sll"])).calls] == [1]


def test_a_call_runs_from_its_first_packet_to_its_last(wire, tcp):
    wire.now_ns += 123
    tcp.send(CLIENT, record(write(1, 3000)))
    wire.wait(0.25)
    tcp.send(SERVER, record(reply(1, 2000)))
    [call] = read(pcap(wire.packets, nanoseconds=True)).calls
    assert call["start"] == "2023-11-14T22:13:20.000030123Z"
    assert call["phases_ns"] == {"receive": 2 * STEP_NS, "unattributed": 250_000_000 + STEP_NS,
                                 "send": STEP_NS}


def test_a_back_channel_call_has_its_ends_swapped(wire, tcp):
    tcp.send(CLIENT, record(call_message(1, nfs.NFS_PROGRAM, 4, 0)))
    tcp.send(SERVER, record(call_message(1, 0x5000_0123, 1, 0)))
    tcp.send(CLIENT, record(reply_message(1)))
    tcp.send(SERVER, record(reply_message(1)))
    back, fore = read(pcap(wire.packets)).calls
    assert (back["local"], back["peer"], back["procedure"]) == (str(CLIENT), str(SERVER), "CB_NULL")
    assert (fore["local"], fore["outcome"], back["outcome"]) == (str(SERVER), "answered", "answered")


def test_a_start_in_the_middle_of_a_message(wire):
    tcp = Tcp(wire, CLIENT, SERVER, handshake=False)
    tcp.send(CLIENT, record(write(1, 300_000))[1000:] + record(write(2)))
    tcp.send(SERVER, record(reply(0, 900))[100:] + record(reply(1)) + record(reply(2)))
    result = read(pcap(wire.packets))
    assert result.xids() == [2]
    assert (result.missed()["resyncs"], result.missed()["unmatched_replies"]) == (2, 1)


def test_file_data_that_looks_like_a_call_is_no_call(wire):
    tcp = Tcp(wire, CLIENT, SERVER, handshake=False)
    tcp.send(CLIENT, bytes(100) + record(write(99)) + bytes(100))
    exchange(tcp, 1)
    assert [call["xid"] for call in read(pcap(wire.packets)).calls] == [1]


@pytest.mark.parametrize("side, segment, answered, counted", [
    (0, 0, [1, 3], "unmatched_replies"), (0, 1, [1, 2, 3], None), (0, -1, [1, 2, 3], None),
    (1, 0, [1, 3], "uncertain_calls"), (1, 1, [1, 2, 3], None), (1, -1, [1, 2, 3], None)])
def test_a_segment_that_the_capture_lost(wire, tcp, side, segment, answered, counted):
    exchange(tcp, 1)
    wire.lose(exchange(tcp, 2, 5000, 5000)[side][segment])
    exchange(tcp, 3)
    result = read(pcap(wire.packets))
    assert [call["xid"] for call in result.calls] == result.xids() == answered
    assert result.missed()[counted] == 1 if counted else not result.missed()


def test_reordered_segments_and_fragments_are_no_retransmissions():
    wire = Wire(fragment_bytes=1480, extension_headers=True)
    request, response = exchange(Tcp(wire, CLIENT6, SERVER6), 1, 5000, 5000)
    fragments = wire.udp(CLIENT6, SERVER6, write(2, 4000))
    wire.udp(SERVER6, CLIENT6, reply(2))
    for packets in (request, response, fragments):
        wire.swap(packets[0], packets[-1])
    result = read(pcap(wire.packets))
    assert result.xids() == [1, 2]
    assert [call["phases_ns"]["receive"] for call in result.calls] == [3 * STEP_NS, 2 * STEP_NS]
    assert not any(result.report["resends"].values()) and not result.missed()


def test_retransmitted_and_overlapping_segments(wire, tcp):
    exchange(tcp, 1)
    data, start = record(write(2, 900)) + record(write(3, 900)), tcp.next[CLIENT]
    for first, end in [(0, 600), (0, 600), (400, 1200), (1500, len(data)), (1200, 1500)]:
        tcp.segment(CLIENT, start + first, data[first:end])
        wire.wait(0.2)
    tcp.next[CLIENT] += len(data)
    tcp.send(SERVER, record(reply(2)) + record(reply(3)))
    tcp.segment(CLIENT, tcp.next[CLIENT] - 1, b"\0")  # A keep-alive.
    result = read(pcap(wire.packets))
    assert result.xids() == [1, 2, 3] and not result.missed()
    resends = result.report["resends"]
    assert (resends["tcp_retransmits"], resends["duplicate_calls"]) == (3, 0)


def test_a_short_snap_length_keeps_calls_sizes_and_times(wire, tcp):
    for xid in range(3):
        exchange(tcp, xid, 5000, 5000)
    whole, snapped = read(pcap(wire.packets)), read(pcap(wire.packets, snap=160))
    assert snapped.calls == whole.calls and len(whole.calls) == 3
    assert "snap length" in snapped.warnings


@FAMILIES
def test_an_offloaded_segment_with_no_ip_length(wire, client, server):
    tcp = Tcp(wire, client, server)
    tcp.send(client, record(write(1, 100_000)), size=200_000, zero_length=True)
    tcp.send(server, record(reply(1)))
    [call] = read(pcap(wire.packets)).calls
    assert (call["outcome"], call["request_bytes"]) == ("answered", len(write(1, 100_000)))


def test_a_missing_fragment_is_a_warning():
    wire = Wire(fragment_bytes=1480)
    wire.lose(wire.udp(CLIENT, SERVER, write(1, 4000))[1])
    result = read(pcap(wire.packets))
    assert result.missed() == {"incomplete_messages": 1} and "fragment" in result.warnings


def test_quoted_packets_and_other_protocols_are_no_calls(wire):
    [quoted] = Wire().udp(CLIENT, SERVER, write(1))
    wire.ip(SERVER, CLIENT, ICMP, bytes([3, 3]) + bytes(6) + quoted.ip)
    wire.udp(CLIENT, End(SERVER.address, 53), random.Random(1).randbytes(60))
    web = Tcp(wire, CLIENT, End(SERVER.address, 80))
    web.send(CLIENT, b"GET / HTTP/1.0\r\n\r\n")
    result = read(pcap(wire.packets))
    assert result.calls == [] and result.missed() == {"undecoded_bytes": 60 + 18}
    assert "no ONC RPC or Rx traffic" in result.warnings


@pytest.mark.parametrize("window, findings", [(65535, ["slow_peer"]), (0, [])])
def test_a_pause_in_a_request_is_the_clients_only_if_it_had_room_to_send(wire, tcp, window, findings):
    request = record(write(1, 3000))
    tcp.send(CLIENT, request[:1400])
    tcp.window[SERVER] = window
    tcp.signal(SERVER, ACK)
    wire.wait(1)
    tcp.window[SERVER] = 65535
    tcp.signal(SERVER, ACK)
    tcp.send(CLIENT, request[1400:])
    tcp.send(SERVER, record(reply(1)))
    assert [finding["id"] for finding in read(pcap(wire.packets)).report["findings"]] == findings


def test_a_full_window_does_not_excuse_the_pause_before_it(wire, tcp):
    request = record(write(1, 3000))
    tcp.send(CLIENT, request[:1000])
    wire.wait(1)
    tcp.send(CLIENT, request[1000:2000])
    for window, seconds in ((0, 2), (65535, 0)):
        tcp.window[SERVER] = window
        tcp.signal(SERVER, ACK)
        wire.wait(seconds)
    tcp.send(CLIENT, request[2000:])
    tcp.send(SERVER, record(reply(1)))
    [found] = read(pcap(wire.packets)).report["findings"]
    assert (found["id"], found["evidence"]["time_ns"]) == ("slow_peer", pytest.approx(1e9, rel=0.01))


@pytest.mark.parametrize("security", [0, 6], ids=["clear", "rxgk"])
def test_a_fileserver_may_answer_from_another_of_its_addresses(wire, security):
    request = rx.Packet(0x80000001, 4, 1, 1, 1, rx.Type.DATA, rx.CLIENT_INITIATED | rx.LAST,
                        security=security, body=rx.fetch_status("7.1.1"))
    wire.udp(CACHE_MANAGER, FILESERVER, request.encode())
    wire.udp(End("192.0.2.2", 7000), CACHE_MANAGER, request._replace(flags=rx.LAST).encode())
    assert [call["outcome"] for call in read(pcap(wire.packets)).calls] == ["answered"]


@pytest.mark.parametrize("security, service, status", [
    (4, rx.FILESERVER_SERVICE, "RXGK_BADKEYNO"), (6, rx.FILESERVER_SERVICE, "RXGK_EXPIRED"),
    # Ubik's votes are aborts too, with codes as large as this.
    (4, 50, "RXGK_BADKEYNO"),
], ids=["openafs", "auristor", "vote"])
def test_an_rxgk_error_has_the_name_that_its_security_class_gives_it(wire, security, service, status):
    request = rx.Packet(1, 4, 1, 1, 1, rx.Type.DATA, rx.CLIENT_INITIATED | rx.LAST, security=security,
                        service=service, body=bytes(48))
    abort = request._replace(seq=0, type=rx.Type.ABORT, flags=0, body=(1233242885).to_bytes(4, "big"))
    wire.udp(CACHE_MANAGER, FILESERVER, request.encode())
    wire.udp(FILESERVER, CACHE_MANAGER, abort.encode())
    [call] = read(pcap(wire.packets)).calls
    assert (call["outcome"], call["status"]) == ("aborted", status)


@pytest.mark.parametrize("name, operations", [
    ("GETATTR", [u32(46) + bytes(40), nfs4.getattr_()]),
    ("DELEGRETURN", [u32(34) + bytes(24), nfs4.getattr_(), u32(8) + bytes(16)]),
], ids=["asks for a directory's delegation", "sets the times first"])
def test_a_compound_is_named_for_its_purpose(wire, tcp, name, operations):
    tcp.send(CLIENT, record(nfs4.compound(1, nfs4.putfh(b"handle"), *operations)))
    assert [call["operation"] for call in read(pcap(wire.packets)).calls] == [name]


def test_both_opcodes_of_storeacl_are_one_procedure(wire):
    for number, opcode in enumerate([134, 164], 1):
        request = rx.Packet(1, 4, number, 1, number, rx.Type.DATA, rx.CLIENT_INITIATED | rx.LAST,
                            body=opcode.to_bytes(4, "big") + rx.fetch_status("7.1.1")[4:] + bytes(4))
        wire.udp(CACHE_MANAGER, FILESERVER, request.encode())
        wire.udp(FILESERVER, CACHE_MANAGER, request._replace(flags=rx.LAST).encode())
    result = read(pcap(wire.packets))
    assert [(call["procedure"], call["procedure_number"], call["volume"]) for call in result.calls] == [
        ("StoreACL", 134, 7), ("StoreACL", 164, 7)]
    assert [(row["procedure"], row["calls"]) for row in result.report["procedures"]] == [("StoreACL", 2)]


def test_more_rotated_files_than_the_usual_limit_on_open_ones(wire, tcp, tmp_path):
    for xid in range(50):
        exchange(tcp, xid)
    for index, packet in enumerate(wire.packets):
        (tmp_path / f"nfs.pcap{index}").write_bytes(pcap([packet]))
    report = process.run("prlimit", "--nofile=40:", RPCSCOPE, "report", *tmp_path.iterdir(), "--json", "-")
    assert json.loads(report)["totals"]["answered"] == 50


def test_an_output_whose_name_was_forgotten_replaces_no_capture(tmp_path):
    files = [tmp_path / "nfs.pcap0", tmp_path / "nfs.pcap1"]
    for file in files:
        file.write_bytes(pcap(mixed_traffic()))
    done = run("--html", *files)
    assert done.returncode == 1 and b"--html would replace" in done.stderr
    assert files[0].read_bytes() == files[1].read_bytes()


def test_ports_are_used_again_after_a_reset(wire, tcp):
    exchange(tcp, 1)
    tcp.send(CLIENT, record(write(2)) + record(write(3)))
    tcp.signal(CLIENT, RESET | ACK)
    wire.wait(1)
    again = Tcp(wire, CLIENT, SERVER, first_sequence=2**32 - 350)
    exchange(again, 2)
    result = read(pcap(wire.packets))
    assert {call["xid"]: (call["outcome"], call["resends"]) for call in result.calls} == {
        1: ("answered", 0), 2: ("answered", 1), 3: ("unanswered", 0)}


def test_ports_are_used_again_with_the_handshake_unseen(wire, tcp):
    exchange(tcp, 1)
    exchange(Tcp(wire, CLIENT, SERVER, handshake=False, first_sequence=3 * 2**30), 2)
    result = read(pcap(wire.packets))
    assert result.xids() == [1, 2] and result.report["resends"]["tcp_retransmits"] == 0


@pytest.mark.parametrize("seconds, warned", [(0.4, False), (3600, True)])
def test_time_going_backwards_changes_no_latency(wire, tcp, seconds, warned):
    wire.wait(1)
    exchange(tcp, 1, 5000)
    wire.wait(-seconds)
    exchange(tcp, 2, 5000)
    result = read(pcap(wire.packets))
    assert [call["total_ns"] for call in result.calls] == [4 * STEP_NS] * 2
    assert ("backwards" in result.warnings) == warned


@pytest.mark.parametrize("container", ["pcap", "pcapng"])
def test_a_cut_off_last_packet_is_a_warning(wire, tcp, container):
    exchange(tcp, 1)
    exchange(tcp, 2)
    result = read(CONTAINERS[container](wire.packets, LINKS["ethernet"])[:-10])
    assert (result.xids(), result.xids("open")) == ([1], [2]) and "cut off" in result.warnings


def test_a_cut_off_compressed_file_is_a_warning(mixed):
    result = read(COMPRESSIONS["gzip"](pcap(mixed_traffic()))[:-4])
    assert result.calls == mixed.calls and "cut off" in result.warnings


@pytest.mark.parametrize("content, cause", [
    (b"12:00:00 IP a > b\n", "not a recording or a packet capture"),
    (pcap([])[:10], "as a packet capture"),
    (pcap([], Link(105, bytes)), "802.11"),
    *[(COMPRESSIONS[name](pcap([])) + b"not a second stream", "compressed data is corrupt")
      for name in COMPRESSIONS]], ids=["text", "half a header", "wireless", *COMPRESSIONS])
def test_what_cannot_be_read_is_refused_with_its_cause(content, cause):
    done = run("-", stdin=content)
    assert done.returncode == 1 and cause in done.stderr.decode()


def test_damaged_packets_never_stop_a_report():
    chance = random.Random(1)
    damaged = []
    for packet in mixed_traffic() * 60:
        data = bytearray(packet.ip)
        for _ in range(chance.randrange(3)):
            data[chance.randrange(min(len(data), 100))] = chance.randrange(256)
        damaged.append(packet._replace(ip=bytes(data), time_ns=10**18 + len(damaged) * 10**6))
    assert read(pcap(damaged)).missed()["malformed_packets"] > 0


def test_full_tables_are_counted_and_cost_no_call():
    wire = Wire(fragment_bytes=8)
    wire.packets = [wire.udp(CLIENT, SERVER, bytes(8))[0] for _ in range(600)]
    assert read(pcap(wire.packets)).missed()["table_overflows"] == 600 - 512

    wire = Wire()
    tcp = Tcp(wire, CLIENT, SERVER)
    tcp.send(CLIENT, record(write(1)))
    for port in range(30_000):
        Tcp(wire, End("192.0.2.9", port), SERVER, handshake=False).signal(SERVER, ACK)
    tcp.send(SERVER, record(reply(1)))
    result = read(pcap(wire.packets))
    assert result.xids() == [1] and result.missed()["table_overflows"] > 0


# docs/captures.md says where these files and their counts come from.
@pytest.mark.outside_data
@NEEDS_PUBLIC
@pytest.mark.parametrize("name, expected", {
    "eth-ipv4-tcp-nfsv3.pcap.bz2": {"calls": 3331, "answered": 3331},
    "eth-ipv6-tcp-nfsv3.pcap.bz2": {"calls": 1605, "answered": 1605, "tcp_retransmits": 110},
    "eth-ipv4-tcp-nfsv41.pcap.bz2": {"calls": 527, "answered": 527, "callbacks": 1},
    "eth-ipv4-udp-nfsv3-reply-first.pcap.bz2": {"calls": 63, "answered": 63},
    "eth-ipv4-udp-nfsv3-dup-retransm.pcap.bz2": {"calls": 12, "answered": 11, "duplicate_calls": 3,
                                                 "duplicate_replies": 1},
    "afs.pcap": {"calls": 77, "answered": 76, "aborted": 1, "rx_sent": 24},
    "tcp-seq-overlap-in-fragment-12721.pcap.bz2": {"answered": 6171, "open": 1},
}.items(), ids=lambda value: value if isinstance(value, str) else "counts")
def test_public_captures(name, expected):
    result = read_files(PUBLIC / name)
    figures = {**result.report["totals"], **result.report["resends"],
               "callbacks": sum(call["procedure"].startswith("CB_") for call in result.calls)}
    assert {key: figures[key] for key in expected} == expected


@pytest.mark.outside_data
@NEEDS_PUBLIC
def test_the_lossy_public_capture_gives_every_call_that_a_search_can_pair():
    capture = bz2.decompress((PUBLIC / "eth-ipv4-tcp-nfsv3-4-41-cifs1-2.pcap.bz2").read_bytes())
    calls = [call for call in read_files("-", stdin=capture).calls if call["program"] == "nfs"]
    assert sorted(call["xid"] for call in calls) == paired_nfs_xids(capture)
    assert collections.Counter(call["outcome"] for call in calls) == {"answered": 21952}
