#pragma once

#include <algorithm>
#include <cstdint>
#include <span>

#include "base/hash.h"
#include "base/time.h"
#include "events/address.h"

namespace rpcscope::source::capture {

/// A run of bytes on the wire, of which a short snap length keeps only the first.
struct Payload {
    std::span<const std::uint8_t> seen;
    std::uint32_t length = 0;

    [[nodiscard]] Payload first(std::uint32_t bytes) const {
        return {seen.first(std::min<std::size_t>(bytes, seen.size())), std::min(bytes, length)};
    }
    [[nodiscard]] Payload after(std::uint32_t bytes) const {
        return {seen.subspan(std::min<std::size_t>(bytes, seen.size())), length - std::min(bytes, length)};
    }

    [[nodiscard]] bool shows(std::size_t bytes) const { return seen.size() >= bytes; }
    /// Big-endian. The caller has checked that the bytes are shown.
    [[nodiscard]] std::uint16_t u16(std::size_t offset) const { return seen[offset] << 8 | seen[offset + 1]; }
    [[nodiscard]] std::uint32_t u32(std::size_t offset) const {
        return std::uint32_t{u16(offset)} << 16 | u16(offset + 2);
    }
};

/// The times of the first and the last packet that carried something.
struct Interval {
    Time first{};
    Time last{};

    void include(const Interval& other) {
        first = std::min(first, other.first);
        last = std::max(last, other.last);
    }
};

/// Where a packet was seen.
struct Vantage {
    enum class Kind : std::uint8_t {
        one_interface,
        any_unnamed,  ///< `-i any`, with only the packet's direction to tell interfaces apart.
        any_named,
    };

    Kind kind = Kind::one_interface;
    std::uint32_t file = 0;
    std::uint32_t port = 0;       ///< Which of the file's interfaces.
    std::uint32_t interface = 0;  ///< Which of those behind `any`, with the direction.
    std::uint64_t network = 0;    ///< Stands for the tunnels that it came out of; 0 for none.

    void enter_network(std::uint64_t id) { network = stable_hash(network, id) | 1U; }
    /// The same in each of a series of rotated files.
    [[nodiscard]] std::uint64_t path() const { return (std::uint64_t{port} << 32 | interface) ^ network; }

    bool operator==(const Vantage&) const = default;
};

struct IpPacket {
    Interval times;
    Vantage vantage;
    Address source;
    Address destination;
    std::uint8_t protocol = 0;
    std::uint32_t id = 0;  ///< 0 if it has none.
    std::uint32_t fragment_offset = 0;
    bool more_fragments = false;
    Payload payload;

    [[nodiscard]] bool is_fragment() const { return more_fragments || fragment_offset != 0; }
    /// TCP and UDP both start with their ports.
    [[nodiscard]] Endpoint sender() const { return {source, payload.u16(0)}; }
    [[nodiscard]] Endpoint receiver() const { return {destination, payload.u16(2)}; }
};

}  // namespace rpcscope::source::capture
