#include "report/aggregate/blocked_calls.h"

#include <algorithm>

#include "report/call_timeline.h"
#include "report/describer.h"
#include "report/report.h"

namespace rpcscope::report {

void BlockedCalls::add(const correlate::Call& call) {
    recent_[call.id.serial % max_recent] = call;
    if (const auto wanted = blockers_.find(call.id.serial); wanted != blockers_.end()) wanted->second = call;

    const Duration total = call.total();
    if (slowest_.size() == max_slowest) {
        if (total <= slowest_.back().total()) return;
        slowest_.pop_back();
    }
    const auto is_ahead = [&](const correlate::Call& other) { return other.total() >= total; };
    slowest_.insert(std::partition_point(slowest_.begin(), slowest_.end(), is_ahead), call);
    if (std::any_of(call.waits.begin(), call.waits.end(), blocker_of)) look_for_blockers();
}

std::vector<std::uint64_t> BlockedCalls::blocker_serials() const {
    std::vector<std::uint64_t> serials;
    for (const correlate::Call& call : slowest_) {
        for (const correlate::Wait* wait : main_waits_of(call)) {
            const correlate::CallRef* blocker = blocker_of(*wait);
            if (blocker != nullptr && std::count(serials.begin(), serials.end(), blocker->serial) == 0) {
                serials.push_back(blocker->serial);
            }
        }
    }
    return serials;
}

/// Also forgets the blockers of calls that are no longer among the slowest.
void BlockedCalls::look_for_blockers() {
    auto known = std::exchange(blockers_, {});
    for (const std::uint64_t serial : blocker_serials()) {
        std::optional<correlate::Call>& blocker = blockers_[serial] = std::move(known[serial]);
        const correlate::Call& recent = recent_[serial % max_recent];
        if (!blocker && recent.id.serial == serial) blocker = recent;
    }
}

std::vector<correlate::Call> BlockedCalls::blockers() const {
    std::vector<correlate::Call> calls;
    for (const std::uint64_t serial : blocker_serials()) {
        const auto is_it = [&](const correlate::Call& call) { return call.id.serial == serial; };
        const std::optional<correlate::Call>& blocker = blockers_.at(serial);
        if (blocker && std::none_of(slowest_.begin(), slowest_.end(), is_it)) calls.push_back(*blocker);
    }
    return calls;
}

}  // namespace rpcscope::report
