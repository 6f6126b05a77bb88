#pragma once

#include <map>
#include <memory>
#include <mutex>

#include "correlate/correlator.h"
#include "serve/call_counter.h"
#include "serve/http_reply.h"

namespace rpcscope::serve {

class FlightRecorder;

/// Turns the events of a trace without an end into metrics, and feeds the flight recorder.
class Monitor : public EventSink, private correlate::ResultSink {
  public:
    /// How often publish() should be called.
    static constexpr Duration publish_interval = std::chrono::milliseconds(250);

    /// `recorder` may be null.
    Monitor(std::size_t most_peers, FlightRecorder* recorder);

    void on_event(const Event& event) override;
    /// Looks at what is open, and publishes the metrics. The latest event must be a Tick. `wall_offset` is
    /// how far the wall clock is now ahead of the events' clock.
    void publish(Duration wall_offset);
    /// The metrics last published, or null. For one other thread, which shares only a pointer with the rest.
    SharedText page(Time now);
    [[nodiscard]] std::optional<Time> latest_stall() const { return correlator_.latest_stall(); }

  private:
    static constexpr std::size_t most_open_calls = 1024;
    static constexpr std::size_t most_process_names = 32;

    /// Each stretch of this length is judged as a trace of its own.
    static constexpr Duration finding_period = std::chrono::seconds(5);
    /// So that one scrape a minute misses none.
    static constexpr Duration finding_memory = std::chrono::seconds(60);

    void on_call(const correlate::Call& call) override;
    void on_lock_wait(const correlate::LockWait& wait) override { counter_.on_lock_wait(wait); }
    void on_sample(const correlate::CpuSample& sample) override { counter_.on_sample(sample); }
    void on_notice(const correlate::Notice& notice) override;
    void on_retransmission(const correlate::Retransmission& resent) override {
        counter_.on_retransmission(resent);
    }
    void note_process(const ProcessNamed& named);
    [[nodiscard]] Metrics metrics_at(const correlate::Snapshot& snapshot) const;

    CallCounter counter_;
    std::map<std::string, Time> findings_shown_until_;
    FlightRecorder* recorder_;
    correlate::Correlator correlator_{*this};
    std::map<std::uint32_t, std::string> running_;
    std::map<std::string, std::uint64_t> process_names_;  ///< Each with a count of 0.

    std::mutex mutex_;
    std::shared_ptr<const Metrics> published_;

    // Used only by the thread that calls page().
    Time rendered_at_{};
    std::shared_ptr<const Metrics> rendered_;
    SharedText page_;
};

}  // namespace rpcscope::serve
