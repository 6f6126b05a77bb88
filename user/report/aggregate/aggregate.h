#pragma once

#include <optional>
#include <utility>

#include "correlate/results.h"
#include "report/aggregate/concurrency_table.h"
#include "report/aggregate/condition_table.h"
#include "report/aggregate/delay_table.h"
#include "report/aggregate/excluded_table.h"
#include "report/aggregate/lock_table.h"
#include "report/aggregate/longest_calls.h"
#include "report/aggregate/peer_table.h"
#include "report/aggregate/place_table.h"
#include "report/aggregate/procedure_table.h"
#include "report/aggregate/profile_table.h"
#include "report/aggregate/session_table.h"
#include "report/aggregate/subject_tables.h"
#include "report/call_filter.h"
#include "report/report.h"

namespace rpcscope::report {

/// The correlator's results, added up in bounded memory: what `trace`, `report`, `diff`, `top` and `serve`
/// all show. A call allocates only where it opens a new row or histogram bucket.
class Aggregate : public correlate::ResultSink {
  public:
    static constexpr std::size_t max_slowest = 20;
    static constexpr std::size_t max_in_flight = 1024;

    explicit Aggregate(Filters filters = {}) : filter_(std::move(filters)) {}

    void on_call(const correlate::Call& call) override;
    void on_lock_wait(const correlate::LockWait& wait) override { locks_.add_wait(wait); }
    void on_retransmission(const correlate::Retransmission& retransmission) override;
    void on_notice(const correlate::Notice& notice) override;
    void on_sample(const correlate::CpuSample& sample) override;

    /// Adds another's results, which passed the same filters. Counts and times come out as if this one had
    /// seen them all. Calls in flight are counted within each, since they share no timeline.
    void merge(const Aggregate& other);

    [[nodiscard]] const Filters& filters() const { return filter_.filters(); }

    [[nodiscard]] const ProcedureTable& procedures() const { return procedures_; }
    [[nodiscard]] const Resends& resends() const { return resends_; }
    /// The report so far. More results may follow.
    [[nodiscard]] Report build(const correlate::TraceFacts& facts) const;

  protected:
    /// So that in a period without a served call, a server's own calls do not take their place.
    void keep_role_of(const Aggregate& earlier) { role_ = earlier.role_; }

  private:
    void count_transport(const Flow& flow, const TransportCounts& counts, RxPackets packets = {});
    void choose_role(correlate::Role seen);
    void add_whole_call(const correlate::Call& call);
    [[nodiscard]] DelayTable delays_with_final_state(const Report& report,
                                                     const correlate::TraceFacts& facts) const;
    [[nodiscard]] std::uint64_t overflows() const;

    CallFilter filter_;
    ExcludedTable excluded_;
    Exclusions exclusions_;
    std::optional<correlate::Role> role_;  ///< The one that peers, subjects, concurrency and delays cover.
    ProcedureTable procedures_;
    PeerTable peers_;
    SubjectTables subjects_;
    PlaceTable places_;
    ConcurrencyTable concurrency_;
    SessionTable sessions_;
    DelayTable delays_;
    ConditionTable conditions_;
    LockTable locks_;
    ProfileTable profile_;
    Resends resends_;
    RxPackets rx_packets_;
    LongestCalls slowest_{max_slowest};
    LongestCalls in_flight_{max_in_flight};
};

}  // namespace rpcscope::report
