#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <tuple>

#include "correlate/results.h"

// What /metrics shows, as plain data. docs/serve.md explains each figure.
namespace rpcscope {

/// A sum of times. A Duration would overflow after 107 days with 1,000 calls in flight.
class TimeSum {
  public:
    void operator+=(Duration time) { nanoseconds_ += time.count(); }
    [[nodiscard]] double seconds() const { return static_cast<double>(nanoseconds_) / 1e9; }

  private:
    __int128 nanoseconds_ = 0;
};

inline constexpr auto duration_bounds = [] {
    using namespace std::chrono_literals;
    return std::to_array<Duration>({50us, 100us, 250us, 500us, 1ms, 2500us, 5ms, 10ms, 25ms, 50ms, 100ms,
                                    250ms, 500ms, 1s, 2500ms, 5s, 10s, 30s, 60s});
}();

/// The outcomes of a call that has ended.
inline constexpr std::array final_outcomes{Outcome::answered, Outcome::aborted, Outcome::unanswered};

/// Each text is a name from the protocols' tables, "other", or empty where it does not apply.
struct ProcedureLabels {
    Role role = Role::server;
    std::string program;
    std::string version;
    std::string procedure;
    std::string operation;

    auto operator<=>(const ProcedureLabels&) const = default;
};

struct ProcedureCounts {
    std::array<std::uint64_t, final_outcomes.size()> calls{};
    std::uint64_t failed = 0;
    std::uint64_t resends = 0;
    std::uint64_t request_bytes = 0;
    std::uint64_t reply_bytes = 0;
    /// A call is in one bucket only. The last is for those above every bound.
    std::array<std::uint64_t, duration_bounds.size() + 1> buckets{};
    TimeSum duration;
    std::array<TimeSum, all_phases.size()> phases;
};

struct PeerCounts {
    std::uint64_t calls = 0;
    std::uint64_t failed = 0;
    std::uint64_t resends = 0;
    std::uint64_t request_bytes = 0;
    std::uint64_t reply_bytes = 0;
    TimeSum time;
};

struct LockCounts {
    std::uint64_t waits = 0;
    TimeSum wait;
    TimeSum call_wait;
};

/// Totals since the start. No row is ever removed, so no counter and no sum of them goes down.
struct Counters {
    using ErrorLabels = std::tuple<Role, std::string, std::string>;  ///< With the program and the status.
    using LocksByName = std::map<std::string, LockCounts, std::less<>>;

    std::map<ProcedureLabels, ProcedureCounts> procedures;
    std::map<ErrorLabels, std::uint64_t> errors;
    std::map<LockKind, LocksByName> locks;
    std::map<Address, PeerCounts> peers;
    std::optional<PeerCounts> other_peers;  ///< Empty unless peers are counted.
    std::uint64_t duplicate_replies = 0;
    std::uint64_t tcp_retransmits = 0;
    std::uint64_t rx_resends_sent = 0;
    std::uint64_t rx_resends_received = 0;
};

struct CaptureCounts {
    std::uint64_t saved = 0;
    std::uint64_t removed = 0;
    std::uint64_t rate_limited = 0;
    std::uint64_t disk_busy = 0;
    std::uint64_t over_quota = 0;
    std::uint64_t write_failed = 0;
};

struct Metrics {
    Time as_of{};
    WallTime started{};
    Counters counters;
    MissCounts missed;
    std::uint64_t socket_drops = 0;

    std::uint64_t targets_up = 0;
    std::map<std::string, std::uint64_t> processes_by_name;
    std::uint64_t calls_in_flight = 0;
    Duration oldest_call_age{};
    std::map<Phase, std::uint64_t> blocked_threads;
    std::uint64_t unread_bytes = 0;
    std::uint64_t unsent_bytes = 0;
    std::map<std::string, bool> findings;
    std::optional<CaptureCounts> captures;  ///< Empty without a flight recorder.
};

}  // namespace rpcscope
