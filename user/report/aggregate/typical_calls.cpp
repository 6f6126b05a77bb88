#include "report/aggregate/typical_calls.h"

#include "report/report.h"

namespace rpcscope::report {
namespace {

using Buckets = std::map<Duration, CallGroup>;

CallGroup sum_of(const Buckets& buckets) {
    CallGroup sum;
    for (const auto& bucket : buckets) sum += bucket.second;
    return sum;
}

correlate::PhaseTimes call_at(const Buckets& buckets, std::uint64_t rank) {
    for (const auto& [latency, group] : buckets) {
        if (rank <= group.calls) return group.mean();
        rank -= group.calls;
    }
    return {};
}

TypicalRow row_of(std::optional<ProcedureName> name, const Buckets& buckets) {
    const std::uint64_t calls = sum_of(buckets).calls;
    return {std::move(name), calls, call_at(buckets, (calls + 1) / 2),
            call_at(buckets, (99 * calls + 99) / 100)};
}

}  // namespace

std::vector<TypicalRow> typical_calls(const ProcedureTable& table, correlate::Role role) {
    Buckets all;
    std::map<ProcedureName, Buckets> by_name;
    for (const ProcedureTable::Entry& entry : table.entries()) {
        if (entry.role != role) continue;
        for (const auto& [latency, group] : entry.totals.by_latency) {
            all[latency] += group;
            by_name[entry.name()][latency] += group;
        }
    }
    if (all.empty()) return {};
    std::vector<TypicalRow> rows{row_of(std::nullopt, all)};
    for (const auto& [name, buckets] : by_name) rows.push_back(row_of(name, buckets));
    sort_costliest_first(rows, [&](const TypicalRow& row) {
        return sum_of(row.name ? by_name.at(*row.name) : all).phases.total();
    });
    return rows;
}

}  // namespace rpcscope::report
