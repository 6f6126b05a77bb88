#include "protocol/rx/rx.h"

#include <algorithm>
#include <cstddef>
#include <limits>

#include "bpf/recognise.h"
#include "protocol/rx/afs_request.h"
#include "protocol/rx/afs_services.h"
#include "protocol/rx/afs_statuses.h"
#include "protocol/xdr_reader.h"

namespace rpcscope::protocol::rx {
namespace {

using Bytes = std::span<const std::uint8_t>;
using Body = decltype(RxPacket::body);

enum class Type : std::uint8_t {
    data = 1,
    ack,
    busy,
    abort,
    ack_all,
    challenge,
    response,
    debug,  ///< The four types between this and `version` are all PARAMS.
    version = 13,
};

namespace flag {
constexpr std::uint8_t client_initiated = 1;
constexpr std::uint8_t last_packet = 4;
constexpr std::uint8_t jumbogram = 32;  ///< On DATA only. On an ACK it means "slow start is understood".
constexpr std::uint8_t undefined = 16 | 64 | 128;
}  // namespace flag

constexpr std::uint32_t header_size = 28;
constexpr std::uint32_t longest_datagram = 65535;

constexpr std::uint32_t jumbo_header_size = 4;
constexpr std::uint32_t jumbo_stride = 1412 + jumbo_header_size;

constexpr std::size_t ack_reason_offset = 16;
constexpr std::size_t ack_count_offset = 17;
constexpr std::uint32_t ack_fixed_size = 18;
/// These two leave room for trailers longer than today's, which Rx allows a later version to add.
constexpr std::uint32_t longest_unpadded_ack = 512;
constexpr std::uint32_t longest_signal = 32;

struct Header {
    std::uint32_t epoch = 0;
    std::uint32_t cid = 0;
    std::uint32_t call_number = 0;
    std::uint32_t sequence = 0;
    std::uint32_t serial = 0;
    Type type = Type::data;
    std::uint8_t flags = 0;
    std::uint8_t security_index = 0;
    std::uint16_t service = 0;

