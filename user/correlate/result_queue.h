#pragma once

#include <list>
#include <variant>

#include "correlate/results.h"

namespace rpcscope::correlate {

/// Passes results to the sink, once the calls that they refer to are known.
class ResultQueue {
  public:
    ResultQueue(ResultSink& sink, Numbering numbering) : sink_(sink), numbering_(numbering) {}

    MissCounts missed;

    [[nodiscard]] std::uint64_t next_serial() { return ++numbering_.serials_used; }
    [[nodiscard]] const Numbering& numbering() const { return numbering_; }
    void start(const TraceStarted& started) {
        on_wire_ = started.kind == SourceKind::capture;
        wall_offset_ = started.wall_time.time_since_epoch() - started.time.time_since_epoch();
        sink_.on_start(started);
    }

    /// True for a capture, which shows packets and no threads.
    [[nodiscard]] bool is_on_wire() const { return on_wire_; }

    /// Adds what a call takes from the trace as a whole.
    void stamp(Call& call) const;
    void send(Call& call);
    /// `waiter_work` is what the waiting thread was working on.
    void send(LockWait wait, Work waiter_work);
    void send(CpuSample sample, Work work);
    void send(const Retransmission& retransmission) { sink_.on_retransmission(retransmission); }
    void send(const Notice& notice) { sink_.on_notice(notice); }

    /// Sends what is ready, and what has been held too long.
    void advance_to(Time now);
    void flush() { advance_to(Time::max()); }

  private:
    using Result = std::variant<Call, LockWait, CpuSample>;

    struct Held {
        Time deadline;
        Result result;
        Work own_work;  ///< What the waiting or sampled thread was working on.
    };

    template <typename Kind>
    void send_when_ready(Kind& result, Work own_work, Duration timeout);
    void deliver(const Call& call, const Work& /*own_work*/) { sink_.on_call(call); }
    void deliver(LockWait& wait, const Work& own_work);
    void deliver(CpuSample& sample, const Work& own_work);

    ResultSink& sink_;
    bool on_wire_ = false;
    Duration wall_offset_{};
    Numbering numbering_;
    Time now_{};
    std::list<Held> held_;
    std::list<Held> held_long_;  ///< Apart, so that the many short waits cannot push the few long ones out.
};

}  // namespace rpcscope::correlate
