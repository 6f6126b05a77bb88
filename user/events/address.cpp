#include "events/address.h"

#include <arpa/inet.h>

#include <algorithm>
#include <cstring>

namespace rpcscope::inline events {
namespace {

constexpr std::array<std::uint8_t, 12> ipv4_mapped_prefix{0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0xff, 0xff};

}  // namespace

Address Address::from_ipv4(const void* four_bytes) {
    Address address;
    std::ranges::copy(ipv4_mapped_prefix, address.bytes.begin());
    std::memcpy(&address.bytes[ipv4_mapped_prefix.size()], four_bytes, 4);
    return address;
}

Address Address::from_ipv6(const void* sixteen_bytes) {
    Address address;
    std::memcpy(address.bytes.data(), sixteen_bytes, address.bytes.size());
    return address;
}

std::optional<Address> Address::parse(const std::string& text) {
    std::array<std::uint8_t, 16> bytes{};
    if (inet_pton(AF_INET, text.c_str(), bytes.data()) == 1) return from_ipv4(bytes.data());
    if (inet_pton(AF_INET6, text.c_str(), bytes.data()) == 1) return from_ipv6(bytes.data());
    return std::nullopt;
}

bool Address::is_ipv4() const {
    return std::equal(ipv4_mapped_prefix.begin(), ipv4_mapped_prefix.end(), bytes.begin());
}

bool Address::is_wildcard() const {
    const auto* first = is_ipv4() ? &bytes[ipv4_mapped_prefix.size()] : bytes.data();
    return std::all_of(first, bytes.data() + bytes.size(), [](std::uint8_t byte) { return byte == 0; });
}

std::string to_string(const Address& address) {
    std::array<char, INET6_ADDRSTRLEN> text{};
    if (address.is_ipv4()) {
        inet_ntop(AF_INET, &address.bytes[ipv4_mapped_prefix.size()], text.data(), text.size());
    } else {
        inet_ntop(AF_INET6, address.bytes.data(), text.data(), text.size());
    }
    return text.data();
}

std::string to_string(const Endpoint& endpoint) {
    const std::string host = to_string(endpoint.address);
    return (endpoint.address.is_ipv4() ? host : "[" + host + "]") + ":" + std::to_string(endpoint.port);
}

}  // namespace rpcscope::inline events
