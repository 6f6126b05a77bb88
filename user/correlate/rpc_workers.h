#pragma once

#include <absl/container/flat_hash_map.h>

#include <deque>

#include "correlate/rpc_call.h"
#include "correlate/send_backlog.h"
#include "events/traffic.h"

namespace rpcscope {

/// Joins served ONC RPC calls to the threads that work on them, and so to their phases between read and
/// reply. docs/phases.md states the rules.
class RpcWorkers {
  public:
    explicit RpcWorkers(Threads& threads) : threads_(threads) {}

    /// The thread is reading a call, so it has left those of its earlier reads.
    void note_read(Thread& reader, const Transfer& read);
    /// Gives the thread a call that it has just finished reading.
    void assign(const RpcCallHandle& call, const ThreadHandle& reader);
    /// A send by this thread found the socket full.
    static void note_stall(std::uint32_t tid, Time time, SendBacklog& backlog);
    /// `call` is null for a reply that matches none.
    void begin_reply(RpcCall* call, const ThreadHandle& sender, const Transfer& reply, SendBacklog& backlog);
    static void end_reply(Thread& sender, const Transfer& reply, SendBacklog& backlog);

    /// True if the thread that read it has neither gone idle nor read another since.
    bool is_held(const RpcCall& call, Time now);
    /// Brings a call that has no reply up to `time`. It stays `working` only if its thread still is.
    void settle(RpcCall& call, Time time, const SendBacklog* backlog);
    /// Takes the call from its thread, which goes on to the next of the same read.
    void release(RpcCall& call, Time time);
    void forget_thread(std::uint32_t tid, Time time);

  private:
    /// The unanswered calls of a thread's latest read. It is working on the first.
    struct Batch {
        Time read_at{};
        std::deque<RpcCallHandle> calls;
    };

    void leave_batch(Batch& batch, Time time);
    void leave_behind_backlog(RpcCall& call, Time until, const SendBacklog& backlog);
    void charge_worker(RpcCall& call, Time until);
    void charge_until_idle(RpcCall& call, Time until);
    void charge_inline(RpcCall& call, Thread& sender, Time until, const SendBacklog& backlog);
    void charge_hand_off(RpcCall& call, Thread& sender, Time until);
    bool continues_backlog(const SendBacklog& backlog, Thread& sender, Time begin);

    Threads& threads_;
    absl::flat_hash_map<std::uint32_t, Batch> batches_;
};

}  // namespace rpcscope
