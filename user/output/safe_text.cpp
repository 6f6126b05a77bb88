#include "output/safe_text.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <optional>

namespace rpcscope {
namespace {

constexpr std::uint32_t replacement_character = 0xfffd;

struct Character {
    std::string_view bytes;
    std::optional<std::uint32_t> code;  ///< Empty for a single byte that is not UTF-8.
};

bool is_continuation(char byte) {
    return (static_cast<unsigned char>(byte) & 0xc0U) == 0x80;
}

/// RFC 3629, section 3.
Character first_character(std::string_view text) {
    constexpr std::array<std::uint32_t, 5> lowest_of_length{0, 0, 0x80, 0x800, 0x10000};
    const auto lead = static_cast<unsigned char>(text.front());
    const auto length = static_cast<std::size_t>(std::countl_one(lead));
    if (length == 0) return {text.substr(0, 1), lead};

    const Character invalid{text.substr(0, 1), std::nullopt};
    if (length == 1 || length > 4 || length > text.size()) return invalid;
    std::uint32_t code = lead & (0x7fU >> length);
    for (const char byte : text.substr(1, length - 1)) {
        if (!is_continuation(byte)) return invalid;
        code = code << 6U | (static_cast<unsigned char>(byte) & 0x3fU);
    }
    if (code < lowest_of_length[length] || code > 0x10ffff || (code >= 0xd800 && code <= 0xdfff))
        return invalid;
    return {text.substr(0, length), code};
}

Character take_character(std::string_view& text) {
    const Character character = first_character(text);
    text.remove_prefix(character.bytes.size());
    return character;
}

/// C0 and C1 controls, line separators, and the marks that reorder bidirectional text.
bool is_control(std::uint32_t code) {
    return code < 0x20 || (code >= 0x7f && code < 0xa0) || code == 0x200e || code == 0x200f ||
           (code >= 0x2028 && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
}

bool needs_no_escape(std::uint32_t code) {
    return code >= 0x20 && code < 0x7f && code != '"' && code != '\\';
}

void append_json_character(std::string& out, std::uint32_t code) {
    if (needs_no_escape(code)) {
        out += static_cast<char>(code);
    } else if (code == '"' || code == '\\') {
        out += {'\\', static_cast<char>(code)};
    } else if (code < 0x10000) {
        out += fmt::format("\\u{:04x}", code);
    } else {
        out +=
            fmt::format("\\u{:04x}\\u{:04x}", 0xd800 + ((code - 0x10000) >> 10U), 0xdc00 + (code & 0x3ffU));
    }
}

}  // namespace

std::string printable(std::string_view text) {
    std::string out;
    while (!text.empty()) {
        const Character character = take_character(text);
        if (character.code && !is_control(*character.code)) {
            out += character.bytes;
            continue;
        }
        for (const char byte : character.bytes)
            out += fmt::format("\\x{:02x}", static_cast<unsigned char>(byte));
    }
    return out;
}

void append_json_string(std::string& out, std::string_view text) {
    out += '"';
    if (std::all_of(text.begin(), text.end(), [](unsigned char byte) { return needs_no_escape(byte); })) {
        out += text;
    } else {
        while (!text.empty())
            append_json_character(out, take_character(text).code.value_or(replacement_character));
    }
    out += '"';
}

std::size_t display_width(std::string_view text) {
    std::size_t width = 0;
    bool in_colour_sequence = false;
    for (const char byte : text) {
        if (in_colour_sequence || byte == '\x1b') {
            in_colour_sequence = byte != 'm';
        } else if (!is_continuation(byte)) {
            ++width;
        }
    }
    return width;
}

std::string clip(std::string_view text, std::size_t width) {
    if (display_width(text) <= width) return std::string(text);
    std::string out;
    for (std::size_t column = 2; column < width; ++column) out += take_character(text).bytes;
    return out + "..";
}

}  // namespace rpcscope
