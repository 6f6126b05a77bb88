#pragma once

#include <optional>

#include "report/report_builder.h"

// Reports on part of a trace that is still running.
namespace rpcscope {

/// A glance at this many open calls takes milliseconds.
inline constexpr std::size_t most_calls_glanced = 4096;

/// A period's report, with the calls and lock waits that are open at its end.
struct Snapshot {
    Report report;
    std::uint64_t open_calls_left_out = 0;  ///< Of any role, and whatever the filters.
    std::uint64_t lost_events_in_all = 0;   ///< Since the trace began.

    [[nodiscard]] WallTime end() const { return report.source.start + report.duration; }
    /// Of the calls that `totals` covers.
    [[nodiscard]] std::optional<Duration> oldest_open_call() const;
    [[nodiscard]] double per_second(std::uint64_t count) const;
};

/// The results since some moment of a trace.
class Period : public ResultSink {
  public:
    /// One that begins with the trace.
    explicit Period(const Filters& filters) : filter_(filters), builder_(filters) {}

    void on_call(const Call& call) override;
    void on_lock_wait(const LockWait& wait) override { builder_.on_lock_wait(wait); }
    void on_incident(const Incident& incident) override { builder_.on_incident(incident); }

    /// An empty one that begins now.
    [[nodiscard]] Period next(const TraceFacts& now) const;
    [[nodiscard]] Duration length(const TraceFacts& now) const { return now.duration - began_after_; }
    /// Only what has ended, so the reports of successive periods add up.
    [[nodiscard]] Report report(const TraceFacts& now) const;
    [[nodiscard]] Snapshot snapshot(const Glance& glance) const;

  private:
    CallFilter filter_;
    ReportBuilder builder_;
    std::optional<Role> role_;  ///< The one that a report on the whole trace would cover.
    Duration began_after_{};
    MissCounts missed_before_;
    std::uint64_t socket_drops_before_ = 0;
};

/// The recent past. Findings cannot be merged or subtracted, so two periods overlap, and the older is shown
/// until it is `length` long. By then the younger covers half of that.
class RecentWindow : public ResultSink {
  public:
    RecentWindow(const Filters& filters, Duration length) : length_(length), older_(filters) {}

    void on_call(const Call& call) override;
    void on_lock_wait(const LockWait& wait) override;
    void on_incident(const Incident& incident) override;

    /// Also moves the window on.
    Snapshot take_snapshot(const Glance& glance);

  private:
    Duration length_;
    Period older_;
    std::optional<Period> younger_;
};

}  // namespace rpcscope
