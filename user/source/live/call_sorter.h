#pragma once

#include <absl/container/flat_hash_map.h>

#include <memory>

#include "source/live/call_summary.h"

namespace rpcscope::source {

/// Holds each worker's records from one reply to the next. If the calls among them prove ordinary, each
/// becomes one event; otherwise, and for all other threads, every record is decoded.
class CallSorter {
  public:
    /// An ordinary call is answered within `limit` of its read. With 0, none is.
    CallSorter(TaskDecoder& tasks, TrafficDecoder& traffic, ReorderBuffer& events, Duration limit)
        : tasks_(tasks), traffic_(traffic), limit_(limit), summary_(tasks, traffic, events, limit) {}

    void take(record_header& header);
    /// Every record from before `time` has come, so what has been held since well before it is not ordinary.
    void complete_until(Time time);
    /// Decodes all that is held, and holds nothing more.
    void stop();

  private:
    struct Held {
        RecordBytes records;
        Time since{};
        std::uint64_t read_at = 0;  ///< The time of the read that its calls came in.
        std::uint32_t calls = 0;
        std::uint32_t replies = 0;
        bool was_between_calls =
            false;  ///< When the first of them came, it had answered all that it had read.
        CallSummary::History history;
    };

    void take_message(record_header& header);
    void take_pause(record_header& header);
    Held* find(std::uint32_t tid);
    void hold(Held& held, const record_header& header);
    void release(Held& held);
    void release_all();

    TaskDecoder& tasks_;
    TrafficDecoder& traffic_;
    Duration limit_;
    CallSummary summary_;
    absl::flat_hash_map<std::uint32_t, Held> threads_;
    std::vector<RecordBytes> spare_;  ///< The latest to be used is last, and still in the processor's cache.
    /// A thread's records come together. It lasts until `threads_` next changes.
    std::pair<std::uint32_t, Held*> latest_{};
};

}  // namespace rpcscope::source
