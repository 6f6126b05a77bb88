#pragma once

#include <optional>
#include <string>
#include <vector>

#include "protocol/troubles.h"
#include "report/delays.h"

// What can be wrong although no call is slow: statuses, connections and quotas.
namespace rpcscope::report {

/// One client's calls of one procedure that got a status which means trouble.
struct TroubleRow {
    std::string status;
    protocol::Trouble trouble = protocol::Trouble::none;
    std::string client;
    std::optional<std::uint32_t> volume;
    CallLink example;
    std::uint64_t calls = 0;
    std::uint64_t throttled = 0;
    Duration span{};  ///< From the first to the end of the last.
    std::optional<std::uint32_t> export_id;
};

/// A volserver's call that keeps its volume to itself.
struct VolumeOperation {
    std::optional<std::uint32_t> volume;  ///< Empty if the start of its transaction was not read.
    CallLink call;
    Duration time{};
};

struct DroppedConnections {
    std::uint64_t closed = 0;
    std::uint64_t overflowed = 0;
    std::uint16_t port = 0;
    std::vector<std::string> peers;
};

/// The program's function whose own work took most of the samples.
struct HotFunction {
    CodePlace place;
    std::uint64_t samples = 0;
    std::uint64_t samples_in_calls = 0;
    std::uint64_t all_samples = 0;
};

struct Conditions {
    std::vector<TroubleRow> troubles;
    std::vector<VolumeOperation> volume_operations;  ///< Longest first.
    DroppedConnections dropped;
    HotFunction hot;
    std::optional<CpuThrottled> quota;  ///< The one that held a target back longest, with its total.
    std::vector<correlate::SilentPeer> silent_peers;
};

}  // namespace rpcscope::report
