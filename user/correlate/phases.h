#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <numeric>
#include <string_view>

#include "base/time.h"

namespace rpcscope::correlate {

/// The parts of a call's life. They do not overlap; docs/phases.md defines each.
enum class Phase : std::uint8_t {
    socket_queue,
    receive,
    worker_queue,
    cpu,
    run_queue,
    lock,
    io,
    downstream,
    wait,
    send,
    retransmit,
    unattributed,
};

inline constexpr auto phase_names =
    std::to_array<std::string_view>({"socket_queue", "receive", "worker_queue", "cpu", "run_queue", "lock",
                                     "io", "downstream", "wait", "send", "retransmit", "unattributed"});

inline constexpr auto all_phases = [] {
    std::array<Phase, phase_names.size()> phases{};
    for (std::size_t index = 0; index < phases.size(); ++index) phases[index] = static_cast<Phase>(index);
    return phases;
}();

constexpr std::string_view name_of(Phase phase) {
    return phase_names[static_cast<std::size_t>(phase)];
}

class PhaseTimes {
  public:
    Duration& operator[](Phase phase) { return times_[static_cast<std::size_t>(phase)]; }
    Duration operator[](Phase phase) const { return times_[static_cast<std::size_t>(phase)]; }

    PhaseTimes& operator+=(const PhaseTimes& other) {
        for (const Phase phase : all_phases) (*this)[phase] += other[phase];
        return *this;
    }

    [[nodiscard]] Duration total() const { return std::accumulate(times_.begin(), times_.end(), Duration{}); }

    bool operator==(const PhaseTimes&) const = default;

  private:
    std::array<Duration, phase_names.size()> times_{};
};

}  // namespace rpcscope::correlate
