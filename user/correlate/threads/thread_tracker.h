#pragma once

#include "correlate/result_queue.h"
#include "correlate/threads/accountant.h"
#include "events/traffic.h"

namespace rpcscope::correlate {

/// Applies the scheduler's events to the table of threads, and reports lock waits and samples.
class ThreadTracker {
  public:
    explicit ThreadTracker(ResultQueue& results) : results_(results), rules_(results.missed) {}

    void on(const TraceStarted& event) { context_.min_wait = event.min_wait; }
    void on(const Tick& event) { context_.now = event.time; }
    void on(const SocketSnapshot& event);
    void on(const ProcessNamed& event);
    void on(const ProcessExited& event);
    void on(const ThreadNamed& event);
    void on(const ThreadChanged& event);
    void on(const ThreadBlocked& event);
    void on(const ThreadResumed& event);
    void on(const FutexWake& event);
    void on(const LockOwnerSeen& event);
    void on(const ThreadSampled& event);
    void on(const ThreadIdled& event) { table_.find_or_add(event.pid, event.tid, event.time)->keep(event); }
    void on(const BriefLockWaits& event);
    /// One of those, or null if none has been told of.
    [[nodiscard]] const Wait* brief_wait_at(std::uint64_t place, std::uint64_t lock) const {
        return brief_waits_.find({place, lock});
    }

    /// At a gap. What has been stalled for long is reported, since its end may never be seen.
    void cut(Time time);
    void begin_window(Time time);
    /// The thread sends. If it has been running for long in a call from before the window, that is reported.
    void end_unseen_run(std::uint32_t tid, Time time);
    /// See Correlator.
    [[nodiscard]] std::optional<Time> latest_stall(Time now) const;

    /// The thread has read part of a call from this socket.
    void note_served(const Transfer& transfer);

    Inboxes& inboxes() { return inboxes_; }
    ThreadTable& table() { return table_; }
    [[nodiscard]] const ThreadTable& table() const { return table_; }
    [[nodiscard]] const WaitRules& rules() const { return rules_; }
    [[nodiscard]] Accountant accountant() const { return {context_, nullptr, censuses_}; }
    /// For a snapshot, which must leave no trace in what later calls are told.
    [[nodiscard]] Accountant accountant(const PresumedCalls& presumed, Censuses& censuses) const {
        return {context_, &presumed, censuses};
    }
    /// False for a capture.
    [[nodiscard]] bool are_visible() const { return !results_.is_on_wire(); }

    /// Accountant::charge, for time that is now known to have been work. So the condition waits in it were
    /// not idleness, and those that were for a lock are reported.
    void charge_and_report(Thread& thread, Time from, Time to, Account& account);

    void add_blocked_threads(const Accountant& accountant, Snapshot& snapshot) const;
    /// The same at the end of the trace, which also reports the lock waits that have not ended.
    void finish(Time end, TraceFacts& facts);

  private:
    Pause& begin_pause(Thread& thread, Pause::Kind kind, Time time);
    void bound_history(Thread& thread);
    void end_wait(Thread& thread, Pause& pause, const ThreadResumed& event);
    /// True for a wait that holds a call up, seen or not, and that is not its peer's doing.
    [[nodiscard]] bool holds_up_work(const Pause& pause) const;
    void report_unseen_wait(const Thread& thread, const Pause& pause, Time until);
    [[nodiscard]] std::vector<UnreadInput> unread_input(const Accountant& accountant) const;
    /// The unread input and the running workers, which stand in for calls that were never seen.
    void add_unseen_work(const Accountant& accountant, Time now, TraceFacts& facts) const;
    void report_lock_wait(const Thread& thread, Pause& pause, Time now);

    ResultQueue& results_;
    ThreadTable table_;
    WaitRules rules_;
    LockBlame blame_{table_};
    Inboxes inboxes_;
    BoundedCache<std::pair<std::uint64_t, std::uint64_t>, Wait> brief_waits_{1024};
    mutable Censuses censuses_{256};
    Accountant::Context context_{table_, rules_, blame_, inboxes_, {}, results_.numbering().part};
};

}  // namespace rpcscope::correlate
