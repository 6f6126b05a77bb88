#pragma once

#include <optional>
#include <vector>

#include "correlate/results.h"
#include "serve/flight/capture_writer.h"
#include "serve/flight/standing_state.h"
#include "serve/settings.h"

namespace rpcscope {

/// Keeps the recent events, and decides when they are worth saving. docs/serve.md has the rules.
class FlightRecorder : public EventSink {
  public:
    static constexpr Duration lead_in = std::chrono::seconds(5);
    static constexpr Duration lead_out = std::chrono::seconds(2);

    /// Throws Failure if the directory cannot be written.
    FlightRecorder(const CaptureSettings& settings, std::string_view host, CaptureLog log);

    /// An event must come here before the calls that it ends.
    void on_event(const Event& event) override;
    void on_call(const Call& call);
    /// `glance` must be of the latest event. `wall_offset` leads from the events' clock to the wall clock.
    void survey(const Glance& glance, Duration wall_offset);
    /// The next survey waits for the disk, and saves what is in the making without its lead-out.
    void wind_up() { is_winding_up_ = true; }
    void wait_for_disk() { writer_.wait_until_idle(); }
    [[nodiscard]] CaptureCounts counts() const;

  private:
    struct Pending {
        Subject subject;
        Time due{};
        std::uint64_t due_bytes = 0;  ///< A flood of events must not push the subject out of the history.
    };

    void begin(const Call& call, CaptureKind kind);
    Time due_time(const Glance& glance);
    void save(const Glance& glance, Duration wall_offset);
    [[nodiscard]] const Call* newly_stuck(const Glance& glance) const;

    CaptureSettings settings_;
    TraceStarted start_;
    Time now_{};
    StandingState state_;
    History history_;

    std::optional<Pending> pending_;
    Time next_allowed_ = Time::min();
    Time covered_until_ = Time::min();  ///< A call that was slow by then is in a capture.
    Time skipped_until_ = Time::min();
    std::vector<std::uint64_t> awaited_;  ///< The serials of the subjects of `stuck` captures.
    bool is_winding_up_ = false;
    std::uint64_t rate_limited_ = 0;
    std::uint64_t disk_busy_ = 0;
    CaptureWriter writer_;
};

}  // namespace rpcscope
