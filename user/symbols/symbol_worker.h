#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <type_traits>

#include "base/expendable_thread.h"
#include "symbols/allowance.h"

namespace rpcscope::symbols {

/// For all the processes of one group together. docs/trust.md states them.
struct WorkLimits {
    std::size_t bytes = Allowance::usual_bytes;
    std::size_t files = Allowance::usual_files;
    ExpendableThread::Patience for_one_job{std::chrono::seconds(2), std::chrono::seconds(20)};
    std::size_t stuck_jobs = 4;
    /// Once this is spent, the work gets one part in `thrift` of the time that passes.
    Duration at_once = std::chrono::seconds(60);
    int thrift = 10;

    static WorkLimits for_guests() {
        return {.bytes = std::size_t{128} << 20,
                .files = 192,
                .for_one_job = {std::chrono::seconds(2), std::chrono::seconds(5)},
                .stuck_jobs = 1,
                .at_once = std::chrono::seconds(5),
                .thrift = 50};
    }
};

/// Does whatever reads a target's files, within limits of time. One thread uses it at a time.
class SymbolWorker {
  public:
    explicit SymbolWorker(const WorkLimits& limits);

    [[nodiscard]] const std::shared_ptr<Allowance>& allowance() const { return allowance_; }

    /// Nothing, and a refusal is counted, if the time is spent or the job fails to end. Such a job may go on,
    /// so it must own all that it uses, and `is_lost` is set: nobody else may use those things again.
    template <typename Job>
    std::optional<std::invoke_result_t<Job>> run(Job job, bool& is_lost) {
        const auto result = std::make_shared<std::optional<std::invoke_result_t<Job>>>();
        if (is_lost || !has_time()) return std::nullopt;
        is_lost = !finishes([result, job = std::move(job)] { result->emplace(job()); });
        return is_lost ? std::nullopt : std::move(*result);
    }

    /// Closing a file can wait for its file system too.
    void discard(std::shared_ptr<void> owner_of_files);

  private:
    bool has_time();
    bool finishes(std::function<void()> job);

    WorkLimits limits_;
    std::shared_ptr<Allowance> allowance_;
    ExpendableThread thread_;
    Duration credit_;
    Time credited_at_;
};

}  // namespace rpcscope::symbols
