#include "base/text.h"

#include <fmt/format.h>
#include <utf8proc.h>

#include <algorithm>

namespace rpcscope::inline base {
namespace {

/// C0 and C1 controls, line separators, and the marks that reorder bidirectional text.
bool is_control(char32_t code) {
    return code < 0x20 || (code >= 0x7f && code < 0xa0) || code == 0x200e || code == 0x200f ||
           (code >= 0x2028 && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
}

std::size_t width_of(const Character& character) {
    return character.code ? utf8proc_charwidth(static_cast<utf8proc_int32_t>(*character.code)) : 1;
}

}  // namespace

Character take_character(std::string_view& text) {
    utf8proc_int32_t code = 0;
    const auto length =
        utf8proc_iterate(reinterpret_cast<const utf8proc_uint8_t*>(text.data()), std::ssize(text), &code);
    const Character character =
        length > 0 ? Character{text.substr(0, length), code} : Character{text.substr(0, 1)};
    text.remove_prefix(character.bytes.size());
    return character;
}

std::string valid_utf8(std::string_view text) {
    std::string out;
    while (!text.empty()) {
        const Character character = take_character(text);
        out += character.code ? character.bytes : "\ufffd";
    }
    return out;
}

std::string printable(std::string_view text) {
    if (std::ranges::all_of(text, [](char byte) { return byte >= ' ' && byte <= '~'; }))
        return std::string(text);
    std::string out;
    while (!text.empty()) {
        const Character character = take_character(text);
        if (character.code && !is_control(*character.code)) {
            out += character.bytes;
            continue;
        }
        for (const unsigned char byte : character.bytes) out += fmt::format("\\x{:02x}", byte);
    }
    return out;
}

std::size_t display_width(std::string_view text) {
    std::size_t width = 0;
    bool in_colour_sequence = false;
    while (!text.empty()) {
        const Character character = take_character(text);
        if (in_colour_sequence || character.code == U'\x1b') {
            in_colour_sequence = character.code != U'm';
        } else {
            width += width_of(character);
        }
    }
    return width;
}

std::string clip(std::string_view text, std::size_t width) {
    if (text.size() <= width || display_width(text) <= width) return std::string(text);
    std::string out;
    for (std::size_t used = 2; !text.empty();) {
        const Character character = take_character(text);
        used += width_of(character);
        if (used > width) break;
        out += character.bytes;
    }
    return out + "..";
}

std::string shortened(std::string_view text, std::size_t width) {
    std::size_t end_width = display_width(text);
    if (end_width <= width) return std::string(text);
    std::string_view end = text;
    while (end_width > width / 2) end_width -= width_of(take_character(end));
    return clip(text, width - end_width) + std::string(end);
}

}  // namespace rpcscope::inline base
