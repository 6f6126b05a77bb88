#pragma once

#include <optional>
#include <utility>

#include "correlate/results.h"
#include "report/call_filter.h"
#include "report/concurrency_table.h"
#include "report/delay_table.h"
#include "report/lock_table.h"
#include "report/longest_calls.h"
#include "report/object_table.h"
#include "report/peer_table.h"
#include "report/procedure_table.h"
#include "report/profile_table.h"
#include "report/report.h"

namespace rpcscope {

/// Adds up the correlator's results in bounded memory. A call allocates only where it opens a new row or
/// histogram bucket, and nothing is named before `build`.
class ReportBuilder : public ResultSink {
  public:
    static constexpr std::size_t max_slowest = 20;
    static constexpr std::size_t max_in_flight = 1024;

    explicit ReportBuilder(Filters filters = {}) : filter_(std::move(filters)) {}

    void on_call(const Call& call) override;
    void on_lock_wait(const LockWait& wait) override { locks_.add_wait(wait); }
    void on_incident(const Incident& incident) override;
    void on_sample(const CpuSample& sample) override;

    /// The report so far. More results may follow.
    [[nodiscard]] Report build(const TraceFacts& facts) const;

  private:
    void count_transport(const Flow& flow, const TransportCounts& counts);
    void choose_role(Role seen);
    void add_whole_call(const Call& call);
    [[nodiscard]] std::uint64_t overflows() const;

    CallFilter filter_;
    std::uint64_t excluded_calls_ = 0;
    std::optional<Role> role_;  ///< The one that peers, objects, concurrency and delays cover.
    ProcedureTable procedures_;
    PeerTable peers_;
    ObjectTable objects_;
    ConcurrencyTable concurrency_;
    DelayTable delays_;
    LockTable locks_;
    ProfileTable profile_;
    Resends resends_;
    LongestCalls slowest_{max_slowest};
    LongestCalls in_flight_{max_in_flight};
};

}  // namespace rpcscope
