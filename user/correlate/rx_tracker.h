#pragma once

#include <absl/container/flat_hash_map.h>

#include <array>

#include "correlate/rx_workers.h"

namespace rpcscope {

/// Follows each Rx call from its first packet to the acknowledgement of its last, or whatever ends it
/// instead.
class RxTracker {
  public:
    RxTracker(Threads& threads, Outbox& outbox) : threads_(threads), outbox_(outbox), workers_(threads) {}

    void on(const RxMessage& message);
    void on(const FutexWake& wake) { workers_.note_wake(wake); }
    void note_lost_events() { ++losses_; }
    void forget_thread(std::uint32_t tid) { workers_.forget_thread(tid); }
    void end_calls_of(std::uint32_t pid, Time now);
    void advance_to(Time now);
    /// Tells each thread that is probably at work on an open call so, for the state at the end of the trace.
    void name_workers(Time end);
    [[nodiscard]] Threads::PresumedCalls likely_workers(Time now);
    void glance(Glance& glance);
    void finish(Time end);

  private:
    struct Channel {
        std::optional<std::uint32_t> call_number;  ///< The latest, which may have ended.
        RxCallHandle call;
        /// Of that call, once it has ended.
        Procedure procedure;
        std::uint32_t highest_received = 0;
        std::uint32_t highest_sent = 0;
    };

    struct Connection {
        std::uint64_t serial = 0;  ///< Orders connections the same way in every run.
        std::array<Channel, 4> channels;
        std::optional<std::uint32_t> newest_peer_serial;
        bool awaits_proof =
            false;  ///< The target has challenged or pinged the peer, and holds its calls back.
        Time last_heard{};
    };

    Connection& connection_of(const RxMessage& message);
    void on_connection_packet(Connection& connection, const RxMessage& message);
    void on_data(Connection& connection, Channel& channel, const RxMessage& message,
                 const ThreadHandle& thread, bool follows_gap);
    void begin_call(Connection& connection, Channel& channel, const RxMessage& message,
                    const ThreadHandle& thread);
    void count_late_resend(Channel& channel, const RxMessage& message);
    void read_data(const RxCallHandle& call, const RxMessage& message, Thread& reader, bool follows_gap);
    void send_data(const RxCallHandle& call, const RxMessage& message, const ThreadHandle& sender);
    void on_ack(Connection& connection, Channel& channel, const RxMessage& message);
    void pass_unseen_packets(Channel& channel, Time time);
    void on_abort(Channel& channel, const RxMessage& message, const ThreadHandle& thread);
    void on_signal(Channel& channel, const RxMessage& message);
    void release_held_calls(Connection& connection, const RxMessage& message);

    /// Why a call ends before its last packet has been acknowledged.
    enum class Cut : std::uint8_t { channel_reused, silence, process_exited, trace_ended };
    void cut_short(Channel& channel, Cut cut, Time now);
    [[nodiscard]] bool counts_as_answered(const RxCall& call, Cut cut) const;
    void end_answered(Channel& channel);
    void report(Channel& channel, Outcome outcome);
    static void discard(Channel& channel);
    void make_room();
    std::vector<std::pair<std::uint64_t, Connection*>> connections_in_order();
    std::vector<Channel*> open_channels();

    Threads& threads_;
    Outbox& outbox_;
    RxWorkers workers_;
    absl::flat_hash_map<std::uint64_t, std::unique_ptr<Connection>> connections_;
    std::uint64_t connections_made_ = 0;
    std::uint64_t losses_ = 0;
    Time next_expiry_{};
};

}  // namespace rpcscope
