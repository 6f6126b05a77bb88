#pragma once

#include <sys/types.h>

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "base/time.h"

namespace rpcscope::inline base {

/// Runs a job that may never return, such as one that touches a hung file system. A thread stuck there could
/// not be killed, and would keep this process from exiting. So the job gets a process of its own, with none
/// of this one's descriptors, and nothing waits for its end.
class ExpendableProcess {
  public:
    using Answer = std::function<void(std::string_view)>;
    static constexpr std::size_t longest_answer = 8192;

    /// If no process can be made, the job counts as finished, with no answers.
    explicit ExpendableProcess(const std::function<void(const Answer&)>& job);
    ~ExpendableProcess();
    ExpendableProcess(const ExpendableProcess&) = delete;
    ExpendableProcess& operator=(const ExpendableProcess&) = delete;

    /// The answers that come by `deadline`, or by the job's end. None is empty.
    std::vector<std::string> take_answers(Time deadline);
    [[nodiscard]] bool has_finished() const { return has_finished_; }

  private:
    pid_t pid_ = -1;
    int channel_ = -1;
    bool has_finished_ = false;
};

}  // namespace rpcscope::inline base
