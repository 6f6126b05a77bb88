#include "report/aggregate/worker_watch.h"

#include <algorithm>

namespace rpcscope::report {

Duration WorkerWatch::Span::overlap(const Span& other) const {
    if (pid != other.pid) return {};
    const Time end = std::min(start + length, other.start + other.length);
    return std::max(end - std::max(start, other.start), Duration{});
}

void WorkerWatch::add(const correlate::Call& call, Duration unread) {
    const correlate::PhaseTimes& phases = call.phases;
    if (unread > longest_unread_.length) {
        longest_unread_ = {call.id.pid, call.start, unread};
        overlap_ = blocked_during(longest_unread_);
    }

    const Duration blocked = phases[correlate::Phase::lock] + phases[correlate::Phase::io] +
                             phases[correlate::Phase::downstream] + phases[correlate::Phase::wait];
    if (blocked < min_blocked) return;
    const Duration queued = phases[correlate::Phase::socket_queue] + phases[correlate::Phase::receive] +
                            phases[correlate::Phase::worker_queue];
    if (blocked_.size() == max_spans) blocked_.pop_front();
    blocked_.push_back({call.id.pid, call.start + queued, blocked});
    overlap_ += blocked_.back().overlap(longest_unread_);
}

Duration WorkerWatch::blocked_during(const Span& unread) const {
    Duration total{};
    for (const Span& span : blocked_) total += span.overlap(unread);
    return total;
}

void WorkerWatch::merge(const WorkerWatch& other) {
    if (other.longest_unread_.length > longest_unread_.length) {
        longest_unread_ = other.longest_unread_;
        overlap_ = other.overlap_ + blocked_during(longest_unread_);
    } else {
        overlap_ += other.blocked_during(longest_unread_);
    }
    blocked_.insert(blocked_.begin(), other.blocked_.begin(), other.blocked_.end());
    while (blocked_.size() > max_spans) blocked_.pop_front();
}

StuckWorkers WorkerWatch::stuck_workers() const {
    if (longest_unread_.length == Duration{}) return {};
    return {longest_unread_.pid, std::chrono::duration<double>(overlap_) / longest_unread_.length};
}

}  // namespace rpcscope::report
