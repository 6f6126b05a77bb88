#pragma once

#include <compare>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/units.h"
#include "correlate/results.h"
#include "report/file_id.h"

// Single calls, waits and threads as the outputs show them, with names in place of protocol numbers.
namespace rpcscope::report {

/// Function names, from the root down.
using StackNames = std::vector<std::string>;

struct ProcedureName {
    std::string program;
    std::uint32_t version = 0;
    std::string procedure;
    std::optional<std::string> operation;

    /// What the call does: a COMPOUND's main operation, or else the procedure.
    [[nodiscard]] const std::string& action() const { return operation ? *operation : procedure; }

    bool operator==(const ProcedureName&) const = default;
    auto operator<=>(const ProcedureName&) const = default;
};

/// "nfs3", "rxafs", "400123v1".
std::string program_label(const ProcedureName& name);

struct LockRecord {
    std::string name;
    std::uint32_t pid = 0;
    std::uint64_t address = 0;
    correlate::LockKind kind = correlate::LockKind::mutex;
    bool is_global = false;
    std::uint32_t part = 0;

    [[nodiscard]] bool is_same_as(const LockRecord& other) const {
        return part == other.part && pid == other.pid && address == other.address;
    }
};

struct ThreadRecord {
    std::uint32_t pid = 0;
    std::uint32_t tid = 0;
    std::optional<std::string> name;
};

/// Enough of a call to recognise it, and to find its CallRecord.
struct CallLink {
    std::uint64_t id = 0;
    std::optional<std::uint32_t> xid;
    std::string peer;
    ProcedureName name;
};

struct HolderRecord;

struct WaitRecord {
    correlate::Phase phase = correlate::Phase::wait;
    Duration duration{};
    std::uint32_t count = 1;
    std::uint32_t tid = 0;
    std::optional<std::string> system_call;
    std::optional<LockRecord> lock;
    StackNames stack;
    std::optional<CallLink> awaited;
    std::shared_ptr<const HolderRecord> holder;  ///< Null if none is known.
    WaitTarget target;
    std::optional<std::string> back_end;
    correlate::Leak leak = correlate::Leak::none;
};

struct HolderRecord {
    ThreadRecord thread;
    StackNames stack;
    bool released = false;
    std::optional<CallLink> call;
    correlate::Phase doing = correlate::Phase::unattributed;
    std::optional<WaitRecord> blocked_in;
};

struct OpenRecord {
    correlate::Phase phase = correlate::Phase::unattributed;
    std::optional<ThreadRecord> thread;
    std::optional<WaitRecord> wait;
    std::optional<Duration> since_progress;
};

struct CallRecord {
    std::uint64_t id = 0;
    correlate::Role role = correlate::Role::server;
    std::uint32_t pid = 0;
    Protocol protocol = Protocol::oncrpc;
    Transport transport = Transport::tcp;
    std::string local;
    std::string peer;
    std::optional<std::uint32_t> xid;
    std::optional<std::uint32_t> uid;

    ProcedureName name;
    std::uint32_t program_number = 0;
    std::uint32_t procedure_number = 0;
    std::optional<std::uint32_t> minor_version;
    std::vector<std::string> operations;
    std::uint32_t operations_left_out = 0;
    std::optional<std::string> object;
    std::optional<FileId> file;

    correlate::Outcome outcome = correlate::Outcome::open;
    std::optional<std::string> status;
    WallTime start{};
    correlate::PhaseTimes phases;
    bool arrival_seen = true;
    std::uint64_t request_bytes = 0;
    std::uint64_t reply_bytes = 0;
    std::uint32_t resends = 0;
    correlate::RoundTrips round_trips;
    std::optional<correlate::RxDetails> rx;
    std::optional<std::uint64_t> parent;  ///< The id of the call that this one was made for.
    std::vector<WaitRecord> waits;        ///< The longest few, longest first.
    std::optional<OpenRecord> open;
};

struct BlockedThreadRecord {
    ThreadRecord thread;
    WaitRecord wait;
    std::optional<CallLink> call;
    bool began_before_trace = false;
};

/// Each thread waits for a lock that the next holds, and the last for the first's.
struct DeadlockRecord {
    std::vector<BlockedThreadRecord> threads;
};

}  // namespace rpcscope::report
