#pragma once

#include <algorithm>
#include <cstdint>

#include "correlate/phases.h"

namespace rpcscope::report {

/// Some calls that are drawn as one.
struct CallGroup {
    std::uint64_t calls = 0;
    correlate::PhaseTimes phases;

    CallGroup& operator+=(const CallGroup& other) {
        calls += other.calls;
        phases += other.phases;
        return *this;
    }

    [[nodiscard]] correlate::PhaseTimes mean() const {
        correlate::PhaseTimes times;
        if (calls == 0) return times;
        for (const correlate::Phase phase : correlate::all_phases)
            times[phase] = phases[phase] / static_cast<Duration::rep>(calls);
        return times;
    }

    [[nodiscard]] correlate::Phase main_phase() const {
        return *std::max_element(
            correlate::all_phases.begin(), correlate::all_phases.end(),
            [&](correlate::Phase left, correlate::Phase right) { return phases[left] < phases[right]; });
    }
};

}  // namespace rpcscope::report
