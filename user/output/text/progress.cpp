#include "output/text/progress.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <tuple>

#include "base/text.h"
#include "base/units.h"

namespace rpcscope::output {
namespace {

using namespace std::chrono_literals;

constexpr Duration refresh_interval = 500ms;
constexpr Duration erase_timeout = 1s;
constexpr std::string_view erase_line = "\r\x1b[K";

std::mutex standard_error_mutex;
const TerminalLine* line_in_use = nullptr;

}  // namespace

Progress::Interruption::Interruption() : lock_(standard_error_mutex) {
    if (line_in_use != nullptr && line_in_use->is_in_foreground())
        std::ignore = line_in_use->write(erase_line, erase_timeout);
    line_in_use = nullptr;
}

Progress::Progress(bool is_wanted)
    : line_(is_wanted ? STDERR_FILENO : -1), due_(std::chrono::steady_clock::now() + refresh_interval) {}

Progress::~Progress() {
    const Interruption erased;
}

bool Progress::is_due() const {
    return line_.is_open() && std::chrono::steady_clock::now() >= due_;
}

void Progress::show(const std::string& text) {
    due_ = std::chrono::steady_clock::now() + refresh_interval;
    // Whoever holds the mutex may be waiting for the terminal.
    const std::unique_lock lock(standard_error_mutex, std::try_to_lock);
    if (!lock || !line_.is_in_foreground()) return;
    // A line that wraps could not be erased, and Ctrl-C echoes two characters after it.
    const std::size_t room = std::max<std::size_t>(line_.size().columns, 5) - 3;
    if (line_.write(std::string(erase_line) + clip(text, room)) != 0) line_in_use = &line_;
}

std::string reading_text(std::uint64_t bytes, std::optional<std::uint64_t> total) {
    // A file can grow while it is read.
    if (!total || *total == 0 || bytes > *total) return "Reading: " + bytes_text(bytes);
    return fmt::format("Reading: {}% of {}", bytes * 100 / *total, bytes_text(*total));
}

std::string tracing_text(Duration elapsed, std::optional<Duration> length, std::uint64_t calls,
                         std::uint64_t in_flight, std::uint64_t lost_events) {
    return fmt::format(
        "{} s{}: {}, {} in flight, {}", elapsed / 1s,
        length ? fmt::format(" of {:g} s", std::chrono::duration<double>(*length).count()) : "",
        counted(calls, "call"), count_text(in_flight), counted(lost_events, "lost event"));
}

}  // namespace rpcscope::output
