#pragma once

#include <array>

#include "correlate/rpc_table.h"
#include "correlate/rpc_workers.h"

namespace rpcscope {

/// Follows each ONC RPC call from its first byte to its reply, or to whatever ends it instead.
class RpcTracker {
  public:
    RpcTracker(Threads& threads, Outbox& outbox) : threads_(threads), outbox_(outbox), workers_(threads) {}

    void on(const RpcMessage& message);
    void on(const ConnectionEvent& event);
    /// Any call that is open now may have had its reply among them.
    void note_lost_events() { ++losses_; }
    void forget_thread(std::uint32_t tid, Time time) { workers_.forget_thread(tid, time); }
    void end_calls_of(std::uint32_t pid, Time now);
    void advance_to(Time now);
    void glance(std::size_t most_calls, Glance& glance);
    void finish(Time end);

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
    RpcCallHandle begin_call(const RpcMessage& message, const RpcCallHeader& header,
                             const ThreadHandle& thread);
    void continue_with_copy(const RpcCallHandle& call, const RpcMessage& message, const ThreadHandle& thread);
    void attach(const RpcCallHandle& call, const RpcMessage& message, const RpcCall::Route& route);
    void on_reply(const RpcMessage& message, const RpcReplyHeader& header, const ThreadHandle& thread);
    void on_stray_reply(const Transfer& transfer, const RpcCall::Route& route);
    void read_reply(RpcCall& call, const Transfer& transfer, Thread& reader);
    void close(Connection& connection, SocketId socket, Time time);
    void mark_closed(const RpcCallHandle& call, Time time);

    void make_room(Time now);
    void end_without_reply(RpcCall& call, Time now);
    [[nodiscard]] bool is_certainly_unanswered(RpcCall& call, Time now);
    static void write_phases(RpcCall& call);
    [[nodiscard]] bool is_being_worked_on(RpcCall& call, Time now);
    OpenState bring_up_to(RpcCall& call, Time time);
    void discard(RpcCall& call, Time now);
    void report(RpcCall& call, Outcome outcome, Time now);

    Threads& threads_;
    Outbox& outbox_;
    RpcWorkers workers_;
    RpcTable table_;
    RecentMap<SocketId, Connection> connections_{28 * 1024};
    std::uint64_t losses_ = 0;
    Time next_expiry_{};
    Time next_ageing_{};
};

}  // namespace rpcscope
