#pragma once

#include "correlate/threads/census.h"
#include "correlate/threads/inboxes.h"
#include "correlate/threads/lock_blame.h"
#include "correlate/threads/thread_table.h"
#include "correlate/threads/wait_rules.h"

namespace rpcscope::correlate {

/// By thread id: the call that a hand-off worker is probably on, which only its reply can prove.
using PresumedCalls = absl::flat_hash_map<std::uint32_t, CallRef>;

/// Says how a thread spent an interval, and what it is doing now. It is a view, and changes nothing.
class Accountant {
  public:
    struct Context {
        const ThreadTable& threads;
        const WaitRules& rules;
        const LockBlame& blame;
        const Inboxes& inboxes;
        Duration min_wait{};
        std::uint32_t part = 0;  ///< See Lock.
        Time now{};              ///< The latest Tick.
    };

    /// `presumed` may be null. `censuses` only saves work.
    Accountant(const Context& context, const PresumedCalls* presumed, Censuses& censuses)
        : context_(context), presumed_(presumed), censuses_(censuses) {}

    [[nodiscard]] const Context& context() const { return context_; }

    /// Adds the thread's time from `from` to `to`, all of it, as work on a call.
    /// `depth` counts the holders that led here, since each can be waiting for a lock in turn.
    void charge(const Thread& thread, Time from, Time to, Account& account, int depth = 0) const;
    /// Adds what kept the thread from reading a call: locks and the scheduler. That stays `socket_queue`.
    void charge_reader(const Thread& thread, Time from, Time to, Account& account) const;
    [[nodiscard]] Wait wait_of(const Pause& pause, Phase phase, Time from, Time to, int depth = 0) const;

    /// The long pause that it was in at that time, or null.
    [[nodiscard]] static const Pause* long_pause_at(const Thread& thread, Time instant);
    /// What it was doing at that time, as far as its long pauses and its samples show.
    [[nodiscard]] std::shared_ptr<const Holder> describe_at(const Thread& thread, Time instant,
                                                            int depth = 0) const;
    [[nodiscard]] Census census(std::uint32_t pid, Time instant) const;

    /// When it first went idle between the two times.
    [[nodiscard]] std::optional<Time> first_idle(const Thread& thread, Time from, Time to) const;
    /// When it was last woken from idleness before `time`; the start of what is known of it if never.
    [[nodiscard]] Time last_idle_end(const Thread& thread, Time time) const;

    /// True for a thread that has served calls, or that is blocked in a request handler.
    [[nodiscard]] bool is_worker(const Thread& thread) const;
    /// Null unless it is known or presumed to be on a call.
    [[nodiscard]] const CallRef* current_call(const Thread& thread, Time now) const;
    [[nodiscard]] Work work_of(const Thread& thread, Time now) const;
    /// The wait that it is in, unless it is running or idle.
    [[nodiscard]] std::optional<Wait> current_wait(const Thread& thread, Time now) const;
    /// Where a call stands that this thread is working on.
    [[nodiscard]] OpenState state_of(const Thread& thread, Time now) const;
    /// Empty unless it is in a wait that an operator should hear of.
    [[nodiscard]] std::optional<BlockedThread> describe_if_blocked(const Thread& thread, Time now) const;
    /// Empty unless it has been running in a request handler for long, with no call known.
    [[nodiscard]] std::optional<BlockedThread> describe_if_running(const Thread& thread, Time now) const;

  private:
    [[nodiscard]] const CallRef* presumed_call(const Thread& thread) const;
    [[nodiscard]] bool is_notable(const Thread& thread, const Pause& pause) const;

    const Context& context_;
    const PresumedCalls* presumed_;
    Censuses& censuses_;
};

}  // namespace rpcscope::correlate
