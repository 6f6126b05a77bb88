#pragma once

#include <absl/container/flat_hash_map.h>

#include <array>

#include "source/live/task_decoder.h"
#include "source/live/traffic_decoder.h"

namespace rpcscope::source {

/// Turns one thread's records, from a reply to the last reply to its next read, into OrdinaryCalls. Of the
/// pauses before that read, the short ones are added up and the others decoded. docs/phases.md has the rules.
class CallSummary {
  public:
    /// The correlator keeps pauses this long, to say what held other calls up.
    static constexpr Duration shortest_long_pause = std::chrono::milliseconds(2);

    struct Span {
        Time from{};
        Time to{};
    };

    /// A thread's latest pauses that were added up. A call that had arrived by then has waited through them.
    struct History {
        struct Pause {
            Span span;
            std::uint64_t lock = 0;  ///< 0 for time in the run queue.
            std::uint64_t place = 0;
        };

        std::array<Pause, 16> pauses;
        std::size_t count = 0;

        void add(const Pause& pause) { pauses.at(count++ % pauses.size()) = pause; }
    };

    CallSummary(TaskDecoder& tasks, TrafficDecoder& traffic, ReorderBuffer& events, Duration limit)
        : tasks_(tasks), traffic_(traffic), events_(events), limit_(limit) {}

    /// False, with no event made, unless every call is ordinary. Without `was_between_calls`, the pauses
    /// before the read may belong to an earlier call, and are all decoded.
    bool summarise(std::span<std::uint8_t> records, bool was_between_calls, History& history);
    /// Decodes records that hold no ordinary call. Pauses before the thread last waited for work are added
    /// up.
    void pass_on(std::span<std::uint8_t> records, bool was_between_calls, History& history);
    /// Tells of the lock waits that have been added up since the previous time.
    void report_lock_waits();

  private:
    /// Sorts the records into the lists below. False if a call was blocked or slow, or has no reply among
    /// them.
    bool sort_records(std::span<std::uint8_t> records);
    /// With `needs_last_work`, what follows the last wait for work is decoded in any case.
    void pass_earlier_pauses(bool was_between_calls, bool needs_last_work, History& history);
    /// False if it has to be decoded.
    bool add_up(const record_header& left, const resume_record& resumed, History& history);
    History::Pause add_up_lock_wait(const stack_record& blocked, WaitKind kind, Span asleep);
    void add_thread_times(OrdinaryCall& event, const History& history) const;

    TaskDecoder& tasks_;
    TrafficDecoder& traffic_;
    ReorderBuffer& events_;
    Duration limit_;
    /// By the probes' site and the lock.
    absl::flat_hash_map<std::pair<std::uint64_t, std::uint64_t>, BriefLockWaits> lock_sums_;

    // Of the records at hand. They are members for the room that they have.
    std::vector<record_header*> before_read_;
    std::vector<bool> is_needed_;
    std::vector<const message_record*> calls_;
    std::vector<const message_record*> replies_;
    std::vector<OrdinaryCall> ordinary_;
    std::vector<Span> preemptions_;  ///< After the read.
};

}  // namespace rpcscope::source
