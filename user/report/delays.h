#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "report/records.h"

// The time that calls lost, by where its chain of waits ends: the raw material of the findings.
namespace rpcscope::report {

/// One link in the chain from a delayed call to its cause. Any of them can be the last.
enum class Cause : std::uint8_t {
    // These four also have a finding of their own when the chain goes on.
    unread,
    no_worker,
    lock,
    back_end,

    helper,  ///< Another thread of the server, whose wake-up was awaited.
    storage,
    processor,
    running,
    sleep,
    peer,
    loss,
    inbound_loss,
    throttle,
    leak,
    stalled,
    stopped,
    transfer,  ///< Another call's data. What held that up is known only from that call.
    unknown,
    // The walk never ends at these two: they take facts about the whole trace.
    socket_buffer,
    cycle,
};
inline constexpr std::array effect_causes{Cause::unread, Cause::no_worker, Cause::lock, Cause::back_end};

constexpr std::string_view name_of(Cause cause) {
    return enum_name(cause, "unread", "worker", "lock", "back_end", "thread", "storage", "processor",
                     "running", "wait", "peer", "loss", "loss", "throttle", "leak", "stalled", "stopped",
                     "transfer", "unknown", "socket_buffer", "cycle");
}

/// How much one call lost to one cause. Each starts at its entry in `least_delays`.
enum class Severity : std::uint8_t { slight, clear, marked, severe };
inline constexpr std::array<Duration, 4> least_delays{
    std::chrono::milliseconds(8), std::chrono::milliseconds(25), std::chrono::milliseconds(75),
    std::chrono::milliseconds(200)};
inline constexpr Duration stuck_after = std::chrono::seconds(1);

/// What a healthy server on a busy host may need to move a call's data: 20 MiB/s.
inline Duration transfer_allowance(std::uint64_t bytes) {
    constexpr Duration per_mebibyte = std::chrono::milliseconds(50);
    // A damaged file can claim a size whose time would overflow.
    constexpr std::uint64_t most_bytes = std::uint64_t{1} << 50;
    return per_mebibyte / 1024 * static_cast<Duration::rep>(std::min(bytes, most_bytes) / 1024);
}

/// A place in the program's own code.
struct CodePlace {
    /// Without a name, its source file or library and the nearest named caller: "vnode.c under ~StoreData64".
    /// Empty if there is no stack.
    std::string function;
    std::string library;
    bool is_in_export = false;  ///< Ganesha's file system layer led here.
    bool is_in_logging = false;
    /// "entry->content_lock in ~mdc_get_parent (mdcache_helpers.c:461)", if it takes a lock that is so known.
    std::string lock_expression;
    /// Where a lock is taken, for one with no name of its own: "in vnode.c, under ~StoreData64".
    /// Empty if an offset is all that is known.
    std::string lock_place;
};

struct LinkRecord {
    Cause cause = Cause::unknown;
    correlate::Phase phase = correlate::Phase::unattributed;
    std::optional<WaitRecord> wait;
    CodePlace place;
    /// The thread that the next link is about, if there is one.
    std::shared_ptr<const HolderRecord> thread;
    bool is_inferred = false;  ///< Nothing records that thread, but no other could be the one.
    std::uint32_t workers = 0;
    std::string peer;  ///< An address, with its port for a back end. Empty if none is known.
    Transport transport = Transport::tcp;

    [[nodiscard]] bool is_for_log() const {
        return place.is_in_logging || (wait && wait->target.kind == WaitTarget::Kind::appended_file);
    }
};

/// Who was delayed: a call, or else a thread whose call was never seen, or else a socket's unread input.
struct Victim {
    std::optional<CallLink> call;
    std::optional<ThreadRecord> thread;
    std::optional<SocketState> socket;
    Duration lost{};
    Duration total{};
    bool began_before_trace = false;
};

struct VictimCounts {
    std::uint64_t calls = 0;
    std::uint64_t threads = 0;
    std::uint64_t sockets = 0;
    Duration lost{};

    [[nodiscard]] std::uint64_t all() const { return calls + threads + sockets; }
    [[nodiscard]] Duration cost() const { return lost; }
    void absorb(const VictimCounts& other) {
        calls += other.calls;
        threads += other.threads;
        sockets += other.sockets;
        lost += other.lost;
    }
};

struct DelayPart {
    VictimCounts counts;
    std::vector<Victim> worst;      ///< The worst first. Empty only if nothing was counted.
    std::vector<LinkRecord> chain;  ///< Of the worst.
};

/// The calls of one procedure that lost about as much to the same culprit.
struct DelayRow {
    Cause cause = Cause::unknown;
    std::uint64_t culprit = 0;  ///< Tells the locks, devices or peers of one cause apart.
    Severity severity = Severity::slight;
    DelayPart whole;
    std::array<DelayPart, effect_causes.size()> by_way_of;
    DelayPart stuck;  ///< Those that have been going nowhere for `stuck_after`.
};

/// The same for one client, whatever the procedure, from Severity::clear up.
struct ClientDelay {
    Cause cause = Cause::unknown;
    std::uint64_t culprit = 0;
    std::string client;
    VictimCounts counts;
};

}  // namespace rpcscope::report
