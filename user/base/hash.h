#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>
#include <type_traits>

namespace rpcscope::inline base {

/// XXH3. Unlike Abseil's hash it is the same in every run, so a replayed stream gives the same result.
std::uint64_t hash_bytes(std::span<const std::byte> bytes, std::uint64_t seed = 0);

/// The same for a few values, as in stable_hash(socket, peer, xid). Their types are part of the key.
template <typename... Values>
std::uint64_t stable_hash(const Values&... values) {
    static_assert((std::has_unique_object_representations_v<Values> && ...), "padding would be hashed");
    std::array<std::byte, (sizeof values + ...)> bytes;
    std::byte* next = bytes.data();
    ((std::memcpy(next, &values, sizeof values), next += sizeof values), ...);
    return hash_bytes(bytes);
}

}  // namespace rpcscope::inline base
