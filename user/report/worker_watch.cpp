#include "report/worker_watch.h"

#include <algorithm>

namespace rpcscope {

Duration WorkerWatch::Span::overlap(const Span& other) const {
    if (pid != other.pid) return {};
    const Time end = std::min(start + length, other.start + other.length);
    return std::max(end - std::max(start, other.start), Duration{});
}

void WorkerWatch::add(const Call& call, Duration unread) {
    const PhaseTimes& phases = call.phases;
    if (unread > longest_unread_.length) {
        longest_unread_ = {call.id.pid, call.start, unread};
        overlap_ = {};
        for (const Span& span : blocked_) overlap_ += span.overlap(longest_unread_);
    }

    const Duration blocked =
        phases[Phase::lock] + phases[Phase::io] + phases[Phase::downstream] + phases[Phase::wait];
    if (blocked < min_blocked) return;
    const Duration queued =
        phases[Phase::socket_queue] + phases[Phase::receive] + phases[Phase::worker_queue];
    if (blocked_.size() == max_spans) blocked_.pop_front();
    blocked_.push_back({call.id.pid, call.start + queued, blocked});
    overlap_ += blocked_.back().overlap(longest_unread_);
}

StuckWorkers WorkerWatch::stuck_workers() const {
    if (longest_unread_.length == Duration{}) return {};
    return {longest_unread_.pid, std::chrono::duration<double>(overlap_) / longest_unread_.length};
}

}  // namespace rpcscope
