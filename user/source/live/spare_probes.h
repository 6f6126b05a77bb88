#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "bpf/records.h"
#include "source/live/probe_object.h"

namespace rpcscope::source {

/// Further copies of the probes that must never be skipped, on the first copy's maps. See bpf/spares.h.
class SpareProbes {
  public:
    /// Loads them, and attaches those that stay. Throws Failure.
    explicit SpareProbes(const probes_bpf& first);

    /// For reads and writes. The first copy's must be attached already.
    void attach_busy_probes(std::vector<ProbeLink>& links) const;

    /// The most runs of the probes for the ends of sockets and tasks that every copy can have missed.
    [[nodiscard]] std::uint64_t skipped_ends(const probes_bpf& first) const;

  private:
    std::array<ProbeObject, SPARE_COPIES> copies_;
    std::vector<ProbeLink> lasting_links_;
};

/// Attaches whichever of the two is loaded.
void attach_to_transfers(const bpf_program* on_sockets, const bpf_program* on_system_calls,
                         std::vector<ProbeLink>& links);

}  // namespace rpcscope::source
