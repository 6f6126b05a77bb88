#include "session/child_command.h"

#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <chrono>
#include <csignal>
#include <cstdlib>
#include <cstring>
#include <thread>

#include "base/failure.h"
#include "base/stop_signals.h"

namespace rpcscope::session {
namespace {

Failure cannot_run(const std::string& program, int error) {
    return {"cannot run " + program + ": " + std::strerror(error),
            "check the command after --; it is looked up in PATH"};
}

// It waits for one byte. If the exec fails it sends errno back; if not, the channel just closes.
[[noreturn]] void run_child(int channel, std::vector<std::string> arguments) {
    die_on_sigterm();
    ChildCommand::Prints where{};
    if (read(channel, &where, 1) == 1) {
        if (where == ChildCommand::Prints::to_standard_error) dup2(STDERR_FILENO, STDOUT_FILENO);
        std::vector<char*> pointers;
        pointers.reserve(arguments.size() + 1);
        for (std::string& argument : arguments) pointers.push_back(argument.data());
        pointers.push_back(nullptr);
        for (const int ignored : {SIGPIPE, SIGXFSZ}) std::signal(ignored, SIG_DFL);
        execvp(pointers[0], pointers.data());
        const int error = errno;
        send(channel, &error, sizeof error, MSG_NOSIGNAL);
    }
    _exit(127);
}

}  // namespace

ChildCommand::ChildCommand(const std::vector<std::string>& arguments) : program_(arguments.at(0)) {
    std::array<int, 2> ends{};
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) == 0) pid_ = fork();
    if (pid_ < 0) {
        throw Failure("cannot start " + program_ + ": " + std::strerror(errno),
                      "check the limits on processes and open files");
    }
    close(ends[pid_ == 0 ? 0 : 1]);
    if (pid_ == 0) run_child(ends[1], arguments);
    channel_ = ends[0];
}

ChildCommand::~ChildCommand() {
    close(channel_);
    stop();
}

void ChildCommand::run(Prints where) {
    int error = 0;
    if (write(channel_, &where, 1) != 1) error = errno;
    if (error != 0 || TEMP_FAILURE_RETRY(read(channel_, &error, sizeof error)) > 0)
        throw cannot_run(program_, error);
}

std::optional<int> ChildCommand::exit_status() {
    int status = 0;
    if (!exit_status_ && waitpid(pid_, &status, WNOHANG) == pid_) {
        exit_status_ = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
    }
    return exit_status_;
}

void ChildCommand::stop() {
    if (exit_status()) return;
    kill(pid_, SIGTERM);
    // One that ignores the signal is left to run: it may be a server.
    for (int attempt = 0; attempt < 200 && !exit_status(); ++attempt) {
        std::this_thread::sleep_for(std::chrono::milliseconds(10));
    }
}

}  // namespace rpcscope::session
