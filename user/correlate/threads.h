#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include <cstdint>
#include <map>
#include <memory>

#include "correlate/lock_holds.h"
#include "correlate/outbox.h"
#include "correlate/thread.h"
#include "correlate/wait_rules.h"
#include "events/traffic.h"

namespace rpcscope {

/// A call keeps its threads alive, since it can outlast them.
using ThreadHandle = std::shared_ptr<Thread>;

/// Follows the targets' threads, reports their lock waits, and says how a stretch of one's time was spent.
class Threads {
  public:
    /// By thread id: the call that a hand-off worker is probably on.
    using PresumedCalls = absl::flat_hash_map<std::uint32_t, CallRef>;

    /// While one exists, charging time reports no lock wait and leaves no question with a thread.
    class Observer {
      public:
        Observer(Threads& threads, PresumedCalls calls) : threads_(threads) {
            threads_.observed_ = std::move(calls);
        }
        ~Observer() { threads_.observed_.reset(); }
        Observer(const Observer&) = delete;
        Observer& operator=(const Observer&) = delete;

      private:
        Threads& threads_;
    };

    explicit Threads(Outbox& outbox) : outbox_(outbox), rules_(outbox.missed) {}

    void on(const TraceStarted& event) { min_wait_ = event.min_wait; }
    void on(const ProcessNamed& event);
    void on(const ThreadNamed& event);
    void on(const ThreadChanged& event);
    void on(const ThreadBlocked& event);
    void on(const ThreadResumed& event);
    void on(const FutexWake& event);
    void on(const LockOwnerSeen& event);
    void on(const ThreadSampled& event);
    [[nodiscard]] std::vector<std::uint32_t> threads_of(std::uint32_t pid) const;

    /// The thread, which is running at `time`.
    const ThreadHandle& running(std::uint32_t pid, std::uint32_t tid, Time time);
    /// Null if it is not known.
    [[nodiscard]] ThreadHandle find(std::uint32_t tid) const;
    [[nodiscard]] bool are_visible() const { return !outbox_.is_on_wire(); }
    [[nodiscard]] bool is_observed() const { return observed_.has_value(); }
    WaitRules& rules() { return rules_; }

    void note_served(const Transfer& transfer) {
        rules_.note_served(transfer.flow.socket);
        servers_.insert(transfer.pid);
    }
    void forget_process(std::uint32_t pid);
    /// Notes a reply by this thread. One reply that fits the inline model settles its process's.
    void note_reply(Thread& thread, ThreadModel fits);
    [[nodiscard]] ThreadModel model_of(std::uint32_t pid) const;
    std::shared_ptr<const Work> ask_work(Thread& thread, Time now);

    /// Adds the thread's time from `from` to `to`, all of it, as work on a call.
    void charge(Thread& thread, Time from, Time to, Account& account);
    /// Adds what kept the thread from reading a call: locks and the scheduler. That stays `socket_queue`.
    void note_blocked_reader(Thread& thread, Time from, Time to, Account& account);
    /// When it first went idle between the two times.
    std::optional<Time> first_idle(Thread& thread, Time from, Time to);
    /// When it was last woken from idleness before `time`; the start of what is known of it if never.
    Time last_idle_end(Thread& thread, Time time);

    /// The wait that it is in, unless it is running or idle.
    std::optional<Wait> current_wait(Thread& thread, Time now);
    /// Where a call stands that this thread is working on.
    OpenState state_of(Thread& thread, Time now);
    void glance(Glance& glance);
    void finish(Time end, TraceFacts& facts);

  private:
    const ThreadHandle& find_or_add(std::uint32_t pid, std::uint32_t tid, Time time);
    Pause& begin_pause(Thread& thread, Pause::Kind kind, Time time);
    void bound_history(Thread& thread);
    static void note_waker(Pause& pause, const Thread& waker, Time woken);
    const CallRef* current_call(Thread& thread, Time now);
    Wait wait_of(const Pause& pause, Phase phase, Time from, Time to);
    void charge_blocked(Thread& thread, Pause& pause, Time from, Time to, Account& account);
    void report_lock_wait(Thread& thread, Pause& pause, Time now);
    bool is_notable(Thread& thread, const Pause& pause);
    std::vector<Thread*> in_order() const;
    std::optional<BlockedThread> describe_if_blocked(Thread& thread, Time now);
    void complete(TraceFacts& facts) const;

    void blame_release(Thread& waker, const FutexWake& wake, Pause& pause);
    std::shared_ptr<Holder> describe_holder(Thread& thread, Time from, Time to);
    Thread* recorded_owner(const Pause& pause);
    std::shared_ptr<const Holder> holder_of(const Pause& pause, Time until);
    static std::vector<Deadlock> find_deadlocks(const std::vector<BlockedThread>& blocked);

    Outbox& outbox_;
    WaitRules rules_;
    Duration min_wait_{};
    std::optional<PresumedCalls> observed_;
    RecentMap<std::pair<std::uint32_t, std::uint64_t>, LockHolds> holds_{7 * 1024};
    int holder_depth_ = 0;  ///< A holder can be waiting for a lock in turn, and in a deadlock for ever.
    absl::flat_hash_map<std::uint32_t, ThreadHandle> threads_;
    std::map<std::uint32_t, TracedProcess> processes_;
    std::vector<std::uint32_t> exited_;           ///< Of those, oldest first. They make room for new ones.
    absl::flat_hash_set<std::uint32_t> servers_;  ///< The running processes that have read a call.
};

}  // namespace rpcscope
