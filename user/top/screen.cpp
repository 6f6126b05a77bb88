#include "top/screen.h"

#include <fmt/core.h>
#include <termios.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cerrno>
#include <csignal>
#include <tuple>

#include "base/failure.h"
#include "base/stop_signals.h"
#include "base/text.h"

namespace rpcscope::top {
namespace {

using namespace std::chrono_literals;

// The alternate screen, no cursor, and no wrapping, so that a wide character cannot scroll the screen.
constexpr std::string_view enter_sequence = "\x1b[?1049h\x1b[?25l\x1b[?7l";
// CAN first ends any sequence that a frame left unfinished. Erasing serves a terminal with one screen.
constexpr std::string_view leave_sequence = "\x18\x1b[m\x1b[H\x1b[J\x1b[?7h\x1b[?25h\x1b[?1049l";
constexpr Duration leave_timeout = 2s;
constexpr Duration longest_gap_in_a_key = 50ms;

// SIGINT, SIGTERM and SIGHUP end the trace in the ordinary way.
constexpr std::array fatal_signals{SIGQUIT, SIGILL,  SIGTRAP, SIGABRT, SIGBUS,    SIGFPE,  SIGSEGV, SIGSYS,
                                   SIGUSR1, SIGUSR2, SIGALRM, SIGXCPU, SIGVTALRM, SIGPROF, SIGIO,   SIGPWR};

// What the signal handlers need.
std::atomic<const output::TerminalLine*> taken_line = nullptr;
termios original_modes{};
std::atomic<bool> suspend_requested = false;
std::atomic<bool> was_continued = false;

void restore_terminal() {
    const output::TerminalLine* line = taken_line.exchange(nullptr);
    if (line == nullptr || !line->is_in_foreground()) return;
    tcsetattr(line->descriptor(), TCSANOW, &original_modes);
    std::ignore = line->write(leave_sequence, leave_timeout);
}

void restore_and_die(int signal) {
    restore_terminal();
    std::ignore = std::raise(signal);
}

void request_suspend(int /*signal*/) {
    suspend_requested = true;
}

void handle(int signal, void (*handler)(int), unsigned flags = SA_RESTART) {
    struct sigaction action {};
    action.sa_handler = handler;
    action.sa_flags = static_cast<int>(flags);
    sigaction(signal, &action, nullptr);
}

}  // namespace

Screen::Screen() : line_(STDOUT_FILENO) {
    if (line_.is_open()) return;
    throw Failure(isatty(STDOUT_FILENO) == 0 ? "top needs a terminal, and standard output is not one"
                                             : "top cannot draw on this terminal; TERM may be unset or dumb",
                  "for a pipe or a log, use 'rpcscope trace --interval 1s'; over ssh, use 'ssh -t'");
}

Screen::~Screen() {
    give_back();
}

void Screen::take() {
    for (const int signal : fatal_signals) handle(signal, restore_and_die, SA_RESETHAND);
    before_forced_end(restore_terminal);
    handle(SIGTSTP, request_suspend);
    handle(SIGCONT, [](int) { was_continued = true; });
    // After SIGSTOP the modes may still be the ones set here.
    if (taken_line == nullptr && tcgetattr(line_.descriptor(), &original_modes) != 0) {
        has_hung_up_ = true;
        return;
    }
    taken_line = &line_;
    termios modes = original_modes;
    modes.c_lflag &= ~static_cast<tcflag_t>(ICANON | ECHO | IEXTEN);
    // Ctrl-S would only look like a hang: p pauses.
    modes.c_iflag &= ~static_cast<tcflag_t>(IXON);
    modes.c_cc[VMIN] = 1;
    modes.c_cc[VTIME] = 0;
    tcsetattr(line_.descriptor(), TCSANOW, &modes);
    is_taken_ = true;
    unsent_ = enter_sequence;
    shown_.clear();
}

void Screen::give_back(const std::string& message) {
    restore_terminal();
    is_taken_ = false;
    std::ignore = line_.write(message);
}

void Screen::suspend() {
    give_back();
    handle(SIGTSTP, SIG_DFL);
    std::ignore = std::raise(SIGTSTP);
}

std::vector<Key> Screen::poll() {
    if (suspend_requested.exchange(false)) suspend();
    if (was_continued.exchange(false)) is_taken_ = false;
    // In the background the trace goes on unseen.
    if (!line_.is_in_foreground()) {
        is_taken_ = false;
        return {};
    }
    if (!is_taken_) take();
    std::vector<Key> keys = read_keys();
    if (const auto size = line_.size(); size != size_ || std::ranges::count(keys, Key::repaint) != 0) {
        size_ = size;
        shown_.clear();
    }
    send();
    return keys;
}

std::vector<Key> Screen::read_keys() {
    std::array<char, 64> bytes{};
    const ssize_t length = read(line_.descriptor(), bytes.data(), bytes.size());
    const Time now = std::chrono::steady_clock::now();
    if (length > 0) {
        typed_.append(bytes.data(), static_cast<std::size_t>(length));
        last_typed_ = now;
    } else if (length == 0 || (errno != EAGAIN && errno != EINTR)) {
        has_hung_up_ = true;
    }
    return take_keys(typed_, now - last_typed_ < longest_gap_in_a_key);
}

void Screen::show(std::vector<std::string> lines) {
    for (std::size_t row = 0; row < lines.size(); ++row) {
        if (row < shown_.size() && shown_[row] == lines[row]) continue;
        // After a full line the cursor is on its last character, which erasing would take.
        const bool is_full = display_width(lines[row]) >= size_.columns;
        unsent_ += fmt::format("\x1b[{};1H{}{}", row + 1, lines[row], is_full ? "" : "\x1b[K");
    }
    shown_ = std::move(lines);
    send();
}

void Screen::send() {
    unsent_.erase(0, line_.write(unsent_));
}

}  // namespace rpcscope::top
