#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <tuple>

#include "report/aggregate/procedure_table.h"

// What /metrics shows, as plain data. docs/serve.md explains each figure.
namespace rpcscope::serve {

/// A sum of times. A Duration would overflow after 107 days with 1,000 calls in flight.
class TimeSum {
  public:
    void operator+=(Duration time) { nanoseconds_ += time.count(); }
    [[nodiscard]] double seconds() const { return static_cast<double>(nanoseconds_) / 1e9; }

  private:
    __int128 nanoseconds_ = 0;
};

/// One family of procedures, in one role.
struct ProcedureCounts {
    std::uint64_t answered = 0;
    std::uint64_t aborted = 0;
    std::uint64_t unanswered = 0;
    std::uint64_t failed = 0;
    std::uint64_t resends = 0;
    std::uint64_t request_bytes = 0;
    std::uint64_t reply_bytes = 0;
    report::CountsByBound buckets{};
    TimeSum duration;
    std::array<TimeSum, correlate::all_phases.size()> phases;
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
    using ErrorLabels =
        std::tuple<correlate::Role, std::string, std::string>;  ///< With the program and the status.
    using LocksByName = std::map<std::string, LockCounts, std::less<>>;

    std::map<std::pair<correlate::Role, report::ProcedureFamily>, ProcedureCounts> procedures;
    std::map<ErrorLabels, std::uint64_t> errors;
    std::map<correlate::LockKind, LocksByName> locks;
    std::map<Address, PeerCounts> peers;
    std::optional<PeerCounts> other_peers;  ///< Empty unless peers are counted.
    report::Resends resends;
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
    Duration untraced{};
    std::uint64_t socket_drops = 0;

    std::uint64_t targets_up = 0;
    std::map<std::string, std::uint64_t> processes_by_name;
    std::uint64_t calls_in_flight = 0;
    Duration oldest_call_age{};
    std::map<correlate::Phase, std::uint64_t> blocked_threads;
    std::uint64_t unread_bytes = 0;
    std::uint64_t unsent_bytes = 0;
    std::map<std::string, bool> findings;
    std::optional<CaptureCounts> captures;  ///< Empty without a flight recorder.
};

}  // namespace rpcscope::serve
