#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "check/check.h"
#include "check/machine_facts.h"
#include "check/target_facts.h"
#include "source/live/live_source.h"

namespace rpcscope::check {

struct Examination {
    struct Target {
        TargetFacts facts;
        std::vector<Check> checks;
    };

    MachineFacts machine;
    std::vector<Check> checks;  ///< Of the machine, and of finding the targets.
    std::vector<Target> targets;

    [[nodiscard]] std::size_t count(CheckStatus status) const;
    [[nodiscard]] bool can_trace() const { return count(CheckStatus::failure) == 0; }
};

/// Answers every question that it can, whatever fails on the way.
Examination examine(const source::TargetSelection& selection, const source::LiveSettings& settings);

/// A line for each thing that a trace of these processes will or may lack. It reads only /proc.
std::vector<std::string> starting_warnings(std::span<const std::uint32_t> pids, bool follows_names,
                                           bool has_priority);

}  // namespace rpcscope::check
