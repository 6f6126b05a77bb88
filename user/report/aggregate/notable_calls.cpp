#include "report/aggregate/notable_calls.h"

#include <absl/container/flat_hash_set.h>

#include <algorithm>

#include "report/call_timeline.h"

namespace rpcscope::report {

void NotableCalls::add(const correlate::Call& call) {
    Tables& tables = tables_.try_emplace(call.id.role, origin_).first->second;
    tables.heat.add(call);
    tables.delays.add(call);
    tables.conditions.add(call);
    offer_as_slowest(call);

    if (newer_count_ == generation) retire_older_generation();
    if (newer_count_ == newer_.size()) newer_.emplace_back();
    newer_[newer_count_++] = call;
}

void NotableCalls::offer_as_slowest(const correlate::Call& call) {
    const Duration total = call.total();
    if (slowest_.size() == max_slowest) {
        if (total <= slowest_.back().total()) return;
        slowest_.pop_back();
    }
    const auto is_ahead = [&](const correlate::Call& other) { return other.total() >= total; };
    slowest_.insert(std::partition_point(slowest_.begin(), slowest_.end(), is_ahead), call);
}

std::vector<std::uint64_t> NotableCalls::listed_serials() const {
    std::vector<std::uint64_t> serials;
    for (const correlate::Call& call : slowest_) {
        serials.push_back(call.id.serial);
        for (const correlate::Wait* wait : main_waits_of(call)) {
            if (const correlate::CallRef* blocker = blocker_of(*wait)) serials.push_back(blocker->serial);
        }
    }
    Describer describer(Duration{});
    for (const auto& [role, tables] : tables_) {
        tables.heat.list_calls(serials);
        tables.delays.list_calls(serials);
        const Conditions conditions = tables.conditions.conditions(describer);
        for (const TroubleRow& row : conditions.troubles) serials.push_back(row.example.id);
        for (const VolumeOperation& row : conditions.volume_operations) serials.push_back(row.call.id);
    }
    return serials;
}

void NotableCalls::retire_older_generation() {
    const std::vector<std::uint64_t> serials = listed_serials();
    const absl::flat_hash_set<std::uint64_t> listed(serials.begin(), serials.end());
    absl::erase_if(kept_, [&](const auto& entry) { return !listed.contains(entry.first); });
    for (const correlate::Call& call : older_) {
        if (listed.contains(call.id.serial))
            kept_[call.id.serial] = std::make_unique<const correlate::Call>(with_main_waits(call));
    }
    older_.swap(newer_);
    newer_count_ = 0;
}

const HeatMap* NotableCalls::heat_map(correlate::Role role) const {
    const auto found = tables_.find(role);
    return found == tables_.end() ? nullptr : &found->second.heat;
}

CallIndex NotableCalls::index() const {
    CallIndex index;
    for (const auto& [serial, call] : kept_) index[serial] = call.get();
    for (const correlate::Call& call : older_) index[call.id.serial] = &call;
    for (const correlate::Call& call : first(newer_, newer_count_)) index[call.id.serial] = &call;
    return index;
}

}  // namespace rpcscope::report
