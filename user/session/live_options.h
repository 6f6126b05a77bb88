#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/time.h"
#include "source/live/probe_trial.h"
#include "source/live/targets.h"

namespace rpcscope::session {

/// Lists what a trace of these processes will or may lack. check/ has it, which is above this layer.
using StartingWarnings = std::function<std::vector<std::string>(std::span<const std::uint32_t> pids,
                                                                bool follows_names, bool has_priority)>;

/// What every subcommand that attaches the probes can be told.
struct LiveOptions {
    std::vector<std::uint32_t> pids;
    std::vector<std::string> comms;
    std::vector<std::uint32_t> trusted_uids;
    Duration min_wait = std::chrono::milliseconds(1);
    std::size_t buffer_bytes = std::size_t{32} << 20;  ///< A power of two.
    std::uint32_t max_connections = 8192;
    bool profile = false;
    std::optional<source::Hooks> hooks;
    std::uint32_t processors_per_ring = source::ProbeSettings().processors_per_ring;
    std::optional<double> budget;  ///< A share of the processors, above 0 and at most 1.
    std::vector<std::string> debug_directories;
    bool use_debuginfod = false;
    bool allows_uprobes = false;
    bool finds_paths = false;
    StartingWarnings starting_warnings;

    [[nodiscard]] source::TargetSelection selection() const { return {pids, comms, trusted_uids}; }
};

}  // namespace rpcscope::session
