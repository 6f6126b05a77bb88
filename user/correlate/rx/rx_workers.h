#pragma once

#include <absl/container/flat_hash_map.h>

#include "correlate/rx/rx_call.h"
#include "events/traffic.h"

namespace rpcscope::correlate {

/// Finds the worker of each served Rx call, for the hand-off model. docs/phases.md states the rules.
class RxWorkers {
  public:
    explicit RxWorkers(ThreadTracker& threads) : threads_(threads) {}

    /// The listener has read what makes this call ready, so the thread that it wakes next is for this call.
    void note_ready(const RxCallHandle& call, std::uint32_t listener_tid) { ready_[listener_tid] = call; }
    void note_other_read(std::uint32_t listener_tid) { ready_.erase(listener_tid); }
    /// The thread makes a call of its own, and cannot reply to another until that one is over.
    void note_own_call(const RxCallHandle& call);
    void note_wake(const FutexWake& wake);
    void forget_thread(std::uint32_t tid);

    /// The thread sends the call's first reply packet at `time`, so it is the worker.
    void begin_reply(const RxCallHandle& call, const ThreadHandle& sender, Time time);
    /// A later DATA packet. Returns how long the call has been silent while its worker was not busy.
    Duration note_data(RxCall& call, Thread& sender, const Transfer& transfer);
    /// The target aborts a call before any reply.
    void abort(const RxCallHandle& call, const ThreadHandle& sender, Time time);

    /// Charges the worker's part up to `time`, and takes the call from it.
    void release(RxCall& call, Time time);
    /// Brings a call that has not been fully answered up to `time`.
    OpenState settle(RxCall& call, Time time);
    /// The same for a copy of a call, which leaves its threads as they are.
    OpenState settle_copy(const Accountant& accountant, RxCall& copy, Time time) const;
    /// Null if no thread seems to be serving it.
    [[nodiscard]] Thread* likely_worker(const RxCall& call, Time time) const;

  private:
    [[nodiscard]] bool is_still_on(const RxCall& call, const Thread& thread, Time since, Time now) const;

    ThreadTracker& threads_;
    absl::flat_hash_map<std::uint32_t, std::weak_ptr<RxCall>> ready_;
    absl::flat_hash_map<std::uint32_t, std::weak_ptr<RxCall>> replying_;
    absl::flat_hash_map<std::uint32_t, std::vector<std::weak_ptr<RxCall>>> own_calls_;
};

}  // namespace rpcscope::correlate
