#include "report/aggregate/in_flight_sweep.h"

#include <algorithm>

namespace rpcscope::report {

void InFlightSweep::add(std::uint32_t group, Time start, Time end) {
    if (group >= levels_.size()) levels_.resize(group + 1);
    edges_.add(group, start, end, [this](const EdgeQueue::Edge& edge) { pass(edge); });
}

void InFlightSweep::raise_peak(std::uint32_t group, std::uint64_t peak) {
    if (group >= levels_.size()) levels_.resize(group + 1);
    levels_[group].peak = std::max(levels_[group].peak, peak);
}

std::vector<std::uint64_t> InFlightSweep::peaks() const {
    InFlightSweep rest = *this;
    rest.edges_.sweep_all([&](const EdgeQueue::Edge& edge) { rest.pass(edge); });
    std::vector<std::uint64_t> peaks;
    peaks.reserve(levels_.size());
    for (const Level& level : rest.levels_) peaks.push_back(level.peak);
    return peaks;
}

void InFlightSweep::pass(const EdgeQueue::Edge& edge) {
    Level& level = levels_[edge.tag];
    level.now = edge.is_start ? level.now + 1 : level.now - 1;
    level.peak = std::max(level.peak, level.now);
}

}  // namespace rpcscope::report
