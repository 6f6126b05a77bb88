#include "base/units.h"

#include <fmt/compile.h>

#include <array>
#include <cmath>

namespace rpcscope::inline base {
namespace {

std::string three_digits(double value, std::string_view unit) {
    if (value < 9.995) return fmt::format("{:.2f}{}", value, unit);
    if (value < 99.95) return fmt::format("{:.1f}{}", value, unit);
    return fmt::format("{:.0f}{}", value, unit);
}

/// In the smallest of the units that needs no fourth digit.
template <std::size_t count>
std::string scaled(double value, double step, const std::array<std::string_view, count>& units) {
    std::size_t unit = 0;
    for (; value >= 999.5 && unit + 1 < count; ++unit) value /= step;
    return unit == 0 ? fmt::format("{:.0f}{}", value, units[0]) : three_digits(value, units[unit]);
}

}  // namespace

std::string duration_text(Duration duration) {
    const double seconds = std::chrono::duration<double>(duration).count();
    if (seconds >= 6000) return three_digits(seconds / 3600, "h");
    if (seconds >= 999.5) return three_digits(seconds / 60, "min");
    return scaled<4>(static_cast<double>(duration.count()), 1000, {"ns", "us", "ms", "s"});
}

std::string count_text(std::uint64_t count) {
    std::string text = std::to_string(count);
    for (std::size_t position = text.size(); position > 3; position -= 3) text.insert(position - 3, 1, ',');
    return text;
}

std::string counted(std::uint64_t count, std::string_view singular, std::string_view plural) {
    if (count != 1 && !plural.empty()) return fmt::format("{} {}", count_text(count), plural);
    return fmt::format("{} {}{}", count_text(count), singular, count == 1 ? "" : "s");
}

std::string rate_text(double rate) {
    return rate < 10 ? fmt::format("{:.1f}", rate) : count_text(std::llround(rate));
}

std::string bytes_text(std::uint64_t bytes) {
    return scaled<5>(static_cast<double>(bytes), 1024, {"B", "KiB", "MiB", "GiB", "TiB"});
}

std::string address_text(std::uint64_t address) {
    return fmt::format("{:#x}", address);
}

std::string share_text(Duration part, Duration whole) {
    if (part <= Duration{} || whole <= Duration{}) return "0%";
    const double percent = 100 * static_cast<double>(part.count()) / static_cast<double>(whole.count());
    return percent < 1 ? "<1%" : fmt::format("{:.0f}%", percent);
}

std::string timestamp_text(WallTime time) {
    const auto midnight = std::chrono::floor<std::chrono::days>(time);
    const std::chrono::year_month_day date(midnight);
    const std::chrono::hh_mm_ss clock(time - midnight);
    return fmt::format(FMT_COMPILE("{:04}-{:02}-{:02}T{:02}:{:02}:{:02}.{:09}Z"),
                       static_cast<int>(date.year()), static_cast<unsigned>(date.month()),
                       static_cast<unsigned>(date.day()), clock.hours().count(), clock.minutes().count(),
                       clock.seconds().count(), clock.subseconds().count());
}

}  // namespace rpcscope::inline base
