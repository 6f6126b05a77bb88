#pragma once

#include <array>

#include "correlate/calls/inline_model.h"
#include "correlate/calls/matcher.h"
#include "correlate/oncrpc/ordinary_calls.h"
#include "correlate/oncrpc/rpc_table.h"

namespace rpcscope::correlate {

/// Follows each ONC RPC call from its first byte to its reply, or to whatever ends it instead.
class RpcMatcher : public Matcher {
  public:
    using Matcher::Matcher;

    void on(const RpcMessage& message);
    void on(const OrdinaryCall& event);
    void on(const ConnectionEvent& event);
    void drop_calls(Miss reason, Time now) override;
    void forget_thread(std::uint32_t tid, Time time) override { workers_.forget_thread(tid, time); }

    /// The open call that the message belongs to, or null.
    [[nodiscard]] OpenCall* call_of(const RpcMessage& message) const;
    /// True if the message's stream is known to be framed rightly, by its source or by an earlier reply.
    [[nodiscard]] bool is_confirmed(const RpcMessage& message) const;
    /// The send that found the call's socket full, if it still is.
    [[nodiscard]] std::optional<ConnectionEvent> stall_of(const CallRef& call) const;

  private:
    struct Connection {
        SendBacklog backlog;
        /// By Direction: a call found by searching has been answered, so the place in the stream is right.
        std::array<bool, 2> confirmed{};
        /// By Direction: the call whose first bytes have passed and whose last have not.
        std::array<RpcCallHandle, 2> unfinished;
        /// By Direction: its calls, and some that have ended since.
        std::array<std::vector<std::weak_ptr<RpcCall>>, 2> calls;
        std::optional<Time> closed_at;
    };

    void on_call(const RpcMessage& message, const RpcCallHeader& header, const ThreadHandle& thread);
    void take_request(const RpcCallHandle& call, const RpcMessage& message, const ThreadHandle& thread);
    RpcCallHandle begin_call(const RpcMessage& message, const RpcCallHeader& header,
                             const ThreadHandle& thread);
    void continue_with_copy(const RpcCallHandle& call, const RpcMessage& message, const ThreadHandle& thread);
    void attach(const RpcCallHandle& call, const RpcMessage& message, const RpcCall::Route& route);
    void on_reply(const RpcMessage& message, const RpcReplyHeader& header, const ThreadHandle& thread);
    void begin_reply(RpcCall* call, Thread& sender, const Transfer& reply, SendBacklog& backlog);
    void on_stray_reply(const Transfer& transfer, const RpcCall::Route& route);
    void read_reply(RpcCall& call, const Transfer& transfer, Thread& reader);
    void close_connection(Connection& connection, SocketId socket, Time time);
    void mark_closed(const RpcCallHandle& call, Time time);

    [[nodiscard]] std::vector<OpenCallHandle> all_calls() const override { return table_.all(); }
    [[nodiscard]] bool is_in_flight(const OpenCall& call, Time now) const override;
    [[nodiscard]] Call record_so_far(const Accountant& accountant, const OpenCall& call,
                                     Time now) const override;
    void cut_short(OpenCall& open_call, Cut cut, Time now) override;
    void forget_stale(Time now) override;

    void make_room(Time now);
    [[nodiscard]] bool is_being_worked_on(const OpenCall& call, Time now) const;
    [[nodiscard]] bool is_certainly_unanswered(const RpcCall& call, Time now) const;
    [[nodiscard]] const SendBacklog* backlog_of(const RpcCall& call) const;
    void leave_out(RpcCall& call, Miss reason, Time now);
    void discard(RpcCall& call, Time now);
    void report(RpcCall& call, Outcome outcome, Time now);

    InlineModel workers_{threads_};
    RpcTable table_;
    OrdinaryCalls ordinary_{threads_, results_};
    BoundedCache<SocketId, Connection> connections_{28 * 1024};
    Time next_ageing_{};
    Time latest_stray_reply_ = Time::min();
};

}  // namespace rpcscope::correlate
