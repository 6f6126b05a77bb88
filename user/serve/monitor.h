#pragma once

#include <map>
#include <memory>
#include <mutex>

#include "correlate/correlator.h"
#include "serve/call_counter.h"
#include "serve/finding_watch.h"
#include "serve/http_reply.h"

namespace rpcscope {

class FlightRecorder;

/// Turns the events of a trace without an end into metrics, and feeds the flight recorder.
class Monitor : public EventSink, private ResultSink {
  public:
    /// How often survey() should be called.
    static constexpr Duration survey_interval = std::chrono::milliseconds(250);

    /// `recorder` may be null.
    Monitor(std::size_t most_peers, FlightRecorder* recorder);

    void on_event(const Event& event) override;
    /// Looks at what is open, and publishes the metrics. The latest event must be a Tick. `wall_offset` is
    /// how far the wall clock is now ahead of the events' clock.
    void survey(Duration wall_offset);
    /// The metrics last published, or null. For one other thread, which shares only a pointer with the rest.
    SharedText page(Time now);

  private:
    static constexpr std::size_t most_open_calls = 1024;
    static constexpr std::size_t most_process_names = 32;

    void on_call(const Call& call) override;
    void on_lock_wait(const LockWait& wait) override;
    void on_incident(const Incident& incident) override;
    void note_process(const ProcessNamed& named);
    [[nodiscard]] Metrics metrics_at(const Glance& glance) const;

    CallCounter counter_;
    FindingWatch findings_;
    FlightRecorder* recorder_;
    Correlator correlator_{*this};
    std::map<std::uint32_t, std::string> running_;
    std::map<std::string, std::uint64_t> process_names_;  ///< Each with a count of 0.

    std::mutex mutex_;
    std::shared_ptr<const Metrics> published_;

    // The other thread's.
    Time rendered_at_{};
    std::shared_ptr<const Metrics> rendered_;
    SharedText page_;
};

}  // namespace rpcscope
