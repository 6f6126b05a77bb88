#include "report/trace_clock.h"

#include <algorithm>

namespace rpcscope::report {

TraceClock::TraceClock(const Report& report) {
    std::vector<Stretch> parts;
    parts.reserve(report.source.parts.size());
    for (const correlate::TracePart& part : report.source.parts)
        parts.push_back({part.start.wall_time, part.duration});
    if (parts.empty()) parts.push_back({report.source.start, report.duration});
    std::ranges::sort(parts, {}, &Stretch::start);

    stretches_.push_back(parts.front());
    for (const Stretch& part : parts) {
        Stretch& last = stretches_.back();
        if (part.start - last.start <= last.length) {
            last.length = std::max(last.length, part.start - last.start + part.length);
        } else {
            stretches_.push_back({part.start, part.length, duration()});
        }
    }
}

Duration TraceClock::offset_of(WallTime time) const {
    const auto next = std::ranges::upper_bound(stretches_, time, {}, &Stretch::start);
    if (next == stretches_.begin()) return {};
    const Stretch& stretch = *std::prev(next);
    return stretch.offset + std::min(time - stretch.start, stretch.length);
}

}  // namespace rpcscope::report
