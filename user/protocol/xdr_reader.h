#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

namespace rpcscope::protocol {

/// Reads XDR (RFC 4506) from bytes that may stop anywhere. After a read that does not fit, ok() stays false
/// and every read gives zero or nothing, so a caller reads a group of fields and then checks once.
class XdrReader {
  public:
    using Bytes = std::span<const std::uint8_t>;
    static constexpr std::size_t word_size = 4;

    explicit XdrReader(Bytes bytes) : rest_(bytes) {}

    [[nodiscard]] bool ok() const { return ok_; }

    void fail() {
        ok_ = false;
        rest_ = {};
    }

    std::uint32_t u32() {
        std::uint32_t value = 0;
        for (const std::uint8_t byte : fixed(word_size)) value = (value << 8U) | byte;
        return value;
    }

    /// `opaque data[size]`, without its padding.
    Bytes fixed(std::uint32_t size) {
        const std::uint64_t padded = (std::uint64_t{size} + word_size - 1) / word_size * word_size;
        if (padded > rest_.size()) {
            fail();
            return {};
        }
        const Bytes bytes = rest_.first(size);
        rest_ = rest_.subspan(padded);
        return bytes;
    }

    /// `opaque data<>` or a string.
    Bytes opaque() { return fixed(u32()); }

    /// Steps over an `opaque data<>` and gives a reader for as much of it as is there.
    XdrReader nested() {
        const std::uint32_t size = u32();
        XdrReader inner = *this;
        if (size < rest_.size()) inner.rest_ = rest_.first(size);
        fixed(size);
        return inner;
    }

  private:
    Bytes rest_;
    bool ok_ = true;
};

/// Functions that step over one XDR type. They compose, so a table can spell out a structure as its RFC does.
namespace xdr {

using Skip = void (*)(XdrReader&);

template <std::uint32_t Size>
void fixed(XdrReader& reader) {
    reader.fixed(Size);
}

inline void opaque(XdrReader& reader) {
    reader.opaque();
}

/// Ends the reading, where the layout of what follows is not known.
inline void unknown(XdrReader& reader) {
    reader.fail();
}

template <Skip... Fields>
void fields([[maybe_unused]] XdrReader& reader) {
    (Fields(reader), ...);
}

/// A counted array of a structure. An optional value is encoded as an array of at most one.
template <Skip First, Skip... Rest>
void array_of(XdrReader& reader) {
    // Each element takes bytes, so the end of the input bounds a hostile count.
    for (std::uint32_t left = reader.u32(); left > 0 && reader.ok(); --left) fields<First, Rest...>(reader);
}

/// A union with one arm for each discriminant from 0 up.
template <Skip... Arms>
void one_of(XdrReader& reader) {
    const std::uint32_t chosen = reader.u32();
    if (chosen >= sizeof...(Arms)) reader.fail();
    std::uint32_t arm = 0;
    ((arm++ == chosen ? Arms(reader) : void()), ...);
}

inline constexpr Skip nothing = fields<>;
inline constexpr Skip u32 = fixed<4>;
inline constexpr Skip u64 = fixed<8>;
inline constexpr Skip boolean = u32;

}  // namespace xdr
}  // namespace rpcscope::protocol
