#pragma once

#include <absl/container/flat_hash_map.h>

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <vector>

#include "report/aggregate/condition_table.h"
#include "report/aggregate/delay_table.h"
#include "report/aggregate/heat_map.h"

namespace rpcscope::report {

/// Calls by serial.
using CallIndex = absl::flat_hash_map<std::uint64_t, const correlate::Call*>;

/// Keeps the calls that a reader may ask to see: the slowest and those that they waited for, the slowest of
/// each cell of the heat map, and those that a finding can cite.
///
/// Findings are known only at the end, so it fills the same tables that they are made from. Every call is
/// held for a generation, since a blocker can end before its waiter, and then only while a table lists it.
class NotableCalls {
  public:
    static constexpr std::size_t max_slowest = 20;
    static constexpr std::size_t generation = 4096;

    /// `origin` is the start of the trace.
    explicit NotableCalls(WallTime origin = {}) : origin_(origin) {}

    void add(const correlate::Call& call);

    /// Longest first.
    [[nodiscard]] const std::vector<correlate::Call>& slowest() const { return slowest_; }
    /// Null if no call had this role.
    [[nodiscard]] const HeatMap* heat_map(correlate::Role role) const;
    /// It lasts until the next call is added.
    [[nodiscard]] CallIndex index() const;

  private:
    struct Tables {
        explicit Tables(WallTime origin) : heat(origin) {}

        HeatMap heat;
        DelayTable delays;
        ConditionTable conditions;
    };

    void offer_as_slowest(const correlate::Call& call);
    [[nodiscard]] std::vector<std::uint64_t> listed_serials() const;
    void retire_older_generation();

    WallTime origin_;
    std::map<correlate::Role, Tables> tables_;  ///< Only the report knows which role is shown.
    std::vector<correlate::Call> slowest_;
    std::vector<correlate::Call> older_;
    std::vector<correlate::Call> newer_;  ///< Past `newer_count_`, retired calls whose memory is reused.
    std::size_t newer_count_ = 0;
    absl::flat_hash_map<std::uint64_t, std::unique_ptr<const correlate::Call>> kept_;
};

}  // namespace rpcscope::report
