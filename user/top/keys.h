#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace rpcscope::top {

/// A printable ASCII character, or one of these.
enum class Key : std::uint8_t {
    tab = '\t',
    enter = '\r',
    repaint = '\f',
    escape = 0x1b,
    backspace = 0x7f,
    up,
    down,
    left,
    right,
    page_up,
    page_down,
    home,
    end,
    back_tab,
};

constexpr Key key(char character) {
    return static_cast<Key>(character);
}

/// Takes the keys out of what a terminal has sent, and drops those that mean nothing here. The start of a
/// sequence is left while `more_may_come`; after that, an escape on its own is the Escape key.
std::vector<Key> take_keys(std::string& bytes, bool more_may_come);

}  // namespace rpcscope::top
