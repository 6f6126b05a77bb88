#pragma once

#include <cstddef>
#include <string>
#include <string_view>

// Names from the target are arbitrary bytes. These functions keep them from being anything but text.
namespace rpcscope {

/// Valid UTF-8 that cannot steer a terminal: other bytes, and control characters, become "\x1b".
std::string printable(std::string_view text);

/// Appends a quoted JSON string in plain ASCII. Invalid UTF-8 becomes U+FFFD.
void append_json_string(std::string& out, std::string_view text);

/// The columns that printable text takes, at one a character and none for a colour sequence.
std::size_t display_width(std::string_view text);

/// Printable text without colours, cut to `width` columns with ".." at the cut.
std::string clip(std::string_view text, std::size_t width);

}  // namespace rpcscope
