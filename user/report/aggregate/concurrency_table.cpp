#include "report/aggregate/concurrency_table.h"

#include <bit>

namespace rpcscope::report {

void ConcurrencyTable::add(const correlate::Call& call) {
    const Duration total = call.total();
    if (total <= Duration{}) return;
    const std::uint32_t slot = take_slot();
    pending_[slot] = {call.phases, call.has_latency()};
    if (!edges_.add(slot, call.start, call.start + total,
                    [this](const EdgeQueue::Edge& edge) { pass(edge); })) {
        free_slots_.push_back(slot);
        ++overtaken_;
    }
}

std::uint32_t ConcurrencyTable::take_slot() {
    if (free_slots_.empty()) {
        pending_.emplace_back();
        return static_cast<std::uint32_t>(pending_.size() - 1);
    }
    const std::uint32_t slot = free_slots_.back();
    free_slots_.pop_back();
    return slot;
}

void ConcurrencyTable::pass(const EdgeQueue::Edge& edge) {
    if (in_flight_ != 0) level_at(in_flight_).time_at_level += edge.time - last_edge_;
    last_edge_ = edge.time;
    const Pending& call = pending_[edge.tag];
    if (edge.is_start) {
        ++in_flight_;
        ConcurrencyRow& level = level_at(in_flight_);
        ++level.calls;
        level.phases += call.phases;
        if (call.completed) level.latency.add(call.phases.total());
    } else {
        if (call.completed) ++level_at(in_flight_).completions;
        --in_flight_;
        free_slots_.push_back(edge.tag);
    }
}

void ConcurrencyTable::merge(const ConcurrencyTable& other) {
    overtaken_ += other.overtaken_;
    for (const ConcurrencyRow& row : other.rows()) {
        ConcurrencyRow& level = level_at(row.max_in_flight);
        level.calls += row.calls;
        level.latency.merge(row.latency);
        level.phases += row.phases;
        level.time_at_level += row.time_at_level;
        level.completions += row.completions;
    }
}

ConcurrencyRow& ConcurrencyTable::level_at(std::uint64_t in_flight) {
    const std::size_t index = std::bit_width(in_flight - 1);
    while (levels_.size() <= index) {
        const std::uint64_t most = std::uint64_t{1} << levels_.size();
        levels_.push_back({.min_in_flight = most / 2 + 1, .max_in_flight = most});
    }
    return levels_[index];
}

std::vector<ConcurrencyRow> ConcurrencyTable::rows() const {
    ConcurrencyTable rest = *this;
    rest.edges_.sweep_all([&](const EdgeQueue::Edge& edge) { rest.pass(edge); });
    return std::move(rest.levels_);
}

}  // namespace rpcscope::report
