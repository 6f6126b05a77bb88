#pragma once

#include <optional>
#include <vector>

#include "correlate/correlator.h"
#include "serve/flight/capture_writer.h"
#include "serve/settings.h"

namespace rpcscope::serve {

/// Keeps the recent events, and decides when they are worth saving. docs/serve.md has the rules.
class FlightRecorder {
  public:
    static constexpr Duration lead_in = std::chrono::seconds(5);
    static constexpr Duration lead_out = std::chrono::seconds(2);

    /// Throws Failure if the directory cannot be written.
    FlightRecorder(const CaptureSettings& settings, std::string_view host, CaptureLog log);

    /// An event must come here before it goes to the correlator, whose checkpoints must be enabled.
    void on_event(const Event& event, const correlate::Correlator& correlator);
    void on_call(const correlate::Call& call);
    void on_notice(const correlate::Notice& notice);
    /// `snapshot` must be of the latest event. `wall_offset` leads from the events' clock to the wall clock.
    void review(const correlate::Correlator& correlator, const correlate::Snapshot& snapshot,
                Duration wall_offset);
    /// The next review waits for the disk, and saves a pending capture without its lead-out.
    void prepare_to_stop() { is_stopping_ = true; }
    void wait_for_disk() { writer_.wait_until_idle(); }
    [[nodiscard]] CaptureCounts counts() const;

  private:
    struct Pending {
        Subject subject;
        Time due{};
        std::uint64_t due_bytes = 0;  ///< A flood of events must not push the subject out of the history.
    };

    void begin(const correlate::Call& call, CaptureKind kind);
    void begin(const Subject& subject);
    /// Only once windows have been skipped, since otherwise its call is the subject.
    void consider(const correlate::BlockedThread& thread, CaptureKind kind);
    Time due_time(const correlate::Snapshot& snapshot);
    void save(const correlate::Snapshot& snapshot, Duration wall_offset);
    [[nodiscard]] const correlate::Call* newly_stuck(const correlate::Snapshot& snapshot) const;

    CaptureSettings settings_;
    TraceStarted start_;
    Time now_{};
    History history_;

    std::optional<Pending> pending_;
    Time next_allowed_ = Time::min();
    Time covered_until_ = Time::min();  ///< A call that was slow by then is in a capture.
    Time skipped_until_ = Time::min();
    std::vector<std::uint64_t> awaited_;  ///< The serials of the subjects of `stuck` captures.
    bool is_stopping_ = false;
    bool has_skipped_window_ = false;
    std::uint64_t rate_limited_ = 0;
    std::uint64_t disk_busy_ = 0;
    CaptureWriter writer_;
};

}  // namespace rpcscope::serve
