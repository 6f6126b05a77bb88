#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

// The container of a recording, and its limits. docs/recordings.md describes it.
namespace rpcscope::source::recording {

/// As in PNG, the first and last bytes show a transfer that treated the file as text.
inline constexpr std::string_view magic = "\x89rpcscope\r\n\x1a";
inline constexpr std::uint32_t format_version = 1;
/// The version and each block's length are little-endian words.
inline constexpr std::size_t word_bytes = 4;

/// The kinds of record that are not events. Events are numbered in layouts.h.
enum class Control : std::uint8_t { end, forget_definitions, module, stack, label, flow };
inline constexpr std::uint64_t first_event_kind = 16;

inline constexpr std::size_t max_block_bytes = std::size_t{64} << 20;
inline constexpr std::size_t max_text_bytes = std::size_t{16} << 10;
inline constexpr std::size_t max_list_length = std::size_t{1} << 18;

/// The writer starts its tables afresh, between two events, once they take this much of a reader's memory.
inline constexpr std::size_t usual_table_bytes = std::size_t{16} << 20;
/// It leaves room for the definitions of the largest event.
inline constexpr std::size_t max_table_bytes = std::size_t{128} << 20;

/// 18 years. Sums and differences of a few such times stay within 64 bits.
inline constexpr std::int64_t max_nanoseconds = std::int64_t{1} << 59;
/// The year 2189.
inline constexpr std::int64_t max_wall_nanoseconds = std::int64_t{3} << 61;

}  // namespace rpcscope::source::recording
