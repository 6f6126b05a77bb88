#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace rpcscope::source {

/// Which running processes to trace. With neither pids nor names, the known NFS and AFS daemons.
struct TargetSelection {
    std::vector<std::uint32_t> pids;
    std::vector<std::string> names;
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

    /// The processes that have one of the names now.
    [[nodiscard]] std::vector<ProcessIdentity> named_processes() const;
};

enum class WhenAbsent : std::uint8_t { fail, wait };

/// Throws Failure if a pid has no process and, unless they can be waited for, if the names have none.
Targets find_targets(const TargetSelection& selection, WhenAbsent when_absent = WhenAbsent::fail);

}  // namespace rpcscope::source
