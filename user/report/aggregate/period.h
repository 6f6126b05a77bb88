#pragma once

#include <cmath>
#include <optional>

#include "report/aggregate/aggregate.h"

// Reports on part of a trace that is still running.
namespace rpcscope::report {

/// A snapshot of this many open calls takes milliseconds.
inline constexpr std::size_t most_calls_in_snapshot = 4096;

/// A period's report, with the calls and lock waits that are open at its end.
struct PeriodReport {
    Report report;
    std::uint64_t open_calls_left_out = 0;  ///< Of any role, and whatever the filters.
    std::uint64_t lost_events_in_all = 0;   ///< Since the trace began.

    [[nodiscard]] WallTime end() const { return report.source.start + report.duration; }
    /// Of the calls that `totals` covers.
    [[nodiscard]] std::optional<Duration> oldest_open_call() const;
};

/// The results since some moment of a trace.
class Period : public Aggregate {
  public:
    /// One that begins with the trace.
    explicit Period(const Filters& filters) : Aggregate(filters) {}

    /// An empty one that begins now.
    [[nodiscard]] Period next(const correlate::TraceFacts& now) const;
    [[nodiscard]] Duration length(const correlate::TraceFacts& now) const {
        return now.duration - began_after_;
    }
    /// Only what has ended, so the reports of successive periods add up.
    [[nodiscard]] Report report(const correlate::TraceFacts& now) const;
    /// With what is open at the snapshot. It uses the period up, so that only a caller who needs it copies
    /// it.
    [[nodiscard]] PeriodReport report_at(const correlate::Snapshot& snapshot) &&;
    /// Makes it reach back over the period before it.
    void extend_back(const Period& earlier);

  private:
    Duration began_after_{};
    Duration untraced_before_{};
    MissCounts missed_before_;
    std::uint64_t socket_drops_before_ = 0;
};

/// One line of `trace --interval`.
struct Interval {
    Figures counted;  ///< Each call of the trace is in exactly one interval.
    PeriodReport state;

    [[nodiscard]] double calls_per_second() const {
        return state.report.calls_per_second(counted.calls - counted.open);
    }
    [[nodiscard]] std::uint64_t estimated_calls() const {
        return std::llround(calls_per_second() *
                            std::chrono::duration<double>(state.report.duration).count());
    }
};

Interval interval_of(Period period, const correlate::Snapshot& end);

/// The recent past, as two periods. Nothing can be subtracted from an aggregate, so the earlier one is
/// dropped whole once the two are `length` long. The later one then covers half of that.
class RecentWindow : public correlate::ResultSink {
  public:
    RecentWindow(const Filters& filters, Duration length) : length_(length), later_(filters) {}

    void on_call(const correlate::Call& call) override { later_.on_call(call); }
    void on_lock_wait(const correlate::LockWait& wait) override { later_.on_lock_wait(wait); }
    void on_sample(const correlate::CpuSample& sample) override { later_.on_sample(sample); }
    void on_notice(const correlate::Notice& notice) override { later_.on_notice(notice); }
    void on_retransmission(const correlate::Retransmission& resent) override {
        later_.on_retransmission(resent);
    }

    /// Also moves the window on.
    PeriodReport report_at(const correlate::Snapshot& snapshot);

  private:
    Duration length_;
    std::optional<Period> earlier_;
    Period later_;
};

}  // namespace rpcscope::report
