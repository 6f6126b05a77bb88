#pragma once

#include <sys/types.h>

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace rpcscope::session {

/// The COMMAND of a trace. It is forked at once, so that it can be made a target, and runs only when told.
class ChildCommand {
  public:
    enum class Prints : std::uint8_t { as_usual, to_standard_error };

    /// Throws Failure if it cannot be forked.
    explicit ChildCommand(const std::vector<std::string>& arguments);
    ~ChildCommand();
    ChildCommand(const ChildCommand&) = delete;
    ChildCommand& operator=(const ChildCommand&) = delete;

    [[nodiscard]] std::uint32_t pid() const { return static_cast<std::uint32_t>(pid_); }

    /// Throws Failure if the program cannot be executed.
    void run(Prints where);
    /// As a shell gives it. Empty while it is running.
    std::optional<int> exit_status();
    /// Ends a command that has outlasted the trace.
    void stop();

  private:
    std::string program_;
    pid_t pid_ = -1;
    int channel_ = -1;
    std::optional<int> exit_status_;
};

}  // namespace rpcscope::session
