#include "symbols/symbol_worker.h"

#include <algorithm>
#include <exception>

#include "base/clock.h"
#include "base/stop_signals.h"

namespace rpcscope::symbols {

SymbolWorker::SymbolWorker(const WorkLimits& limits)
    : limits_(limits),
      allowance_(std::make_shared<Allowance>(limits.bytes, limits.files)),
      credit_(limits.at_once),
      credited_at_(monotonic_now()) {}

bool SymbolWorker::has_time() {
    const Time now = monotonic_now();
    credit_ = std::min(credit_ + (now - std::exchange(credited_at_, now)) / limits_.thrift, limits_.at_once);
    constexpr Duration credit_when_stopping = std::chrono::seconds(2);
    if (is_time_running_out()) credit_ = std::min(credit_, credit_when_stopping);
    return (credit_ > Duration{} && thread_.stuck_jobs() < limits_.stuck_jobs) || allowance_->refuse();
}

bool SymbolWorker::finishes(std::function<void()> job) {
    // It is for want of memory or of a thread, and names matter less than the trace.
    const auto has_failed = std::make_shared<bool>(false);
    try {
        const auto outcome = thread_.run(
            [job = std::move(job), has_failed] {
                try {
                    job();
                } catch (const std::exception&) {
                    *has_failed = true;
                }
            },
            limits_.for_one_job);
        credit_ -= outcome.waited;
        return (outcome.is_done && !*has_failed) || allowance_->refuse();
    } catch (const std::exception&) {
        return allowance_->refuse();
    }
}

void SymbolWorker::discard(std::shared_ptr<void> owner_of_files) {
    finishes([owner = std::move(owner_of_files)] {});
}

}  // namespace rpcscope::symbols
