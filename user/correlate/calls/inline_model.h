#pragma once

#include <absl/container/flat_hash_map.h>

#include <deque>

#include "correlate/calls/open_call.h"
#include "correlate/calls/send_backlog.h"

namespace rpcscope::correlate {

/// The inline model: the thread that reads a call works on it, until it replies, goes idle or reads another.
/// Every call starts out under it, until a reply shows the hand-off model. docs/phases.md states the rules.
class InlineModel {
  public:
    explicit InlineModel(ThreadTracker& threads) : threads_(threads) {}

    /// The thread is reading a call, so it has left those of its earlier reads.
    void note_read(Thread& reader, const Transfer& read);
    /// Gives the thread a call that it has just finished reading.
    void assign(const OpenCallHandle& call, const ThreadHandle& reader);
    /// Notes where the reply stands among its connection's. `call` is null for a reply that matches none.
    /// True if the sender is the thread that read the call, and has stayed on it.
    bool begin_reply(OpenCall* call, Thread& sender, const Transfer& reply, SendBacklog& backlog);
    /// Charges the call up to the first byte of its reply.
    void charge(OpenCall& call, Thread& sender, Time until, const SendBacklog& backlog);
    static void end_reply(Thread& sender, const Transfer& reply, SendBacklog& backlog);

    /// True if the thread that read it has neither gone idle nor read another since.
    [[nodiscard]] bool is_held(const OpenCall& call, Time now) const;
    /// Brings a call that has no reply up to `time`. It stays `working` only if its thread still is.
    void settle(OpenCall& call, Time time, const SendBacklog* backlog);
    /// The same for a copy of a call, which leaves its thread as it is.
    void settle_copy(const Accountant& accountant, OpenCall& copy, Time time,
                     const SendBacklog* backlog) const;
    /// Takes the call from its thread, which goes on to the next of the same read.
    void release(OpenCall& call, Time time);
    void forget_thread(std::uint32_t tid, Time time);

  private:
    /// The unanswered calls of a thread's latest read. It is working on the first.
    struct Batch {
        Time read_at{};
        std::deque<OpenCallHandle> calls;
    };

    [[nodiscard]] bool is_handed_off(std::uint32_t pid) const {
        return threads_.table().model_of(pid) == ThreadModel::hand_off;
    }
    [[nodiscard]] bool is_asynchronous(const OpenCall& call, const Thread& sender, const Pause* wake);
    void leave_batch(Batch& batch, Time time);
    void leave_behind_backlog(OpenCall& call, Time until, const SendBacklog& backlog);
    void charge_worker(OpenCall& call, Time until);
    void charge_until_idle(OpenCall& call, Time until);
    bool continues_backlog(const SendBacklog& backlog, Thread& sender, Time begin);

    ThreadTracker& threads_;
    absl::flat_hash_map<std::uint32_t, Batch> batches_;
    BoundedCache<std::pair<std::uint32_t, Procedure>, bool> asynchronous_{1024};  ///< By process.
};

}  // namespace rpcscope::correlate
