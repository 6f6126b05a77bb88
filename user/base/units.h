#pragma once

#include <charconv>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/time.h"

namespace rpcscope::inline base {

/// Three digits and a unit that the command line accepts: "850ns", "12.3ms", "1.50s".
std::string duration_text(Duration duration);
/// "1,234,567".
std::string count_text(std::uint64_t count);
/// "1 call", "1,200 calls"; with `plural` where an "s" will not do.
std::string counted(std::uint64_t count, std::string_view singular, std::string_view plural = {});
/// "0.5", "12,000".
std::string rate_text(double rate);
/// "512B", "4.00KiB".
std::string bytes_text(std::uint64_t bytes);
/// "0x7f3a5c0012a0".
std::string address_text(std::uint64_t address);
/// "62%", "<1%".
std::string share_text(Duration part, Duration whole);
/// "2026-01-05T09:30:00.123456789Z" (RFC 3339).
std::string timestamp_text(WallTime time);

/// Empty unless the whole text is a number that fits.
template <typename Number>
std::optional<Number> number_in(std::string_view text, int radix = 10) {
    Number number{};
    const auto [end, error] = std::from_chars(text.begin(), text.end(), number, radix);
    return error == std::errc{} && end == text.end() ? std::optional(number) : std::nullopt;
}

}  // namespace rpcscope::inline base
