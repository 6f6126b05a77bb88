#include "top/keys.h"

#include <array>
#include <optional>
#include <string_view>

namespace rpcscope::top {
namespace {

/// What follows "ESC [" or "ESC O", from xterm, rxvt and the Linux console.
constexpr auto sequences = std::to_array<std::pair<std::string_view, Key>>({
    {"A", Key::up},
    {"B", Key::down},
    {"C", Key::right},
    {"D", Key::left},
    {"H", Key::home},
    {"1~", Key::home},
    {"7~", Key::home},
    {"F", Key::end},
    {"4~", Key::end},
    {"8~", Key::end},
    {"5~", Key::page_up},
    {"6~", Key::page_down},
    {"Z", Key::back_tab},
});
constexpr std::size_t longest_sequence = 32;

struct Parsed {
    std::size_t length = 1;  ///< 0 if the rest is still to come.
    std::optional<Key> key;
};

std::optional<Key> plain_key(char byte) {
    if (byte == '\n') return Key::enter;
    if (byte == '\b') return Key::backspace;
    const bool is_known = (byte >= ' ' && byte <= '~') || key(byte) == Key::backspace || byte == '\t' ||
                          byte == '\r' || byte == '\f';
    return is_known ? std::optional(key(byte)) : std::nullopt;
}

Parsed parse(std::string_view bytes, bool more_may_come) {
    if (key(bytes[0]) != Key::escape) return {1, plain_key(bytes[0])};
    if (bytes.size() == 1 && more_may_come) return {0};
    if (bytes.size() == 1 || (bytes[1] != '[' && bytes[1] != 'O')) return {1, Key::escape};
    const std::size_t last = bytes.find_first_not_of("0123456789;:<=>?", 2);
    if (last == std::string_view::npos)
        return {more_may_come && bytes.size() < longest_sequence ? 0 : bytes.size()};
    for (const auto& [ending, meaning] : sequences) {
        if (ending == bytes.substr(2, last - 1)) return {last + 1, meaning};
    }
    return {last + 1};
}

}  // namespace

std::vector<Key> take_keys(std::string& bytes, bool more_may_come) {
    std::vector<Key> keys;
    while (!bytes.empty()) {
        const Parsed parsed = parse(bytes, more_may_come);
        if (parsed.length == 0) break;
        if (parsed.key) keys.push_back(*parsed.key);
        bytes.erase(0, parsed.length);
    }
    return keys;
}

}  // namespace rpcscope::top
