#pragma once

#include <algorithm>
#include <cstdint>

#include "correlate/phases.h"

namespace rpcscope {

/// Some calls that are drawn as one.
struct CallGroup {
    std::uint64_t calls = 0;
    PhaseTimes phases;

    CallGroup& operator+=(const CallGroup& other) {
        calls += other.calls;
        phases += other.phases;
        return *this;
    }

    [[nodiscard]] PhaseTimes mean() const {
        PhaseTimes times;
        if (calls == 0) return times;
        for (const Phase phase : all_phases) times[phase] = phases[phase] / static_cast<Duration::rep>(calls);
        return times;
    }

    [[nodiscard]] Phase main_phase() const {
        return *std::max_element(all_phases.begin(), all_phases.end(),
                                 [&](Phase left, Phase right) { return phases[left] < phases[right]; });
    }
};

}  // namespace rpcscope
