#pragma once

#include <array>
#include <compare>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>

#include "base/enum_name.h"

namespace rpcscope::inline events {

/// An IP address. IPv4 is held in its IPv4-mapped form, so dual-stack sockets need no special case.
struct Address {
    std::array<std::uint8_t, 16> bytes{};

    static Address from_ipv4(const void* four_bytes);
    static Address from_ipv6(const void* sixteen_bytes);
    static std::optional<Address> parse(const std::string& text);

    [[nodiscard]] bool is_ipv4() const;
    [[nodiscard]] bool is_wildcard() const;

    bool operator==(const Address&) const = default;
    auto operator<=>(const Address&) const = default;

    template <typename Hash>
    friend Hash AbslHashValue(Hash hash, const Address& address) {
        return Hash::combine_contiguous(std::move(hash), address.bytes.data(), address.bytes.size());
    }
};

struct Endpoint {
    Address address;
    std::uint16_t port = 0;

    bool operator==(const Endpoint&) const = default;
    auto operator<=>(const Endpoint&) const = default;

    template <typename Hash>
    friend Hash AbslHashValue(Hash hash, const Endpoint& endpoint) {
        return Hash::combine(std::move(hash), endpoint.address, endpoint.port);
    }
};

/// "192.0.2.1" or "2001:db8::1".
std::string to_string(const Address& address);
/// "192.0.2.1:2049" or "[2001:db8::1]:2049".
std::string to_string(const Endpoint& endpoint);

enum class Transport : std::uint8_t { tcp, udp };

constexpr std::string_view name_of(Transport transport) {
    return enum_name(transport, "tcp", "udp");
}

/// Names one socket for as long as the source runs; unlike a descriptor it is never reused.
using SocketId = std::uint64_t;

/// A TCP connection, or a UDP socket's traffic with one peer.
struct Flow {
    SocketId socket = 0;
    Endpoint local;
    Endpoint peer;
    Transport transport = Transport::tcp;
};

}  // namespace rpcscope::inline events
