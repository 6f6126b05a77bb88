#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <stdexcept>
#include <string>
#include <string_view>

#include "source/recording/format.h"

// The numbers that a recording is made of: LEB128 varints, zigzag for signed values, and a few fixed words.
namespace rpcscope::source::recording {

inline constexpr unsigned varint_bits = 7;
inline constexpr std::uint8_t varint_continues = 0x80;

/// Bytes that no version of the writer produces.
struct Damage : std::runtime_error {
    using std::runtime_error::runtime_error;
};

inline void append_varint(std::string& out, std::uint64_t value) {
    for (; value >= varint_continues; value >>= varint_bits)
        out += static_cast<char>(value | varint_continues);
    out += static_cast<char>(value);
}

inline void append_signed(std::string& out, std::int64_t value) {
    append_varint(out, static_cast<std::uint64_t>(value) << 1U ^ static_cast<std::uint64_t>(value >> 63));
}

inline std::string word_of(std::uint32_t value) {
    std::string bytes;
    for (std::size_t index = 0; index < word_bytes; ++index) bytes += static_cast<char>(value >> (8 * index));
    return bytes;
}

inline std::uint32_t value_of_word(std::string_view bytes) {
    std::uint32_t value = 0;
    for (std::size_t index = 0; index < word_bytes; ++index)
        value |= std::uint32_t{static_cast<std::uint8_t>(bytes[index])} << (8 * index);
    return value;
}

/// Throws Damage rather than read past its end.
class Cursor {
  public:
    Cursor() = default;
    explicit Cursor(std::string_view bytes) : next_(bytes.data()), end_(bytes.data() + bytes.size()) {}

    [[nodiscard]] bool empty() const { return next_ == end_; }
    [[nodiscard]] std::size_t size() const { return static_cast<std::size_t>(end_ - next_); }

    /// Most numbers take one byte, which costs less to read than a function call does.
    [[gnu::always_inline]] std::uint64_t varint() {
        if (!empty() && static_cast<std::uint8_t>(*next_) < varint_continues)
            return static_cast<std::uint8_t>(*next_++);
        return varint_of_word();
    }

    [[gnu::always_inline]] std::uint64_t varint_up_to(std::uint64_t most) {
        const std::uint64_t value = varint();
        if (value > most) fail("a number is out of range");
        return value;
    }

    std::int64_t signed_within(std::int64_t least, std::int64_t most) {
        const std::uint64_t zigzag = varint();
        const auto value = static_cast<std::int64_t>(zigzag >> 1U ^ (0 - (zigzag & 1U)));
        if (value < least || value > most) fail("a time or number is out of range");
        return value;
    }

    /// A length, and that many bytes.
    [[gnu::always_inline]] std::string_view counted_bytes() {
        const std::uint64_t length = varint();
        if (length > size()) fail("a length runs past the end of its record");
        next_ += length;
        return {next_ - length, length};
    }

    /// Kept out of line, so that the checks stay small enough to be inlined.
    [[noreturn, gnu::cold, gnu::noinline]] static void fail(const char* what) { throw Damage(what); }

  private:
    /// With no branch on its length, which the times in a recording make unpredictable.
    [[gnu::noinline]] std::uint64_t varint_of_word() {
        static_assert(std::endian::native == std::endian::little);
        std::uint64_t word = 0;
        if (size() < sizeof word) return varint_by_bytes();
        std::memcpy(&word, next_, sizeof word);
        const std::uint64_t last_bytes = ~word & 0x8080808080808080;
        if (last_bytes == 0) return varint_by_bytes();
        next_ += std::countr_zero(last_bytes) / 8 + 1;
        word &= last_bytes ^ (last_bytes - 1);
        word = (word & 0x007f007f007f007f) | (word & 0x7f007f007f007f00) >> 1U;
        word = (word & 0x00003fff00003fff) | (word & 0x3fff00003fff0000) >> 2U;
        return (word & 0x000000000fffffff) | (word & 0x0fffffff00000000) >> 4U;
    }

    std::uint64_t varint_by_bytes() {
        std::uint64_t value = 0;
        for (unsigned shift = 0; shift < 64 && !empty(); shift += varint_bits) {
            const auto byte = static_cast<std::uint8_t>(*next_++);
            value |= std::uint64_t{byte & (varint_continues - 1U)} << shift;
            if (byte < varint_continues) return value;
        }
        fail("a number has no end");
    }

    const char* next_ = nullptr;
    const char* end_ = nullptr;
};

}  // namespace rpcscope::source::recording
