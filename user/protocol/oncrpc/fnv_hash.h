#pragma once

#include <cstdint>
#include <optional>
#include <span>

namespace rpcscope::protocol {

/// 64-bit FNV-1a. A call's `object` is made from it and is a released value, so it cannot become base/hash.h.
class FnvHash {
  public:
    void add(std::span<const std::uint8_t> bytes) {
        for (const std::uint8_t byte : bytes) add_byte(byte);
    }

    void add(std::uint32_t word) {
        for (const unsigned shift : {24U, 16U, 8U, 0U}) add_byte(static_cast<std::uint8_t>(word >> shift));
    }

    [[nodiscard]] std::uint64_t value() const { return value_; }

  private:
    static constexpr std::uint64_t offset_basis = 0xcbf29ce484222325;
    static constexpr std::uint64_t prime = 0x100000001b3;

    void add_byte(std::uint8_t byte) { value_ = (value_ ^ byte) * prime; }

    std::uint64_t value_ = offset_basis;
};

/// Empty for a handle of no bytes, which is also what XdrReader gives for one that is cut short.
inline std::optional<std::uint32_t> hash_file_handle(std::span<const std::uint8_t> handle) {
    if (handle.empty()) return std::nullopt;
    FnvHash hash;
    hash.add(handle);
    return static_cast<std::uint32_t>(hash.value() ^ (hash.value() >> 32U));
}

}  // namespace rpcscope::protocol
