#pragma once

#include <memory_resource>

#include "correlate/calls/open_call.h"

namespace rpcscope::correlate {

/// After this long with no message and no thread at work on it, a call is `unanswered`.
inline constexpr Duration longest_silence = std::chrono::seconds(120);

/// The life of an open call, which every protocol shares: its start, gaps in the stream, expiry, eviction,
/// snapshots and the end of the trace. A protocol derives from it, and matches messages to calls.
class Matcher {
  public:
    /// `slab` holds the open calls, and must outlive `threads`, which point to them.
    Matcher(ThreadTracker& threads, ResultQueue& results, std::pmr::memory_resource& slab)
        : threads_(threads), results_(results), slab_(slab) {}
    virtual ~Matcher() = default;

    /// At a gap in the stream: forgets every call and connection. `reason` counts the calls that had not
    /// ended.
    virtual void drop_calls(Miss reason, Time now) = 0;
    void advance_to(Time now);
    void end_calls_of(std::uint32_t pid, Time now);
    void finish(Time end);
    virtual void forget_thread(std::uint32_t tid, Time time) = 0;

    [[nodiscard]] std::size_t call_count() const { return call_count_; }
    /// Those that finish() would report as `open`, oldest first.
    [[nodiscard]] std::vector<OpenCallHandle> calls_in_flight(Time now) const;
    /// Counts them all, and adds the oldest `most`.
    void add_to_snapshot(const Accountant& accountant, std::size_t most, Snapshot& snapshot) const;

  protected:
    /// Why a call ends without its reply, or before that has been acknowledged.
    enum class Cut : std::uint8_t { channel_reused, silence, process_exited, trace_ended, evicted };

    template <typename Kind>
    std::shared_ptr<Kind> make_call() {
        return std::allocate_shared<Kind>(std::pmr::polymorphic_allocator<>(&slab_));
    }

    /// Gives the call its serial, and starts its clock when the message arrived or began to be sent.
    void open(OpenCall& call, const CallRef& id, const Transfer& first, bool confirmed);
    void begin_served(OpenCall& call, const Transfer& first, const Thread& reader) const;
    void begin_own(OpenCall& call, const ThreadHandle& caller, Time time) const;
    void close(OpenCall& call);

    /// A full table gives up its first eighth, so that the cost of sorting it is shared by many calls.
    template <typename Entry>
    static std::vector<Entry> to_evict(std::vector<Entry> least_needed_first) {
        least_needed_first.resize(least_needed_first.size() / 8);
        return least_needed_first;
    }

    ThreadTracker& threads_;
    ResultQueue& results_;

  private:
    /// In an order that is the same in every run.
    [[nodiscard]] virtual std::vector<OpenCallHandle> all_calls() const = 0;
    [[nodiscard]] virtual bool is_in_flight(const OpenCall& call, Time now) const = 0;
    /// Its record as of `now`, worked out on a copy.
    [[nodiscard]] virtual Call record_so_far(const Accountant& accountant, const OpenCall& call,
                                             Time now) const = 0;
    /// Reports the call, or counts it as missed. It may leave a silent or evicted call that is still needed.
    virtual void cut_short(OpenCall& call, Cut cut, Time now) = 0;
    /// Drops what the protocol remembers besides open calls, once it is too old to matter.
    virtual void forget_stale(Time now) = 0;

    std::pmr::memory_resource& slab_;
    std::size_t call_count_ = 0;
    Time next_expiry_{};
};

}  // namespace rpcscope::correlate
