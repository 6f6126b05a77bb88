#pragma once

#include <algorithm>

#include "base/failure.h"
#include "correlate/results.h"

namespace rpcscope::correlate {

/// A file can claim any times, and sums of nanoseconds overflow at 292 years. This passes results on only
/// while their times add up to much less.
class TimeBudget : public ResultSink {
  public:
    explicit TimeBudget(ResultSink& results) : results_(results) {}

    void on_start(const TraceStarted& started) override { results_.on_start(started); }
    void on_call(const Call& call) override {
        if (spend(call.total()) && spend(call.round_trips.sum)) results_.on_call(call);
    }
    void on_lock_wait(const LockWait& wait) override {
        if (spend(wait.wait.duration)) results_.on_lock_wait(wait);
    }
    void on_retransmission(const Retransmission& retransmission) override {
        results_.on_retransmission(retransmission);
    }
    void on_sample(const CpuSample& sample) override { results_.on_sample(sample); }
    void on_notice(const Notice& notice) override {
        const auto* blocked = std::get_if<BlockedThread>(&notice);
        const auto* quota = std::get_if<CpuThrottled>(&notice);
        const auto* input = std::get_if<UnreadInput>(&notice);
        if ((input == nullptr || spend(input->waited)) &&
            (blocked == nullptr || spend(blocked->wait.duration)) &&
            (quota == nullptr || spend(quota->throttled)))
            results_.on_notice(notice);
    }

    /// Call it at the end of each trace. Throws Failure if a result has been held back.
    void settle(const TraceFacts& facts) {
        for (const BlockedThread& blocked : facts.blocked_threads) spend(blocked.wait.duration);
        for (const BlockedThread& running : facts.running_threads) spend(running.wait.duration);
        for (const UnreadInput& input : facts.unread_input) spend(input.waited);
        if (spend(Duration{})) return;
        throw Failure("the calls and waits in the input add up to more than 100 years",
                      "its times are damaged or its clock jumped; `editcap -A` cuts a capture after a jump");
    }

  private:
    bool spend(Duration time) {
        left_ = time > left_ ? Duration(-1) : left_ - std::max(time, Duration{});
        return left_ >= Duration{};
    }

    ResultSink& results_;
    Duration left_ = std::chrono::years(100);
};

}  // namespace rpcscope::correlate
