#pragma once

#include <array>

#include "base/slab.h"
#include "correlate/oncrpc/rpc_matcher.h"
#include "correlate/rx/rx_matcher.h"
#include "correlate/trace_window.h"

namespace rpcscope::correlate {

/// Turns an ordered stream of events into finished calls and lock waits. It reads no clock and no file.
class Correlator : public EventSink {
  public:
    explicit Correlator(ResultSink& sink, Numbering numbering = {}) : results_(sink, numbering) {}
    Correlator(const Correlator&) = delete;
    Correlator& operator=(const Correlator&) = delete;

    void on_event(const Event& event) override;
    /// What finish() would report as open at the latest Tick.
    [[nodiscard]] Snapshot snapshot(std::size_t most_calls) const;

    /// When the latest stall began that is still going on, if there is one. A window should not close on it.
    [[nodiscard]] std::optional<Time> latest_stall() const { return threads_.latest_stall(now_); }

    /// Makes it keep what checkpoint() needs. Call it before the first event.
    void enable_checkpoints() { keeps_messages_ = true; }
    /// The events that let another correlator take up the stream after the latest Tick.
    [[nodiscard]] std::vector<Event> checkpoint() const;
    /// True if the message's stream is known to be framed rightly, by its source or by an earlier reply.
    [[nodiscard]] bool is_confirmed(const RpcMessage& message) const { return rpc_.is_confirmed(message); }

    /// Ends the trace at the latest Tick, and reports what is still open.
    TraceFacts finish();

  private:
    void on(const TraceStarted& event);
    void on(const Tick& event);
    void on(const Missed& event);
    void on(const SocketSnapshot& event);
    void on(const CpuThrottled& event) { results_.send(event); }
    void on(const ConnectionsDropped& event) { results_.send(event); }
    void on(const DatagramsDropped& event) { facts_.socket_drops += event.count; }
    void on(const SocketUndecoded& event);
    void on(const FileNamed& event) { facts_.names.add(event); }
    void on(const VolumeNamed& event) { facts_.names.add(event); }
    void on(const TraceWarning& event);
    void on(const ThreadChanged& event);
    void on(const ProcessExited& event);
    void on(const FutexWake& event);
    void on(const WindowChanged& event);
    void on(const ThreadBlocked& event);
    void on(const ThreadResumed& event);
    void on(const OrdinaryCall& event);
    void on(const ProcessNamed& event) { threads_.on(event); }
    void on(const ThreadNamed& event) { threads_.on(event); }
    void on(const RxMessage& event) { match(rx_, event); }
    void on(const RpcMessage& event) { match(rpc_, event); }
    void on(const ConnectionEvent& event);
    void on(const auto& about_threads) {
        if (window_.is_open()) threads_.on(about_threads);
    }

    /// Ends everything that is open, since what becomes of it will not be seen. `reason` counts the calls.
    void cut(Time time, Miss reason);
    void begin_window(Time time);

    template <typename OwnMatcher, typename Message>
    void match(OwnMatcher& matcher, const Message& message);
    void complete(TraceFacts& facts) const;

    Slab open_calls_;
    ResultQueue results_;
    ThreadTracker threads_{results_};
    RpcMatcher rpc_{threads_, results_, open_calls_};
    RxMatcher rx_{threads_, results_, open_calls_};
    std::array<Matcher*, 2> matchers_{&rpc_, &rx_};
    bool keeps_messages_ = false;
    TraceWindow window_;
    TraceFacts facts_;
    Time now_{};
};

}  // namespace rpcscope::correlate
