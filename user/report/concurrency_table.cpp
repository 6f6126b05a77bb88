#include "report/concurrency_table.h"

#include <bit>

namespace rpcscope {

void ConcurrencyTable::add(const Call& call) {
    const Duration total = call.total();
    if (total <= Duration{}) return;
    const std::uint32_t slot = take_slot();
    pending_[slot] = {call.phases, call.outcome == Outcome::answered || call.outcome == Outcome::aborted};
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
    if (in_flight_ != 0) current_level().time_at_level += edge.time - last_edge_;
    last_edge_ = edge.time;
    const Pending& call = pending_[edge.tag];
    if (edge.is_start) {
        ++in_flight_;
        ConcurrencyRow& level = current_level();
        ++level.calls;
        level.phases += call.phases;
        if (call.completed) level.latency.add(call.phases.total());
    } else {
        if (call.completed) ++current_level().completions;
        --in_flight_;
        free_slots_.push_back(edge.tag);
    }
}

ConcurrencyRow& ConcurrencyTable::current_level() {
    const std::size_t index = std::bit_width(in_flight_ - 1);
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

}  // namespace rpcscope
