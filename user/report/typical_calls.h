#pragma once

#include <absl/container/flat_hash_map.h>

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <vector>

#include "report/call_group.h"
#include "report/records.h"

namespace rpcscope {

/// Each is the mean of the calls that took about as long as that percentile, to within 7%.
struct TypicalRow {
    std::optional<ProcedureName> name;  ///< Empty for all calls together.
    std::uint64_t calls = 0;
    PhaseTimes median;
    PhaseTimes p99;
};

/// What the median call and the p99 call spend their time on, among answered and aborted calls.
class TypicalCalls {
  public:
    /// Further procedures count only towards the row for all calls.
    static constexpr std::size_t max_procedures = 128;

    void add(const Call& call);

    /// All calls first, then each procedure, costliest first. Empty if no call ended.
    [[nodiscard]] std::vector<TypicalRow> rows() const;

  private:
    /// By the least latency of each bucket.
    using Buckets = std::map<Duration, CallGroup>;

    Buckets all_;
    absl::flat_hash_map<Procedure, Buckets> procedures_;
};

}  // namespace rpcscope
