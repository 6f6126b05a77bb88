#pragma once

#include <cstdint>

namespace rpcscope::source {

/// What the choice of probes depends on. It is read from the kernel's types, since distributions backport.
struct KernelFeatures {
    bool has_socket_tracepoints = false;
    /// The last probe_context in which a probe can be preempted, or 0. See bpf/preemption.h.
    std::uint32_t preempted_contexts = 0;
    /// It was asked at boot to preempt no kernel code. Not every kernel obeys, and root can change it later.
    bool is_preemption_off = false;

    static KernelFeatures read();
};

}  // namespace rpcscope::source
