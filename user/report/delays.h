#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "report/records.h"

// The time that calls lost, by its cause: the raw material of the findings.
namespace rpcscope::report {

/// A wait for a lock counts under `lock`, and again under whatever kept the holder.
enum class Cause : std::uint8_t {
    unread,
    no_worker,
    lock,
    storage,
    processor,
    peer,
    downstream,
    loss,
    throttle
};
inline constexpr std::size_t cause_count = static_cast<std::size_t>(Cause::throttle) + 1;

/// How much one call lost to one cause. Each starts at its entry in `least_delays`.
enum class Severity : std::uint8_t { slight, marked, severe };
inline constexpr std::array<Duration, 3> least_delays{
    std::chrono::milliseconds(8), std::chrono::milliseconds(75), std::chrono::milliseconds(200)};

/// What a healthy server on a busy host may need to move a call's data: 20 MiB/s.
inline Duration transfer_allowance(std::uint64_t bytes) {
    constexpr Duration per_mebibyte = std::chrono::milliseconds(50);
    // A damaged file can claim a size whose time would overflow.
    constexpr std::uint64_t most_bytes = std::uint64_t{1} << 50;
    return per_mebibyte / 1024 * static_cast<Duration::rep>(std::min(bytes, most_bytes) / 1024);
}

struct DelayedCall {
    CallLink call;
    Duration lost{};
    Duration total{};
};

/// The calls of one procedure that lost about as much to the same cause, lock and peer.
struct DelayRow {
    Cause cause = Cause::unread;
    Severity severity = Severity::slight;
    std::optional<LockRecord> lock;
    std::optional<std::string> peer;  ///< The address of the one to blame, if the cause is remote.
    std::uint64_t calls = 0;
    Duration lost{};
    std::vector<DelayedCall> worst;  ///< At least one, the worst first.
    std::optional<WaitRecord> wait;  ///< The longest of the worst call's waits for this cause.
};

/// How many of a process's threads were blocked in other calls while the longest unread call lay there.
struct StuckWorkers {
    std::uint32_t pid = 0;
    double mean = 0;
};

}  // namespace rpcscope::report
