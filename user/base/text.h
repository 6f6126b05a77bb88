#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

// Names from the target are arbitrary bytes. These functions keep them from being anything but text.
namespace rpcscope::inline base {

struct Character {
    std::string_view bytes;
    std::optional<char32_t> code;  ///< Empty for a single byte that is not UTF-8.
};

/// Removes the first character from a text that is not empty.
Character take_character(std::string_view& text);

/// Each byte that is not UTF-8 becomes U+FFFD.
std::string valid_utf8(std::string_view text);

/// Valid UTF-8 that cannot steer a terminal: other bytes, and control characters, become "\x1b".
std::string printable(std::string_view text);

/// The columns that printable text takes: two for a wide character, none for an accent or a colour sequence.
std::size_t display_width(std::string_view text);

/// Printable text without colours, cut to at most `width` columns with ".." at the cut.
std::string clip(std::string_view text, std::size_t width);

/// The same with ".." in the middle, for names that differ at either end.
std::string shortened(std::string_view text, std::size_t width);

}  // namespace rpcscope::inline base
