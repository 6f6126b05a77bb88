#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/failure.h"
#include "source/live/probe_trial.h"

namespace rpcscope::check {

/// The capabilities of this process that tracing can do without.
struct OptionalRights {
    bool ptrace = false;       ///< CAP_SYS_PTRACE
    bool read_search = false;  ///< CAP_DAC_READ_SEARCH, or one that includes it
    bool map_files = false;    ///< CAP_CHECKPOINT_RESTORE, or one that includes it

    static OptionalRights of_this_process();
};

struct MachineFacts {
    std::string kernel_release;
    std::string lockdown_mode;  ///< Empty if the kernel does not tell.
    std::vector<source::Tracepoint> tracepoints;
    OptionalRights rights;
    bool has_priority = false;
    std::uint64_t nfsd_threads = 0;

    std::optional<Failure> privilege_obstacle;
    std::optional<Failure> btf_obstacle;
    std::optional<Failure> lockdown_obstacle;
    bool probes_attached = false;
    bool probes_read_directly = false;
    source::Hooks hooks = source::Hooks::system_calls;
    std::optional<Failure> probe_failure;  ///< None, too, if an obstacle kept them from being tried.
    std::optional<Failure> profile_failure;
};

/// Loads and attaches the probes, with no target, and removes them again.
MachineFacts read_machine(const source::ProbeSettings& settings);

}  // namespace rpcscope::check
