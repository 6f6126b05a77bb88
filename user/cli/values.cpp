#include "cli/values.h"

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>
#include <cmath>
#include <filesystem>
#include <span>
#include <string_view>

namespace rpcscope::cli {
namespace {

struct Unit {
    std::string_view suffix;
    double factor;
};

constexpr double second = 1e9;
/// Half of what Duration holds, so that adding one to the time of day cannot overflow.
constexpr double longest_duration = 0x1p62;
// The micro sign and the Greek mu look the same.
constexpr auto duration_units = std::to_array<Unit>({{"ns", 1},
                                                     {"us", 1e3},
                                                     {"\u00b5s", 1e3},
                                                     {"\u03bcs", 1e3},
                                                     {"ms", 1e6},
                                                     {"s", second},
                                                     {"m", 60 * second},
                                                     {"min", 60 * second},
                                                     {"h", 3600 * second}});

constexpr double smallest_size = 0x1p12;
constexpr double largest_buffer = 0x1p30;
constexpr double largest_disk_size = 0x1p40;
constexpr auto size_units = std::to_array<Unit>({{"", 1},
                                                 {"K", 0x1p10},
                                                 {"k", 0x1p10},
                                                 {"KiB", 0x1p10},
                                                 {"M", 0x1p20},
                                                 {"m", 0x1p20},
                                                 {"MiB", 0x1p20},
                                                 {"G", 0x1p30},
                                                 {"g", 0x1p30},
                                                 {"GiB", 0x1p30}});

struct Quantity {
    double number = 0;
    std::string_view suffix;
};

Quantity split_quantity(const std::string& text, const std::string& expected) {
    if (text.starts_with('-')) throw BadValue(text, "is negative; " + expected);
    if (text.find(',') != std::string::npos)
        throw BadValue(text, "has a comma; use a decimal point, as in 1.5");
    const std::size_t digits = std::min(text.find_first_not_of("0123456789."), text.size());
    Quantity quantity{.suffix = std::string_view(text).substr(digits)};
    const auto parsed = std::from_chars(text.data(), text.data() + digits, quantity.number);
    if (parsed.ec != std::errc{} || parsed.ptr != text.data() + digits) {
        throw BadValue(text, "does not start with a number; " + expected);
    }
    return quantity;
}

double in_base_unit(const std::string& text, Quantity quantity, std::span<const Unit> units,
                    const std::string& expected) {
    for (const Unit& unit : units) {
        if (unit.suffix == quantity.suffix) return quantity.number * unit.factor;
    }
    throw BadValue(text, (quantity.suffix.empty() ? "has no unit; " : "has an unknown unit; ") + expected);
}

double parse_size(const std::string& text, double largest, const std::string& expected) {
    const double bytes = in_base_unit(text, split_quantity(text, expected), size_units, expected);
    if (bytes < smallest_size || bytes > largest) throw BadValue(text, "is out of range; " + expected);
    return bytes;
}

Duration parse_duration(const std::string& text, bool bare_is_seconds) {
    const std::string expected = "write a duration as 250us, 10ms, 1.5s, 2m or 1h";
    Quantity quantity = split_quantity(text, expected);
    if (quantity.suffix.empty() && (bare_is_seconds || quantity.number == 0)) quantity.suffix = "s";
    const double nanoseconds = in_base_unit(text, quantity, duration_units, expected);
    if (nanoseconds > longest_duration) throw BadValue(text, "is too long; the limit is 146 years");
    return Duration(std::llround(nanoseconds));
}

}  // namespace

Duration parse_duration(const std::string& text) {
    return parse_duration(text, false);
}

Duration parse_trace_length(const std::string& text) {
    const Duration length = parse_duration(text, true);
    if (length == Duration{}) throw BadValue(text, "is zero; leave the option out to trace until Ctrl-C");
    return length;
}

std::size_t parse_buffer_size(const std::string& text) {
    const double bytes = parse_size(text, largest_buffer, "write a size from 4K to 1G, such as 64K or 32M");
    return std::bit_ceil(static_cast<std::size_t>(std::ceil(bytes)));
}

std::uint64_t parse_disk_size(const std::string& text) {
    const double bytes =
        parse_size(text, largest_disk_size, "write a size from 4K to 1024G, such as 512M or 2G");
    return static_cast<std::uint64_t>(bytes);
}

std::uint32_t parse_positive(const std::string& text, std::uint32_t highest) {
    const char* const end = text.data() + text.size();
    std::uint32_t number = 0;
    const auto parsed = std::from_chars(text.data(), end, number);
    if (parsed.ec != std::errc{} || parsed.ptr != end || number == 0 || number > highest) {
        throw BadValue(text, "is not a whole number from 1 to " + std::to_string(highest));
    }
    return number;
}

double parse_percentage(const std::string& text) {
    const std::string expected = "give a percentage, as in 2% or 0.5";
    const Quantity quantity = split_quantity(text, expected);
    if (!quantity.suffix.empty() && quantity.suffix != "%" && quantity.suffix != " %")
        throw BadValue(text, "is no percentage; " + expected);
    if (quantity.number <= 0 || quantity.number > 100)
        throw BadValue(text, "is out of range: above 0%, and at most 100%");
    return quantity.number / 100;
}

std::optional<source::Hooks> parse_hooks(const std::string& text) {
    if (text == "auto") return std::nullopt;
    if (text == "sockets") return source::Hooks::sockets;
    if (text == "syscalls") return source::Hooks::system_calls;
    throw BadValue(text, "is no set of hooks; give auto, sockets or syscalls");
}

report::Network parse_network(const std::string& text) {
    if (const std::optional<report::Network> network = report::Network::parse(text)) return *network;
    throw BadValue(text, "is not an IP address or network such as 192.0.2.7, 192.0.2.0/24 or 2001:db8::/32");
}

serve::ListenAddress parse_listen_address(const std::string& text) {
    const std::string expected = "write 127.0.0.1:9749, [::1]:9749, or :9749 for every address";
    const std::size_t colon = text.rfind(':');
    if (colon == std::string::npos || text.ends_with(']'))
        throw BadValue(text, "is not HOST:PORT; " + expected);
    serve::ListenAddress address{.host = text.substr(0, colon)};
    std::string& host = address.host;
    if (host.size() > 2 && host.starts_with('[') && host.ends_with(']')) {
        host = host.substr(1, host.size() - 2);
    } else if (host.find_first_of(":[]/ ") != std::string::npos) {
        throw BadValue(text, "is not HOST:PORT; " + expected);
    }
    const char* const end = text.data() + text.size();
    const auto parsed = std::from_chars(text.data() + colon + 1, end, address.port);
    if (parsed.ec != std::errc{} || parsed.ptr != end)
        throw BadValue(text, "has no port from 0 to 65535; " + expected);
    return address;
}

std::string parse_name(const std::string& text) {
    if (text.empty()) throw BadValue(text, "is empty");
    if (text.size() > 1 && text.front() == '-')
        throw BadValue(text, "looks like an option; is a value missing?");
    return text;
}

std::string parse_directory(const std::string& text) {
    std::error_code error;
    if (std::filesystem::is_directory(parse_name(text), error)) return text;
    throw BadValue(text, "is not a directory" + (error ? ": " + error.message() : ""));
}

}  // namespace rpcscope::cli
