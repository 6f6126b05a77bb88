#include "report/call_timeline.h"

#include <algorithm>

namespace rpcscope::report {
namespace {

Duration end_of(const std::vector<Span>& spans) {
    return spans.empty() ? Duration{} : spans.back().offset + spans.back().duration;
}

/// Takes time from `rest` until the spans reach `limit`, or none is left.
void fill_until(Duration limit, correlate::PhaseTimes& rest, std::vector<Span>& spans) {
    for (const correlate::Phase phase : correlate::all_phases) {
        const Duration time = std::min(rest[phase], limit - end_of(spans));
        if (time <= Duration{}) continue;
        spans.push_back({phase, end_of(spans), time});
        rest[phase] -= time;
    }
}

}  // namespace

std::vector<Span> timeline_of(const correlate::Call& call) {
    correlate::PhaseTimes rest = call.phases;
    std::vector<Span> waits;
    for (const correlate::Wait& wait : call.waits) {
        const Duration time = std::min(wait.duration, rest[wait.phase]);
        if (time <= Duration{}) continue;
        waits.push_back({wait.phase, wait.start - call.start, time, &wait});
        rest[wait.phase] -= time;
    }
    std::sort(waits.begin(), waits.end(), [](const Span& left, const Span& right) {
        return std::pair(left.offset, left.wait) < std::pair(right.offset, right.wait);
    });

    std::vector<Span> spans;
    for (Span wait : waits) {
        fill_until(wait.offset, rest, spans);
        wait.offset = end_of(spans);
        spans.push_back(wait);
    }
    fill_until(call.total(), rest, spans);
    return spans;
}

const correlate::CallRef* blocker_of(const correlate::Wait& wait) {
    return wait.holder ? wait.holder->call() : wait.awaited.get();
}

}  // namespace rpcscope::report
