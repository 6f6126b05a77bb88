#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/rows.h"
#include "report/conditions.h"
#include "report/delays.h"
#include "report/figures.h"
#include "report/filters.h"
#include "report/records.h"
#include "report/subjects.h"

// The result of a trace as plain data: all that an output needs. docs/json.md explains each figure.
// Tables have the costliest row first, and their `other` row, if they have one, last.
namespace rpcscope::report {

struct ReportSource {
    SourceKind kind = SourceKind::live;
    std::string host;
    std::string kernel;
    WallTime start{};
    Duration min_wait{};
    std::vector<correlate::TracedProcess> processes;
    std::vector<correlate::TracePart> parts;  ///< Empty unless several traces were merged.
};

struct ProcedureRow {
    correlate::Role role = correlate::Role::server;
    ProcedureName name;
    Figures figures;
};

/// What the transport had to repeat or refuse for one peer, whichever side made the calls.
struct TransportCounts {
    std::uint64_t tcp_retransmits = 0;
    std::uint64_t rx_sent = 0;
    std::uint64_t rx_received = 0;
    std::uint64_t rx_spurious = 0;
    std::uint64_t busy_packets = 0;
    std::uint64_t throttled_aborts = 0;

    TransportCounts& operator+=(const TransportCounts& other) {
        tcp_retransmits += other.tcp_retransmits;
        rx_sent += other.rx_sent;
        rx_received += other.rx_received;
        rx_spurious += other.rx_spurious;
        busy_packets += other.busy_packets;
        throttled_aborts += other.throttled_aborts;
        return *this;
    }

    bool operator==(const TransportCounts&) const = default;
};

/// All DATA packets, of which the resends are a share.
struct RxPackets {
    std::uint64_t sent = 0;
    std::uint64_t received = 0;

    RxPackets& operator+=(const RxPackets& other) {
        sent += other.sent;
        received += other.received;
        return *this;
    }
};

struct PeerRow {
    std::string address;
    Figures figures;
    std::uint64_t max_in_flight = 0;
    correlate::RoundTrips round_trips;
    TransportCounts transport;
    RxPackets rx_packets;
};

/// The `io` or `wait` time that calls spent at one place.
struct PlaceRow {
    correlate::Phase phase = correlate::Phase::wait;
    std::optional<std::string> system_call;
    std::optional<std::string> mount_point;
    std::optional<std::string> socket_peer;
    StackNames stack;
    std::uint64_t waits = 0;
    Duration time{};
};

struct LockFigures {
    std::uint64_t waits = 0;
    Duration wait{};
    Duration call_wait{};
    Duration max_wait{};
    std::uint64_t calls_delayed = 0;
    std::uint64_t still_waiting = 0;

    void absorb(const LockFigures& other) {
        waits += other.waits;
        wait += other.wait;
        call_wait += other.call_wait;
        max_wait = std::max(max_wait, other.max_wait);
        calls_delayed += other.calls_delayed;
        still_waiting += other.still_waiting;
    }
};

/// The waiting for one lock that is due to one place in the code.
struct LockSite {
    StackNames stack;
    std::optional<std::string> procedure;  ///< Empty outside a call.
    std::uint64_t waits = 0;
    Duration wait{};
    /// For a holder's site: the thread to blame for most of these waits, and the call if one caused all.
    std::optional<ThreadRecord> thread;
    std::optional<CallLink> call;
};

struct LockRow {
    std::optional<LockRecord> lock;  ///< Empty in the `other` row.
    LockFigures figures;
    std::vector<LockSite> waiters;
    std::vector<LockSite> holders;
};

/// The calls that arrived when this many were in flight, themselves included.
struct ConcurrencyRow {
    std::uint64_t min_in_flight = 1;
    std::uint64_t max_in_flight = 1;
    std::uint64_t calls = 0;
    Histogram latency;
    correlate::PhaseTimes phases;
    Duration time_at_level{};
    std::uint64_t completions = 0;  ///< During that time, whenever those calls arrived.

    [[nodiscard]] double calls_per_second() const {
        if (time_at_level <= Duration{}) return 0;
        return static_cast<double>(completions) / std::chrono::duration<double>(time_at_level).count();
    }
};

/// An NFSv4.1 session.
struct SessionRow {
    std::string client;
    std::uint32_t slots = 0;
    Duration full{};  ///< With a call on the server in every slot.
    std::uint64_t calls = 0;
    std::uint64_t calls_when_full = 0;  ///< The client said that it was using the highest slot.
    std::uint64_t calls_in_highest_slot = 0;
    std::uint64_t overlapping_calls = 0;
    Duration time{};  ///< Of its calls.
    Duration span{};  ///< From the start of the first to the end of the last.
};

struct ProfileRow {
    std::optional<ProcedureName> procedure;  ///< Empty outside a call.
    std::uint32_t pid = 0;
    StackNames stack;
    std::uint64_t samples = 0;
};

struct Profile {
    Duration period{};
    std::uint64_t samples = 0;
    std::vector<ProfileRow> stacks;
};

struct ChainLink {
    std::string kind;
    std::string name;
    Duration time{};
};

/// One thing that is wrong, and the evidence for it. docs/findings.md has the rules.
struct Finding {
    std::string id;
    std::string summary;
    Duration time{};  ///< What it cost, summed over the calls or threads.
    std::uint64_t calls = 0;
    std::vector<CallLink> examples;
    std::vector<std::string> peers;
    std::vector<std::string> locks;
    std::optional<std::size_t> caused_by;  ///< On an effect: the index of its root.
    std::string advice;                    ///< On a root.
    std::vector<ChainLink> chain;          ///< On a root: from the delayed calls to it.
};

struct Resends {
    std::uint64_t duplicate_calls = 0;
    std::uint64_t duplicate_replies = 0;
    TransportCounts transport;
    std::uint64_t socket_drops = 0;

