#pragma once

#include "correlate/calls/matcher.h"
#include "correlate/rx/rx_connections.h"
#include "correlate/rx/rx_subjects.h"
#include "correlate/rx/rx_workers.h"

namespace rpcscope::correlate {

/// Follows each Rx call from its first packet to the acknowledgement of its last, or whatever ends it first.
class RxMatcher : public Matcher {
  public:
    using Matcher::Matcher;

    void on(const RxMessage& message);
    void on(const FutexWake& wake) { workers_.note_wake(wake); }
    void drop_calls(Miss reason, Time now) override;
    void begin_window(Time time) { window_began_ = time; }
    void forget_thread(std::uint32_t tid, Time /*time*/) override { workers_.forget_thread(tid); }

    /// The open call that the message belongs to, or null.
    [[nodiscard]] OpenCall* call_of(const RxMessage& message) const;
    /// The threads that are probably at work on an open call.
    [[nodiscard]] PresumedCalls presumed_calls(Time now) const;
    [[nodiscard]] std::vector<SilentPeer> silent_peers(Time now) const;
    /// Takes that for certain, since no reply can come after the end of the trace.
    void assign_presumed_calls(Time end);

  private:
    RxConnection& connection_of(const RxMessage& message);
    void note_packet(RxCall& call, const RxMessage& message, const ThreadHandle& thread, bool follows_gap);
    void on_connection_packet(RxConnection& connection, const RxMessage& message);
    void on_data(RxConnection& connection, RxChannel& channel, const RxMessage& message,
                 const ThreadHandle& thread, bool follows_gap);
    void begin_call(RxConnection& connection, RxChannel& channel, const RxMessage& message,
                    const ThreadHandle& thread);
    void count_late_resend(RxChannel& channel, const RxMessage& message);
    void read_data(const RxCallHandle& call, const RxMessage& message, Thread& reader, bool follows_gap);
    void send_data(const RxCallHandle& call, const RxMessage& message, const ThreadHandle& sender);
    void on_ack(RxConnection& connection, RxCall& call, const RxMessage& message);
    void pass_unseen_packets(RxCall& call, Time time);
    void on_abort(RxCall& call, const RxMessage& message, const ThreadHandle& thread);
    void on_signal(RxCall& call, const RxMessage& message);
    void release_held_calls(RxConnection& connection, const RxMessage& message);

    [[nodiscard]] std::vector<OpenCallHandle> all_calls() const override;
    [[nodiscard]] bool is_in_flight(const OpenCall& open_call, Time now) const override;
    [[nodiscard]] Call record_so_far(const Accountant& accountant, const OpenCall& call,
                                     Time now) const override;
    void cut_short(OpenCall& open_call, Cut cut, Time now) override;
    void forget_stale(Time now) override;
    void drop(const RxConnection& connection, Cut cut, Time now);

    [[nodiscard]] bool counts_as_answered(const RxCall& call, Cut cut) const;
    // Each of these three may destroy the call.
    void end_answered(RxCall& call);
    void report(RxCall& call, Outcome outcome);
    void discard(RxCall& call);

    RxWorkers workers_{threads_};
    RxConnections connections_;
    RxSubjects subjects_;
    std::optional<Time> window_began_;  ///< Empty until there has been a gap.
};

}  // namespace rpcscope::correlate
