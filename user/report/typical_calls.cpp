#include "report/typical_calls.h"

#include <algorithm>
#include <bit>

#include "report/describer.h"
#include "report/report.h"

namespace rpcscope {
namespace {

using Buckets = std::map<Duration, CallGroup>;

/// Keeps five significant bits: 16 buckets for each power of two.
Duration bucket_of(Duration latency) {
    const auto value = static_cast<std::uint64_t>(latency.count());
    const int dropped = std::max(static_cast<int>(std::bit_width(value)) - 5, 0);
    return Duration(value >> dropped << dropped);
}

CallGroup sum_of(const Buckets& buckets) {
    CallGroup sum;
    for (const auto& bucket : buckets) sum += bucket.second;
    return sum;
}

PhaseTimes call_at(const Buckets& buckets, std::uint64_t rank) {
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

void TypicalCalls::add(const Call& call) {
    if (call.outcome != Outcome::answered && call.outcome != Outcome::aborted) return;
    const Duration bucket = bucket_of(call.total());
    const CallGroup one{1, call.phases};
    all_[bucket] += one;
    if (procedures_.size() < max_procedures || procedures_.contains(call.id.procedure)) {
        procedures_[call.id.procedure][bucket] += one;
    }
}

std::vector<TypicalRow> TypicalCalls::rows() const {
    if (all_.empty()) return {};
    std::map<ProcedureName, Buckets> by_name;
    for (const auto& [procedure, buckets] : procedures_) {
        Buckets& merged = by_name[describe(procedure)];
        for (const auto& [latency, group] : buckets) merged[latency] += group;
    }
    std::vector<TypicalRow> rows{row_of(std::nullopt, all_)};
    for (const auto& [name, buckets] : by_name) rows.push_back(row_of(name, buckets));
    sort_costliest_first(rows, [&](const TypicalRow& row) {
        return sum_of(row.name ? by_name.at(*row.name) : all_).phases.total();
    });
    return rows;
}

}  // namespace rpcscope