    Resends& operator+=(const Resends& other) {
        duplicate_calls += other.duplicate_calls;
        duplicate_replies += other.duplicate_replies;
        transport += other.transport;
        socket_drops += other.socket_drops;
        return *this;
    }
};

/// What a trace that skipped windows can say of the whole.
struct Estimate {
    double coverage = 1;      ///< The share of the time that was traced.
    std::uint64_t calls = 0;  ///< What `totals.calls` would have been.
    double scale = 1;         ///< From any count of calls that were seen to its estimate.
};

struct Traffic {
    std::uint64_t calls = 0;
    std::uint64_t bytes = 0;

    Traffic& operator+=(const Traffic& other) {
        calls += other.calls;
        bytes += other.bytes;
        return *this;
    }
};

struct Quality {
    MissCounts missed;
    std::vector<SocketUndecoded> undecoded_sockets;
    std::vector<Module> modules_without_symbols;
    std::vector<InferredName> inferred_names;
};

struct Report {
    ReportSource source;
    Duration duration{};
    Filters filters;
    std::uint64_t excluded_calls = 0;  ///< By the filters.
    Exclusions exclusions;
    std::map<std::string, Traffic> excluded_by_peer;
    std::map<ProcedureName, Traffic> excluded_by_procedure;

    correlate::Role role =
        correlate::Role::server;  ///< The one that `totals` and the tables from `peers` to `sessions` cover.
    Figures totals;
    std::vector<ProcedureRow> procedures;
    std::vector<PeerRow> peers;
    std::vector<ObjectRow> objects;
    std::vector<FileRow> files;
    std::vector<GroupRow> exports;
    std::vector<GroupRow> volumes;
    std::vector<GroupRow> users;
    correlate::KnownNames names;
    std::vector<PlaceRow> places;
    std::vector<SessionRow> sessions;
    std::vector<LockRow> locks;
    Resends resends;
    RxPackets rx_packets;
    std::vector<ConcurrencyRow> concurrency;  ///< Lowest level first.
    std::optional<Profile> profile;
    std::vector<DelayRow> delays;
    std::vector<ClientDelay> client_delays;
    Conditions conditions;

    std::vector<CallRecord> slowest;
    std::vector<CallRecord> in_flight;
    std::vector<BlockedThreadRecord> blocked_threads;
    std::vector<DeadlockRecord> deadlocks;
    std::vector<SocketState> sockets;
    Quality quality;
    std::optional<Estimate> estimate;  ///< Only if windows were skipped.

    /// Sentences on what is wrong with the input or the filters. What the tracer missed is in `quality`.
    std::vector<std::string> warnings;

    std::vector<Finding> findings;  ///< A function of all the rest.

    /// The rate of something that was seen this often, over all the time, traced or not.
    [[nodiscard]] double per_second(std::uint64_t count) const {
        if (duration <= Duration{}) return 0;
        const double all = static_cast<double>(count) * (estimate ? estimate->scale : 1);
        return all / std::chrono::duration<double>(duration).count();
    }

    /// The same for `count` of the calls in `totals`, of which there may have been none in a window.
    [[nodiscard]] double calls_per_second(std::uint64_t count) const {
        return per_second(estimate && totals.calls == 0 ? estimate->calls : count);
    }

    /// The time over which calls in flight were counted: in each merged input apart, and only in windows.
    [[nodiscard]] Duration time_watched() const {
        Duration time = source.parts.empty() ? duration : Duration{};
        for (const correlate::TracePart& part : source.parts) time += part.duration;
        return estimate ? std::chrono::round<Duration>(time * estimate->coverage) : time;
    }

    /// Empty for a level that was only passed through, whose rate the server never kept up.
    [[nodiscard]] std::optional<double> steady_rate(const ConcurrencyRow& row) const {
        return row.time_at_level >= time_watched() / 10 ? std::optional(row.calls_per_second())
                                                        : std::nullopt;
    }

    /// Each once.
    [[nodiscard]] std::vector<std::string> finding_ids() const {
        std::vector<std::string> ids;
        for (const Finding& finding : findings) {
            if (std::ranges::count(ids, finding.id) == 0) ids.push_back(finding.id);
        }
        return ids;
    }
};

}  // namespace rpcscope::report
