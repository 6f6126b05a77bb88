#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/time.h"

// What other layers may know of the probes. Their records and maps stay within source/live.
namespace rpcscope::source {

/// Where the probes see a target's reads and writes.
enum class Hooks : std::uint8_t { sockets, system_calls };

struct ProbeSettings {
    Duration min_wait{};
    std::size_t buffer_bytes = 0;  ///< A power of two.
    std::uint32_t max_connections = 0;
    bool profile = false;        ///< Sampling must work, and covers every running thread.
    std::optional<Hooks> hooks;  ///< By default the cheaper, if the kernel has them.
    std::uint32_t processors_per_ring = 8;
    bool meters = false;  ///< The probes time themselves.
    bool allows_uprobes = false;
};

struct Tracepoint {
    std::string name;
    std::optional<bool> present;  ///< Unknown without the kernel's BTF.
};

/// Those that the probes attach to.
std::vector<Tracepoint> find_tracepoints();

struct ProbeTrial {
    bool reads_directly = false;  ///< The kernel took the faster of the two builds.
    Hooks hooks = Hooks::system_calls;
};

/// Attaches the probes with no target, and removes them again. Throws Failure with the cause.
ProbeTrial try_probes(const ProbeSettings& settings);

}  // namespace rpcscope::source
