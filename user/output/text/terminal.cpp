#include "output/text/terminal.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>

#include "output/phase_style.h"

namespace rpcscope::output {
namespace {

constexpr int terminal_black = 16;
constexpr int terminal_white = 231;

std::string_view environment(const char* name) {
    const char* value = std::getenv(name);
    return value != nullptr ? value : "";
}

bool takes_control_sequences() {
    const std::string_view type = environment("TERM");
    return !type.empty() && type != "dumb";
}

/// Each column goes to the phase that is owed the most, so rounding never hides a large one.
std::array<std::size_t, correlate::all_phases.size()> share_columns(const correlate::PhaseTimes& phases,
                                                                    std::size_t width) {
    const double per_nanosecond = static_cast<double>(width) / static_cast<double>(phases.total().count());
    std::array<double, correlate::all_phases.size()> owed{};
    std::transform(
        correlate::all_phases.begin(), correlate::all_phases.end(), owed.begin(),
        [&](correlate::Phase phase) { return static_cast<double>(phases[phase].count()) * per_nanosecond; });
    std::array<std::size_t, correlate::all_phases.size()> columns{};
    for (std::size_t given = 0; given < width; ++given) {
        auto* const most = std::max_element(owed.begin(), owed.end());
        *most -= 1;
        ++columns[static_cast<std::size_t>(most - owed.begin())];
    }
    return columns;
}

}  // namespace

Terminal Terminal::behind(int descriptor) {
    Terminal terminal;
    if (isatty(descriptor) == 0) return terminal;
    if (winsize size{}; ioctl(descriptor, TIOCGWINSZ, &size) == 0) {
        terminal.columns = std::max<std::size_t>(size.ws_col, min_columns);
    }
    terminal.colour = environment("NO_COLOR").empty() && takes_control_sequences();
    return terminal;
}

std::string Terminal::bold(std::string_view text) const {
    return colour ? fmt::format("\x1b[1m{}\x1b[0m", text) : std::string(text);
}

std::string Terminal::alarming(std::string_view text) const {
    return colour ? fmt::format("\x1b[1;7m{}\x1b[0m", text) : std::string(text);
}

std::string Terminal::swatch(correlate::Phase phase, std::size_t width) const {
    const PhaseStyle& style = style_of(phase);
    std::string letters(width, style.letter);
    if (!colour || width == 0) return letters;
    // Only the first letter shows. The others have the colour of their background, and survive a paste.
    return fmt::format("\x1b[48;5;{0};38;5;{1}m{2}\x1b[38;5;{0}m{3}\x1b[0m", style.terminal_colour,
                       style.dark ? terminal_white : terminal_black, style.letter, letters.substr(1));
}

std::string Terminal::phase_bar(const correlate::PhaseTimes& phases, std::size_t width) const {
    std::string bar;
    if (phases.total() <= Duration{}) return bar;
    const auto widths = share_columns(phases, width);
    for (std::size_t index = 0; index < widths.size(); ++index)
        bar += swatch(correlate::all_phases[index], widths[index]);
    return bar;
}

// Opened anew, because O_NONBLOCK on an inherited descriptor would affect the shell too.
TerminalLine::TerminalLine(int descriptor) {
    if (isatty(descriptor) == 0 || !takes_control_sequences()) return;
    constexpr int flags = O_RDWR | O_NONBLOCK | O_NOCTTY | O_CLOEXEC;
    descriptor_ = open(fmt::format("/proc/self/fd/{}", descriptor).c_str(), flags);
    // After su, the device belongs to another user.
    if (descriptor_ < 0 && tcgetpgrp(descriptor) >= 0) descriptor_ = open("/dev/tty", flags);
}

TerminalLine::~TerminalLine() {
    if (is_open()) close(descriptor_);
}

TerminalLine::Size TerminalLine::size() const {
    winsize size{};
    if (ioctl(descriptor_, TIOCGWINSZ, &size) != 0 || size.ws_col == 0 || size.ws_row == 0) return {};
    return {size.ws_col, size.ws_row};
}

bool TerminalLine::is_in_foreground() const {
    const pid_t owner = tcgetpgrp(descriptor_);
    return owner < 0 || owner == getpgrp();
}

std::size_t TerminalLine::write(std::string_view text, Duration timeout) const {
    constexpr std::chrono::milliseconds pause(10);
    std::size_t taken = 0;
    while (taken < text.size()) {
        const ssize_t written = ::write(descriptor_, text.data() + taken, text.size() - taken);
        if (written > 0) {
            taken += static_cast<std::size_t>(written);
            continue;
        }
        if (errno != EAGAIN || timeout < pause) break;
        poll(nullptr, 0, pause.count());
        timeout -= pause;
    }
    return taken;
}

}  // namespace rpcscope::output
