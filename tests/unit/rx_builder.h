#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "events/rx_packet.h"
#include "unit/xdr_builder.h"

// Builds the UDP payloads of Rx:
//     rx_data({.call_number = 3}, {132, volume, vnode, unique})
namespace rpcscope::test {

enum class RxType : std::uint8_t {
    data = 1,
    ack,
    busy,
    abort,
    ack_all,
    challenge,
    response,
    debug,
    params,
    version = 13,
};

namespace rx_flag {
inline constexpr std::uint8_t client = 1;
inline constexpr std::uint8_t request_ack = 2;
inline constexpr std::uint8_t last = 4;
inline constexpr std::uint8_t more = 8;
inline constexpr std::uint8_t jumbogram = 32;
inline constexpr std::uint8_t slow_start = 32;
}  // namespace rx_flag

/// By default, that of a one-packet request to a fileserver.
struct RxHeader {
    std::uint32_t epoch = 0x9abcdef0;
    std::uint32_t cid = 0x1234560;
    std::uint32_t call_number = 1;
    std::uint32_t sequence = 1;
    std::uint32_t serial = 1;
    std::uint8_t flags = rx_flag::client | rx_flag::last;
    std::uint8_t security_index = 0;
    std::uint16_t service = 1;
};

using RxBytes = std::vector<std::uint8_t>;

inline RxBytes rx_packet(RxType type, const RxHeader& header, const RxBytes& body = {}) {
    RxBytes bytes = Xdr{header.epoch, header.cid, header.call_number, header.sequence, header.serial}.bytes();
    const RxBytes service = Xdr{header.service}.bytes();
    for (const std::uint8_t byte :
         {static_cast<std::uint8_t>(type), header.flags, std::uint8_t{0}, header.security_index})
        bytes.push_back(byte);
    bytes.insert(bytes.end(), service.begin(), service.end());
    bytes.insert(bytes.end(), body.begin(), body.end());
    return bytes;
}

inline RxBytes rx_data(const RxHeader& header, const Xdr& body) {
    return rx_packet(RxType::data, header, body.bytes());
}

/// `full_packets` that start with `start`, then one of `last_bytes`, which takes the header's flags.
inline RxBytes rx_jumbogram(RxHeader header, unsigned full_packets, unsigned last_bytes,
                            const Xdr& start = {}) {
    const std::uint8_t last_flags = header.flags;
    header.flags = static_cast<std::uint8_t>((last_flags & rx_flag::client) | rx_flag::jumbogram);
    RxBytes body = start.bytes();
    for (unsigned packet = 1; packet <= full_packets; ++packet) {
        body.resize(packet * std::size_t{1416});
        body[body.size() - 4] = packet == full_packets ? last_flags : header.flags;
    }
    body.resize(body.size() + last_bytes);
    return rx_packet(RxType::data, header, body);
}

/// `received` has a '1' or a '0' for each packet from `first_packet` on.
inline RxBytes rx_ack(const RxHeader& header, RxAck::Reason reason, std::uint32_t first_packet,
                      std::uint32_t echoed_serial, std::string_view received = "") {
    RxBytes body = Xdr{0, first_packet, first_packet, echoed_serial}.bytes();
    body.push_back(static_cast<std::uint8_t>(reason));
    body.push_back(static_cast<std::uint8_t>(received.size()));
    for (const char entry : received) body.push_back(entry == '1' ? 1 : 0);
    body.resize(body.size() + 3);
    const RxBytes trailer = Xdr{5692, 1444, 32, 4}.bytes();  // Two MTUs, the window, packets a jumbogram.
    body.insert(body.end(), trailer.begin(), trailer.end());
    return rx_packet(RxType::ack, header, body);
}

inline RxBytes rx_abort(const RxHeader& header, std::int32_t code) {
    return rx_packet(RxType::abort, header, Xdr{static_cast<std::uint32_t>(code)}.bytes());
}

}  // namespace rpcscope::test
