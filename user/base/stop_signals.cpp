#include "base/stop_signals.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <poll.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <csignal>
#include <optional>
#include <system_error>
#include <tuple>

#include "base/background_thread.h"
#include "base/clock.h"

namespace rpcscope::inline base {
namespace {

std::atomic<unsigned> requests = 0;
std::atomic<bool> takes_requests = false;
std::atomic<bool> has_deadline = false;
std::atomic<void (*)()> last_tidying = nullptr;

sigset_t only_sigterm() {
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, SIGTERM);
    return set;
}

[[noreturn]] void end_unfinished() {
    if (const auto tidy = last_tidying.load()) tidy();
    const std::string message = fmt::format(
        "rpcscope: still not done {} s after SIGTERM, so outputs may be missing\n"
        "hint: look for a file system that hangs, or a pipe that is not read\n",
        std::chrono::duration_cast<std::chrono::seconds>(longest_ending).count());
    pollfd writable{.fd = STDERR_FILENO, .events = POLLOUT};
    if (poll(&writable, 1, 0) == 1) std::ignore = write(STDERR_FILENO, message.data(), message.size());
    _exit(1);
}

[[noreturn]] void await_sigterm(int signals) {
    for (std::optional<Time> deadline;;) {
        pollfd pending{.fd = signals, .events = POLLIN};
        const bool has_come = poll(&pending, 1, deadline ? 100 : -1) == 1;
        if (deadline && monotonic_now() >= *deadline) end_unfinished();
        if (!has_come) continue;
        if (!takes_requests) die_on_sigterm();  // It is pending, so this does not return.
        // Counted before it is taken, so that stop_requests() sees it throughout.
        ++requests;
        has_deadline = true;
        signalfd_siginfo taken{};
        std::ignore = read(signals, &taken, sizeof taken);
        if (!deadline) deadline = monotonic_now() + longest_ending;
    }
}

}  // namespace

void die_on_sigterm() {
    // The kernel drops a signal that process 1 has no handler for, and that is what a container's command is.
    void (*const exit_as_if_killed)(int) = [](int signal) { _exit(128 + signal); };
    std::signal(SIGTERM, getpid() == 1 ? exit_as_if_killed : SIG_DFL);
    const sigset_t set = only_sigterm();
    pthread_sigmask(SIG_UNBLOCK, &set, nullptr);
}

void watch_for_sigterm() {
    const sigset_t set = only_sigterm();
    const int made = signalfd(-1, &set, SFD_CLOEXEC | SFD_NONBLOCK);
    // It must not take the number of a closed standard output.
    const int signals = made < 0 ? made : fcntl(made, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    if (signals < 0) throw std::system_error(errno, std::generic_category(), "cannot wait for SIGTERM");
    close(made);
    pthread_sigmask(SIG_BLOCK, &set, nullptr);
    thread_without_signals("rpcscope-term", [signals] { await_sigterm(signals); }).detach();
}

// A shell starts a background job with SIGINT ignored, and that job must still stop on it. An ignored SIGHUP
// comes from nohup, whose user wants the trace to outlive the terminal, so it stays ignored.
void take_signals_as_stop_requests() {
    takes_requests = true;
    struct sigaction action {};
    action.sa_handler = [](int) { ++requests; };
    action.sa_flags = SA_RESTART;
    sigaction(SIGINT, &action, nullptr);
    struct sigaction inherited {};
    sigaction(SIGHUP, nullptr, &inherited);
    if (inherited.sa_handler != SIG_IGN) sigaction(SIGHUP, &action, nullptr);
}

void die_on_stop_signals() {
    takes_requests = false;
    for (const int signal : {SIGINT, SIGHUP}) std::signal(signal, SIG_DFL);
}

void before_forced_end(void (*tidy)()) {
    last_tidying = tidy;
}

bool is_time_running_out() {
    return has_deadline;
}

unsigned stop_requests() {
    // A traced command can die of the same SIGTERM before the thread that waits for it has run.
    sigset_t pending;
    const bool is_on_its_way =
        requests == 0 && sigpending(&pending) == 0 && sigismember(&pending, SIGTERM) == 1;
    return is_on_its_way ? 1 : requests.load();
}

}  // namespace rpcscope::inline base
