#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "report/aggregate/procedure_table.h"

namespace rpcscope::report {

/// Each is the mean of the calls that took about as long as that percentile, to within 7%.
struct TypicalRow {
    std::optional<ProcedureName> name;  ///< Empty for all calls together.
    std::uint64_t calls = 0;
    correlate::PhaseTimes median;
    correlate::PhaseTimes p99;
};

/// What the median call and the p99 call spend their time on, among answered and aborted calls.
/// All calls first, then each procedure, costliest first. Empty if no call ended.
std::vector<TypicalRow> typical_calls(const ProcedureTable& table, correlate::Role role);

}  // namespace rpcscope::report
