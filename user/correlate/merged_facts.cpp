#include "correlate/merged_facts.h"

#include <algorithm>
#include <utility>

namespace rpcscope::correlate {
namespace {

template <typename Element>
void append(std::vector<Element>& all, const std::vector<Element>& more) {
    all.insert(all.end(), more.begin(), more.end());
}

/// The wall time during which at least one part was tracing.
Duration time_covered(const std::vector<TracePart>& parts) {
    std::vector<std::pair<WallTime, Duration>> spans;
    spans.reserve(parts.size());
    for (const TracePart& part : parts) spans.emplace_back(part.start.wall_time, part.duration);
    std::sort(spans.begin(), spans.end());
    Duration covered{};
    WallTime counted_until = WallTime::min();
    for (const auto& [start, duration] : spans) {
        const WallTime from = std::max(start, counted_until);
        counted_until = std::max(start + duration, from);
        covered += counted_until - from;
    }
    return covered;
}

/// A capture has no host, kernel or thread settings, so those of a live trace take their place.
void merge_start(TraceStarted& all, const TraceStarted& part) {
    const WallTime earliest = std::min(all.wall_time, part.wall_time);
    if (all.kind == SourceKind::capture) {
        const Time first = all.time;
        all = part;
        all.time = first;
    }
    all.wall_time = earliest;
    all.min_wait = std::max(all.min_wait, part.min_wait);
    all.sample_period = std::max(all.sample_period, part.sample_period);
}

}  // namespace

Numbering MergedFacts::next_numbering() const {
    return {static_cast<std::uint32_t>(facts_.parts.size()), facts_.last_serial};
}

void MergedFacts::add(TraceFacts part, std::vector<std::string> files) {
    TracePart listed{std::move(files),       part.start,      part.duration, part.processes,
                     facts_.last_serial + 1, part.last_serial};
    if (empty()) {
        facts_ = std::move(part);
    } else {
        merge_start(facts_.start, part.start);
        append(facts_.processes, part.processes);
        append(facts_.blocked_threads, part.blocked_threads);
        append(facts_.running_threads, part.running_threads);
        append(facts_.deadlocks, part.deadlocks);
        append(facts_.sockets, part.sockets);
        append(facts_.unread_input, part.unread_input);
        append(facts_.silent_peers, part.silent_peers);
        append(facts_.undecoded_sockets, part.undecoded_sockets);
        append(facts_.warnings, part.warnings);
        facts_.names.merge(std::move(part.names));
        facts_.untraced += part.untraced;
        facts_.socket_drops += part.socket_drops;
        facts_.missed += part.missed;
        facts_.last_serial = part.last_serial;
    }
    facts_.parts.push_back(std::move(listed));
}

TraceFacts MergedFacts::take() {
    if (facts_.parts.size() > 1) {
        facts_.duration = time_covered(facts_.parts);
        // Parts can overlap, so it is their share of untraced time that carries over.
        std::chrono::duration<double> all{};
        for (const TracePart& part : facts_.parts) all += part.duration;
        if (facts_.untraced > Duration{})
            facts_.untraced = std::chrono::round<Duration>(facts_.duration * (facts_.untraced / all));
    } else {
        facts_.parts.clear();
    }
    return std::exchange(facts_, {});
}

}  // namespace rpcscope::correlate
