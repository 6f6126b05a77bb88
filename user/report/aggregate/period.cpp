#include "report/aggregate/period.h"

namespace rpcscope::report {

std::optional<Duration> PeriodReport::oldest_open_call() const {
    const auto oldest = std::ranges::find(report.in_flight, report.role, &CallRecord::role);
    if (oldest == report.in_flight.end()) return std::nullopt;
    return oldest->phases.total();
}

Period Period::next(const correlate::TraceFacts& now) const {
    Period next(filters());
    next.keep_role_of(*this);
    next.began_after_ = now.duration;
    next.untraced_before_ = now.untraced;
    next.missed_before_ = now.missed;
    next.socket_drops_before_ = now.socket_drops;
    return next;
}

Report Period::report(const correlate::TraceFacts& now) const {
    correlate::TraceFacts own = now;
    own.start.wall_time += began_after_;
    own.duration = length(now);
    own.untraced -= untraced_before_;
    own.socket_drops -= socket_drops_before_;
    own.missed -= missed_before_;
    return build(own);
}

PeriodReport Period::report_at(const correlate::Snapshot& snapshot) && {
    for (const correlate::Call& call : snapshot.open_calls) on_call(call);
    for (const correlate::LockWait& wait : snapshot.open_lock_waits) on_lock_wait(wait);
    return {.report = report(snapshot.facts),
            .open_calls_left_out = snapshot.open_calls_total - snapshot.open_calls.size(),
            .lost_events_in_all = snapshot.facts.missed[Miss::lost_events]};
}

void Period::extend_back(const Period& earlier) {
    merge(earlier);
    began_after_ = earlier.began_after_;
    untraced_before_ = earlier.untraced_before_;
    missed_before_ = earlier.missed_before_;
    socket_drops_before_ = earlier.socket_drops_before_;
}

Interval interval_of(Period period, const correlate::Snapshot& end) {
    const Report ended = period.report(end.facts);
    Interval interval{.state = std::move(period).report_at(end)};
    // They differ if the first call to be served is still open.
    if (ended.role == interval.state.report.role) interval.counted = ended.totals;
    return interval;
}

PeriodReport RecentWindow::report_at(const correlate::Snapshot& snapshot) {
    Period whole = later_;
    if (earlier_) whole.extend_back(*earlier_);
    if (whole.length(snapshot.facts) >= length_) earlier_.reset();
    if (!earlier_ && later_.length(snapshot.facts) >= length_ / 2)
        earlier_ = std::exchange(later_, later_.next(snapshot.facts));
    return std::move(whole).report_at(snapshot);
}

}  // namespace rpcscope::report
