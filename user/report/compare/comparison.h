#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "report/report.h"

// Two runs side by side. docs/diff.md has the method.
namespace rpcscope::report {

/// As much of a report as a comparison needs. It covers the calls of one role.
struct RunFigures {
    struct Calls {
        std::uint64_t count = 0;
        correlate::PhaseTimes phases;
        Duration p50{};
        Duration p99{};
    };

    static constexpr std::size_t deepest_stack = 512;

    struct LockSite {
        std::string procedure;
        StackNames stack;
        Duration wait{};
    };

    struct Lock {
        Duration call_wait{};
        std::vector<LockSite> waiters;
    };

    /// Its name and kind. Addresses change from one start of a server to the next.
    using LockKey = std::pair<std::string, std::string>;

    std::string name;
    std::string role;
    Duration duration{};
    bool lost_calls = false;
    bool skipped_windows = false;
    std::set<std::string> filters;  ///< As on a command line: "--peer 192.0.2.7".
    Calls totals;
    std::map<ProcedureName, Calls> procedures;
    std::map<LockKey, Lock> locks;
    StatusCounts statuses;
    std::vector<std::string> warnings;
};

/// For RunFigures::filters.
std::set<std::string> selecting_options(Filters filters);

/// The same as a reader of its JSON would get, so that either form of a run compares equally.
RunFigures figures_of(const Report& report, std::string name);

/// `time` shared among `calls`; 0 if there are none.
Duration per_call(Duration time, std::uint64_t calls);

/// Each change has an impact: what it adds to the mean latency of all calls. It is negative for a gain.
struct ProcedureChange {
    ProcedureName name;
    RunFigures::Calls before;
    RunFigures::Calls after;
    Duration impact{};
    correlate::Phase phase =
        correlate::Phase::unattributed;  ///< The one that moved most, in the same direction.
};

/// The times of these two are for a mean call.
struct PhaseChange {
    correlate::Phase phase = correlate::Phase::unattributed;
    Duration before{};
    Duration after{};
    Duration impact{};
};

struct LockChange {
    RunFigures::LockKey lock;
    Duration before{};
    Duration after{};
    Duration impact{};
};

/// An error's share of all calls, from 0 to 1.
struct StatusChange {
    std::string status;
    std::uint64_t calls_before = 0;
    std::uint64_t calls_after = 0;
    double share_before = 0;
    double share_after = 0;

    [[nodiscard]] double change() const { return share_after - share_before; }
};

/// Each list has the largest impact first, whatever its sign.
struct Comparison {
    RunFigures before;
    RunFigures after;
    std::vector<ProcedureChange> procedures;
    std::vector<PhaseChange> phases;
    std::vector<LockChange> locks;
    std::vector<StatusChange> statuses;
    std::vector<std::string> warnings;  ///< Sentences on what could make the comparison mislead.
};

Comparison compare(RunFigures before, RunFigures after);

}  // namespace rpcscope::report