    [[nodiscard]] bool from_client() const { return (flags & flag::client_initiated) != 0; }
};

/// What follows the header.
struct Payload {
    Bytes head;
    std::uint32_t length = 0;
};

std::optional<Header> read_header(Bytes head) {
    if (head.size() < header_size) return std::nullopt;
    XdrReader reader(head);
    Header header{reader.u32(), reader.u32(), reader.u32(), reader.u32(), reader.u32()};
    const Bytes octets = reader.fixed(XdrReader::word_size);  // type, flags, user status, security index
    header.type = Type{octets[0]};
    header.flags = octets[1];
    header.security_index = octets[3];
    header.service = static_cast<std::uint16_t>(reader.u32());  // The high half is a checksum.
    if ((header.flags & flag::undefined) != 0 || header.security_index > RX_HIGHEST_SECURITY_INDEX)
        return std::nullopt;
    return header;
}

afs::Connection connection_of(const Header& header, const Datagram& datagram) {
    return {.service = header.service,
            .security_index = header.security_index,
            .client_port = header.from_client() ? datagram.source_port : datagram.destination_port,
            .server_port = header.from_client() ? datagram.destination_port : datagram.source_port};
}

std::optional<Body> decode_data(const Header& header, const Payload& payload, const Datagram& datagram) {
    if (header.call_number == 0 || header.sequence == 0) return std::nullopt;
    // A serial is 0 once in 2^32 packets, when it wraps. In other protocols a zero word is common.
    if (header.serial == 0 && !is_known_service(header.service)) return std::nullopt;

    // Length alone does not make a jumbogram: old servers send single packets of several kilobytes.
    const bool jumbogram = (header.flags & flag::jumbogram) != 0;
    const std::uint32_t further_packets = jumbogram ? payload.length / jumbo_stride : 0;
    if (jumbogram && further_packets == 0) return std::nullopt;
    if (further_packets > std::numeric_limits<std::uint32_t>::max() - header.sequence) return std::nullopt;

    RxData data;
    data.sequence = header.sequence;
    data.packets = static_cast<std::uint16_t>(further_packets + 1);
    data.last = ((jumbogram ? datagram.last_jumbo_flags : header.flags) & flag::last_packet) != 0;
    data.bytes = payload.length - further_packets * jumbo_header_size;

    const afs::Connection connection = connection_of(header, datagram);
    if (header.from_client() && header.sequence == 1) {
        const RxRequest request = afs::decode_request(connection, payload.head,
                                                      data.last ? std::optional(data.bytes) : std::nullopt,
                                                      jumbogram ? 0 : data.bytes);
        data.procedure = request.procedure;
        data.volume = request.volume;
        data.fid = request.fid;
        data.step = request.step;
        data.transaction = request.transaction;
    } else {
        data.procedure = afs::unseen_procedure(connection);
        if (header.sequence == 1 && data.last)
            data.transaction = afs::transaction_in_reply(connection, payload.head, data.bytes);
    }
    return data;
}

std::optional<Body> decode_ack(const Header& header, const Payload& payload) {
    using Reason = RxAck::Reason;
    if (header.call_number == 0 || payload.head.size() < ack_fixed_size) return std::nullopt;
    RxAck ack;
    ack.reason = Reason{payload.head[ack_reason_offset]};
    const std::uint32_t entries = payload.head[ack_count_offset];
    if (ack.reason < Reason::requested || ack.reason > Reason::idle) return std::nullopt;
    if (payload.length < ack_fixed_size + entries) return std::nullopt;
    // A ping that probes the path's MTU is padded to any size.
    if (ack.reason != Reason::ping && payload.length > longest_unpadded_ack) return std::nullopt;

    XdrReader reader(payload.head);
    reader.u32();  // bufferSpace, maxSkew
    ack.first_packet = reader.u32();
    reader.u32();  // previousPacket
    ack.echoed_serial = reader.u32();

    // An entry past the head is left out, so that it does not read as a missing packet.
    const Bytes table = payload.head.subspan(ack_fixed_size);
    ack.count = static_cast<std::uint8_t>(std::min<std::size_t>(entries, table.size()));
    for (std::size_t index = 0; index < ack.count; ++index) ack.received[index] = (table[index] & 1U) != 0;
    return ack;
}

/// With call number 0 it ends the whole connection.
std::optional<Body> decode_abort(const Header& header, const Payload& payload) {
    XdrReader reader(payload.head);
    const RxAbort abort{static_cast<std::int32_t>(reader.u32())};
    if (!reader.ok() || payload.length > longest_signal) return std::nullopt;
    constexpr std::uint8_t yfs_rxgk = 6;
    if (afs::is_rxgk_code(abort.code)) return RxAbort{abort.code, header.security_index == yfs_rxgk};
    // Ubik votes yes by returning the time of day, which Rx sends like any other code but 0.
    constexpr std::int32_t earliest_vote = 1'000'000'000;
    if (header.service == afs::vote_service && abort.code >= earliest_vote) return RxAbort::success();
    return abort;
}

std::optional<Body> decode_call_signal(RxSignal signal, const Header& header, const Payload& payload) {
    if (header.call_number == 0 || payload.length > longest_signal) return std::nullopt;
    return signal;
}

/// The server challenges and the client responds, on a connection that has security and outside any call.
std::optional<Body> decode_handshake(RxSignal signal, const Header& header, const Payload& payload) {
    if (header.call_number != 0 || header.security_index == 0 || payload.length == 0) return std::nullopt;
    if (header.from_client() != (signal == RxSignal::response)) return std::nullopt;
    return signal;
}

std::optional<Body> decode_body(const Header& header, const Payload& payload, const Datagram& datagram) {
    switch (header.type) {
        case Type::data: return decode_data(header, payload, datagram);
        case Type::ack: return decode_ack(header, payload);
        case Type::busy: return decode_call_signal(RxSignal::busy, header, payload);
        case Type::abort: return decode_abort(header, payload);
        case Type::ack_all: return decode_call_signal(RxSignal::ack_all, header, payload);
        case Type::challenge: return decode_handshake(RxSignal::challenge, header, payload);
        case Type::response: return decode_handshake(RxSignal::response, header, payload);
        default: return std::nullopt;
    }
}

}  // namespace

bool is_ignored(std::span<const std::uint8_t> head) {
    const std::optional<Header> header = read_header(head);
    return header && header->type >= Type::debug && header->type <= Type::version;
}

std::optional<RxPacket> decode(const Datagram& datagram) {
    if (datagram.length > longest_datagram) return std::nullopt;
    const Bytes head = datagram.head.first(std::min<std::size_t>(datagram.head.size(), datagram.length));
    const std::optional<Header> header = read_header(head);
    if (!header || header->service == 0) return std::nullopt;

    const Payload payload{head.subspan(header_size), datagram.length - header_size};
    const std::optional<Body> body = decode_body(*header, payload, datagram);
    if (!body) return std::nullopt;
    return RxPacket{.epoch = header->epoch,
                    .cid = header->cid,
                    .call_number = header->call_number,
                    .serial = header->serial,
                    .from_client = header->from_client(),
                    .body = *body};
}

std::optional<RxPacket> decode_unsealed(std::span<const std::uint8_t> wire_header,
                                        std::span<const std::uint8_t> request) {
    const std::optional<Header> header = read_header(wire_header);
    if (!header || request.size() < XdrReader::word_size) return std::nullopt;
    return RxPacket{.epoch = header->epoch,
                    .cid = header->cid,
                    .call_number = header->call_number,
                    .serial = header->serial,
                    .from_client = true,
                    .body = afs::decode_unsealed_request(header->service, request)};
}

bool is_known_service(std::uint32_t service) {
    return afs::find_service(service) != nullptr;
}

}  // namespace rpcscope::protocol::rx
