#include "report/call_timeline.h"

#include <algorithm>

#include "report/describer.h"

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

bool have_one_culprit(const correlate::Wait& one, const correlate::Wait& other) {
    const correlate::CallRef* call = blocker_of(one);
    const correlate::CallRef* other_call = blocker_of(other);
    if (call != nullptr && other_call != nullptr) return call->serial == other_call->serial;
    return call == other_call && one.holder && other.holder &&
           one.holder->thread.tid == other.holder->thread.tid;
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

std::optional<Blockage> main_blockage_of(const correlate::Call& call) {
    Blockage main;
    for (const correlate::Wait& wait : call.waits) {
        Duration time{};
        for (const correlate::Wait& other : call.waits) {
            if (have_one_culprit(wait, other)) time += other.duration;
        }
        if (time > main.time) main = {&wait, time};
    }
    return main.wait != nullptr && main.time >= call.total() / 4 ? std::optional(main) : std::nullopt;
}

correlate::Call with_main_waits(const correlate::Call& call) {
    std::vector<correlate::Wait> waits;
    for (const correlate::Wait* wait : main_waits_of(call)) waits.push_back(*wait);
    correlate::Call shorter = call;
    shorter.waits = std::move(waits);
    return shorter;
}

}  // namespace rpcscope::report
