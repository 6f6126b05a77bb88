"""`rpcscope report` on each form of pcapng and of compression, and on files that are cut or damaged."""

import random

import pytest

from labs.pcap import COMPRESSIONS, LINKS, Link, Section, pcap, pcapng, piped_through
from labs.pcap_report import read, run
from labs.pcap_traffic import START_NS, Tcp, Wire
from labs.rpc import record
from test_captures import CLIENT, SERVER, exchange, live_machine, mixed, mixed_traffic, reply, write

__all__ = ["live_machine", "mixed"]

SECTION = Section()
START = SECTION.header() + SECTION.interface()
SMALL_BLOCKS = pytest.mark.parametrize("command", ["gzip", "bzip2 -1", "xz -0", "zstd", "lz4 -B4"])
frame = LINKS["ethernet"].frame


def test_sections_may_differ_in_byte_order_and_link_type(mixed):
    packets = mixed_traffic()
    result = read(pcapng(packets[:50], order=">") + pcapng(packets[50:99], LINKS["sll2"])
                  + pcapng(packets[99:], LINKS["raw"], ">"))
    assert result.calls == mixed.calls and not result.warnings


@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize("resolution, per_second", [(6, 10**6), (12, 10**12), (0x80 | 40, 2**40)])
def test_times_follow_an_interfaces_resolution_and_offset(mixed, order, resolution, per_second):
    section = Section(order)
    options = {2: b"eth", 9: bytes([resolution]), 14: section.pack("q", START_NS // 10**9)}
    blocks = [section.packet(-((START_NS - packet.time_ns) * per_second // 10**9), frame(packet))
              for packet in mixed_traffic()]
    assert read(section.header() + section.interface(options=options) + b"".join(blocks)).calls == mixed.calls


def test_old_packet_blocks_are_read_and_unknown_blocks_are_passed(mixed):
    blocks = [SECTION.block(2, "HH4I", 0, 0, *divmod(packet.time_ns, 2**32), *[len(frame(packet))] * 2,
                            data=frame(packet)) + SECTION.block(0xbad, "I", 1) for packet in mixed_traffic()]
    assert read(START + b"".join(blocks)).calls == mixed.calls


def test_packets_without_a_time_are_counted_with_a_warning(mixed):
    packets = mixed_traffic()
    result = read(START + b"".join(SECTION.block(3, "I", len(frame(packet)), data=frame(packet))
                                   for packet in packets))
    assert [call["procedure"] for call in result.calls] == [call["procedure"] for call in mixed.calls]
    assert f".txt: {len(packets)}; their calls' times mean nothing" in result.warnings


def test_the_drops_that_a_file_admits_are_a_warning():
    def statistics(card, system):
        counts = {5: SECTION.pack("Q", card), 7: SECTION.pack("Q", system)}
        return SECTION.block(5, "3I", 0, 0, 0, options=counts)

    whole = pcapng(mixed_traffic())
    assert "was captured: 47;" in read(whole + statistics(1, 2) + statistics(3, 4) + whole[:len(START)]
                                       + statistics(40, 0)).warnings
    assert not read(whole + statistics(0, 0)).warnings


def test_batches_from_two_interfaces_are_put_in_order():
    wire = Wire()
    for xid in range(20):
        wire.udp(CLIENT, SERVER, write(xid))
        wire.udp(SERVER, CLIENT, reply(xid))
    replies = [SECTION.packet(packet.time_ns, packet.ip, 1) for packet in wire.packets[1::2]]
    calls = [SECTION.packet(packet.time_ns, frame(packet)) for packet in wire.packets[::2]]
    result = read(START + SECTION.interface(LINKS["raw"]) + b"".join(replies + calls))
    assert result.calls == read(pcap(wire.packets)).calls and len(result.xids()) == 20


def test_an_interface_that_cannot_be_read_is_named_and_costs_no_other(mixed):
    wireless = SECTION.interface(Link(105, bytes)) + SECTION.packet(START_NS, bytes(40), 1) * 3
    result = read(START + wireless + pcapng(mixed_traffic())[len(START):])
    assert result.calls == mixed.calls and "3 with 802.11 (link type 105)" in result.warnings


@pytest.mark.parametrize("block, cause", [
    (SECTION.pack("II", 6, 2**31), "claims 2147483648 bytes"),
    (SECTION.pack("II", 6, 0), "claims 0 bytes"),
    (SECTION.pack("III", 9, 12, 16), "two lengths"),
    (SECTION.block(6, "I", 0), "too short"),
    (SECTION.block(6, "5I", 0, 0, 0, 99, 99), "longer than its block"),
    (SECTION.packet(0, b"", 7), "interface 7 is not described"),
    (SECTION.packet(2**64 - 1, b""), "1970 to 2106"),
    (SECTION.interface(options={9: b"\x7f"}), "resolution"),
], ids=lambda value: value if isinstance(value, str) else "")
def test_a_damaged_block_is_named_and_what_precedes_it_is_kept(mixed, block, cause):
    result = read(pcapng(mixed_traffic()) + block)
    assert result.calls == mixed.calls and cause in result.warnings


@pytest.fixture(scope="module")
def noisy():
    """100 calls in 400 kB that do not compress."""
    tcp = Tcp(wire := Wire(), CLIENT, SERVER)
    for xid in range(100):
        tcp.send(CLIENT, record(write(xid) + random.Random(xid).randbytes(4000)), size=9000)
        tcp.send(SERVER, record(reply(xid)))
    return pcap(wire.packets)


@SMALL_BLOCKS
def test_a_cut_off_compressed_file_gives_what_its_own_tool_finds(noisy, command):
    cut = piped_through(*command.split(), "-c")(noisy)[:350_000]
    held = piped_through("sh", "-c", f"{command.split()[0]} -dc; true")(cut)
    result = read(cut)
    out_of_reach = 0 if command == "gzip" else 65536
    assert len(result.xids()) >= len(read(held[:len(held) - out_of_reach]).xids()) > 40
    assert "cut off" in result.warnings


@SMALL_BLOCKS
def test_a_changed_byte_in_a_compressed_file_is_an_error(noisy, command):
    data = bytearray(piped_through(*command.split(), "-c")(noisy))
    data[len(data) // 2] ^= 1
    done = run("-", stdin=bytes(data))
    assert done.returncode == 1 and b"compressed data is corrupt" in done.stderr


def test_a_compressed_file_cut_before_its_first_block_says_so():
    done = run("-", stdin=COMPRESSIONS["zstd"](pcap(mixed_traffic()))[:-50])
    assert done.returncode == 1 and b"cut off too early" in done.stderr


def test_a_zstd_window_over_the_limit_is_named_with_a_way_round_it():
    exchange(Tcp(wire := Wire(), CLIENT, SERVER), 1)
    assert read(piped_through("zstd", "--long=27")(pcap(wire.packets))).xids() == [1]
    done = run("-", stdin=piped_through("zstd", "--long=31")(pcap(wire.packets)))
    assert done.returncode == 1 and b"corrupt" not in done.stderr
    assert b"window is over the limit of 128 MiB" in done.stderr and b"zstd -dc --long=31" in done.stderr
