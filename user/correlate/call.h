#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "correlate/phases.h"
#include "correlate/wait.h"
#include "events/file_id.h"
#include "events/rpc_header.h"

namespace rpcscope::correlate {

enum class Outcome : std::uint8_t { answered, aborted, unanswered, open, replayed };

constexpr std::string_view name_of(Outcome outcome) {
    return enum_name(outcome, "answered", "aborted", "unanswered", "open", "replayed");
}

/// Round-trip samples, in a form that can be added up.
struct RoundTrips {
    std::uint64_t samples = 0;
    Duration sum{};
    Duration min = Duration::max();
    Duration max{};

    void add(Duration sample) { merge({.samples = 1, .sum = sample, .min = sample, .max = sample}); }

    [[nodiscard]] Duration mean() const {
        return samples == 0 ? Duration{} : sum / static_cast<Duration::rep>(samples);
    }

    void merge(const RoundTrips& other) {
        samples += other.samples;
        sum += other.sum;
        min = std::min(min, other.min);
        max = std::max(max, other.max);
    }
};

/// Where a call that is still open stands.
struct OpenState {
    Phase phase = Phase::unattributed;
    std::optional<ThreadRef> thread;  ///< Its worker, if one is known.
    std::optional<Wait> wait;         ///< What that thread is blocked in.
    /// Rx only: how long ago either side sent a packet of it for the first time.
    std::optional<Duration> since_progress;
};

/// What only an Rx call has.
struct RxDetails {
    std::uint32_t epoch = 0;
    std::uint32_t cid = 0;
    std::uint32_t call_number = 0;
    std::uint32_t resends_sent = 0;
    std::uint32_t resends_received = 0;
    std::uint32_t resends_spurious = 0;  ///< Of both, those whose receiver already had the packet.
    std::uint32_t busy_packets = 0;
    bool abort_throttled = false;
    std::optional<Role> owed_by;  ///< If it did not end: the side that should have sent next.
    /// DATA packets, with their resends.
    std::uint32_t packets_sent = 0;
    std::uint32_t packets_received = 0;
};

/// One call, from its first byte to its end.
struct Call {
    CallRef id;
    Outcome outcome = Outcome::open;
    Status status;

    Time start{};
    WallTime wall_start{};
    PhaseTimes phases;  ///< They add up to the call's total time.
    /// False if the call starts at its read because its arrival on the host was not seen.
    bool arrival_seen = true;

    std::optional<std::uint32_t> uid;
    std::optional<std::uint32_t> minor_version;
    OperationList operations;
    /// A hash of the NFS file handle, or the AFS volume id.
    std::optional<std::uint32_t> object;
    std::optional<Fid> fid;
    std::optional<GaneshaFile> ganesha_file;
    bool has_privacy = false;  ///< RPCSEC_GSS encrypts its arguments and results.

    std::uint64_t request_bytes = 0;
    std::uint64_t reply_bytes = 0;
    std::uint32_t resends = 0;
    /// The part of `receive` and `send` in which the peer was seen to hold the call up: the rest of the
    /// request had not arrived, the socket was full, or an Rx transfer was silent for 50 ms or more.
    Duration held_by_peer{};
    /// The part of `socket_queue` in which the thread that went on to read it waited for a processor.
    Duration reader_runnable{};
    RoundTrips round_trips;
    std::optional<RxDetails> rx;
    /// For a client's call: what its thread was serving when it made it.
    Work parent;

    /// The waits behind `phases`, as far as they are known; those of one phase never exceed its time.
    /// A lock wait whose phase is `socket_queue` blocked the thread that had yet to read the call.
    std::vector<Wait> waits;

    /// The part of `retransmit` in which the packet that was lost was on its way to the target.
    Duration inbound_loss{};
    /// They are estimates from a few instants, so they can add up to more than their phase.
    std::vector<Blocker> blockers;
    StackRef running;  ///< As in Holder, for its own `cpu`.
    std::optional<SlotUse> slot_use;
    std::uint32_t slots = 0;  ///< Of its NFSv4.1 session, as its reply states them.

    std::optional<OpenState> open_state;

    /// True if it ended in a reply or an abort, so that its total time is a latency.
    [[nodiscard]] bool has_latency() const {
        return outcome == Outcome::answered || outcome == Outcome::aborted;
    }
    [[nodiscard]] Duration total() const { return phases.total(); }
};

}  // namespace rpcscope::correlate
