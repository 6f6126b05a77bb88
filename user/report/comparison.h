#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "report/records.h"

// Two runs side by side. docs/diff.md has the method.
namespace rpcscope {

/// As much of a report as a comparison needs. It covers the calls of one role.
struct RunFigures {
    struct Calls {
        std::uint64_t count = 0;
        PhaseTimes phases;
        Duration p50{};
        Duration p99{};
    };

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
    std::set<std::string> filters;  ///< As on a command line: "--peer 192.0.2.7".
    Calls totals;
    std::map<ProcedureName, Calls> procedures;
    std::map<LockKey, Lock> locks;
};

/// `time` shared among `calls`; 0 if there are none.
Duration per_call(Duration time, std::uint64_t calls);

/// Each change has an impact: what it adds to the mean latency of all calls. It is negative for a gain.
struct ProcedureChange {
    ProcedureName name;
    RunFigures::Calls before;
    RunFigures::Calls after;
    Duration impact{};
    Phase phase = Phase::unattributed;  ///< The one that moved most, in the same direction.
};

/// The times of these two are for a mean call.
struct PhaseChange {
    Phase phase = Phase::unattributed;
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

/// Each list has the largest impact first, whatever its sign.
struct Comparison {
    RunFigures before;
    RunFigures after;
    std::vector<ProcedureChange> procedures;
    std::vector<PhaseChange> phases;
    std::vector<LockChange> locks;
};

Comparison compare(RunFigures before, RunFigures after);

}  // namespace rpcscope
