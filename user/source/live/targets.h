#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "source/live/admission.h"

namespace rpcscope::source {

/// Which running processes to trace. With neither pids nor names, the known NFS and AFS daemons.
struct TargetSelection {
    std::vector<std::uint32_t> pids;
    std::vector<std::string> names;
    std::vector<std::uint32_t> trusted_uids;
};

/// Tells a process from a later one that has its pid.
struct ProcessIdentity {
    std::uint32_t pid = 0;
    std::uint64_t start_ticks = 0;

    static ProcessIdentity of(std::uint32_t pid);
    [[nodiscard]] bool is_running() const;
};

struct Targets {
    std::vector<ProcessIdentity> by_pid;
    /// Any process of one of these names, also one that starts later. They are cut as the kernel cuts them.
    std::vector<std::string> names;
    std::vector<std::uint32_t> trusted_uids;

    /// The process, if it is running and has one of the names.
    [[nodiscard]] std::optional<ProcessIdentity> identify_named(std::uint32_t pid) const;
    /// Those that have one of the names now, and would be traced.
    [[nodiscard]] std::vector<ProcessIdentity> named_processes() const;
};

enum class WhenAbsent : std::uint8_t { fail, wait };

/// Throws Failure if a pid has no process and, unless they can be waited for, if the names have none.
Targets find_targets(const TargetSelection& selection, WhenAbsent when_absent = WhenAbsent::fail);

}  // namespace rpcscope::source
