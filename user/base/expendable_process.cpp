#include "base/expendable_process.h"

#include <poll.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>

#include "base/clock.h"
#include "base/stop_signals.h"

namespace rpcscope::inline base {
namespace {

[[noreturn]] void run_job(int channel, const std::function<void(const ExpendableProcess::Answer&)>& job) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    die_on_sigterm();
    prctl(PR_SET_NAME, "rpcscope-names");
    // The tracer's own priority is for keeping up with the target, not for competing with it.
    setpriority(PRIO_PROCESS, 0, 0);
    // A descriptor kept here would keep a probe attached, or a pipe's reader waiting.
    dup2(channel, 0);
    closefrom(1);
    try {
        job([](std::string_view answer) { send(0, answer.data(), answer.size(), MSG_NOSIGNAL); });
    } catch (...) {
        _exit(1);
    }
    _exit(0);
}

}  // namespace

ExpendableProcess::ExpendableProcess(const std::function<void(const Answer&)>& job) {
    std::array<int, 2> ends{-1, -1};
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data()) == 0) pid_ = fork();
    if (pid_ == 0) run_job(ends[1], job);
    close(ends[1]);
    channel_ = ends[0];
    has_finished_ = pid_ < 0;
}

ExpendableProcess::~ExpendableProcess() {
    close(channel_);
    if (pid_ < 0) return;
    kill(pid_, SIGKILL);
    // One that has closed its channel is past anything that can hang.
    waitpid(pid_, nullptr, has_finished_ ? 0 : WNOHANG);
}

std::vector<std::string> ExpendableProcess::take_answers(Time deadline) {
    std::vector<std::string> answers;
    std::array<char, longest_answer> buffer{};
    while (!has_finished_) {
        const Duration left = std::max(deadline - monotonic_now(), Duration{});
        pollfd readable{.fd = channel_, .events = POLLIN};
        const int ready =
            poll(&readable, 1, static_cast<int>(std::chrono::ceil<std::chrono::milliseconds>(left).count()));
        if (ready < 0 && errno == EINTR) continue;
        if (ready <= 0) break;
        const ssize_t length = recv(channel_, buffer.data(), buffer.size(), 0);
        has_finished_ = length <= 0;
        if (length > 0) answers.emplace_back(buffer.data(), static_cast<std::size_t>(length));
    }
    return answers;
}

}  // namespace rpcscope::inline base
