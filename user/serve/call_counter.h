#pragma once

#include <cstddef>

#include "base/bounded_cache.h"
#include "report/aggregate/period.h"
#include "serve/metrics.h"

namespace rpcscope::serve {

/// Totals that never end, under labels that no client can add to. Procedures and resends come from the
/// aggregate of each short period, whose own sums would overflow in the long run.
class CallCounter : public correlate::ResultSink {
  public:
    static constexpr std::size_t most_locks = 512;
    static constexpr std::size_t longest_lock_name = 200;

    /// With no `most_peers`, peers are not counted.
    explicit CallCounter(std::size_t most_peers);
    CallCounter(const CallCounter&) = delete;
    CallCounter& operator=(const CallCounter&) = delete;

    void on_call(const correlate::Call& call) override;
    void on_lock_wait(const correlate::LockWait& wait) override;
    void on_sample(const correlate::CpuSample& sample) override { period_.on_sample(sample); }
    void on_notice(const correlate::Notice& notice) override { period_.on_notice(notice); }
    void on_retransmission(const correlate::Retransmission& resent) override {
        period_.on_retransmission(resent);
    }

    [[nodiscard]] Counters counters() const;
    [[nodiscard]] const report::Period& period() const { return period_; }
    /// Begins the next period, and returns the one that has ended.
    report::Period end_period(const correlate::TraceFacts& now);

  private:
    std::uint64_t& errors_of(const correlate::Call& call);
    LockCounts& counts_of(const correlate::Lock& lock);
    PeerCounts& counts_of_peer(const correlate::Call& call);

    std::size_t most_peers_;
    std::size_t named_locks_ = 0;
    report::Period period_{report::Filters()};
    Counters counters_;  ///< Its procedures and resends lack the current period.
    /// So that names are looked up once for each number, and not for each call.
    BoundedCache<std::tuple<correlate::Role, Procedure, Status>, std::uint64_t*> errors_{2048};
};

}  // namespace rpcscope::serve
