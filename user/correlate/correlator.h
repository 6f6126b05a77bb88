#pragma once

#include <array>

#include "correlate/oncrpc/rpc_matcher.h"
#include "correlate/rx/rx_matcher.h"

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
    void on(const ThreadChanged& event);
    void on(const ProcessExited& event);
    void on(const FutexWake& event);
    void on(const RxMessage& event) { match(rx_, event); }
    void on(const RpcMessage& event) { match(rpc_, event); }
    void on(const ConnectionEvent& event) { rpc_.on(event); }
    void on(const auto& about_threads) { threads_.on(about_threads); }

    template <typename OwnMatcher, typename Message>
    void match(OwnMatcher& matcher, const Message& message);
    void complete(TraceFacts& facts) const;

    ResultQueue results_;
    ThreadTracker threads_{results_};
    RpcMatcher rpc_{threads_, results_};
    RxMatcher rx_{threads_, results_};
    std::array<Matcher*, 2> matchers_{&rpc_, &rx_};
    bool keeps_messages_ = false;
    TraceFacts facts_;
    Time now_{};
};

}  // namespace rpcscope::correlate
