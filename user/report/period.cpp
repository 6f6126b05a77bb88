#include "report/period.h"

#include "report/findings/findings.h"

namespace rpcscope {
namespace {

/// In a period without a served call, a server's own calls must not take their place.
void cover_absent_role(Report& report, Role role) {
    report.role = role;
    report.totals = {};
    report.peers.clear();
    report.objects.clear();
    report.concurrency.clear();
    report.delays.clear();
    report.stuck_workers = {};
    report.findings = findings_of(report);
}

}  // namespace

std::optional<Duration> Snapshot::oldest_open_call() const {
    const auto oldest = std::ranges::find(report.in_flight, report.role, &CallRecord::role);
    if (oldest == report.in_flight.end()) return std::nullopt;
    return oldest->phases.total();
}

double Snapshot::per_second(std::uint64_t count) const {
    if (report.duration <= Duration{}) return 0;
    return static_cast<double>(count) / std::chrono::duration<double>(report.duration).count();
}

void Period::on_call(const Call& call) {
    builder_.on_call(call);
    if (role_ != Role::server && filter_.matches(call)) role_ = call.id.role;
}

Period Period::next(const TraceFacts& now) const {
    Period next(filter_.filters());
    next.role_ = role_;
    next.began_after_ = now.duration;
    next.missed_before_ = now.missed;
    next.socket_drops_before_ = now.socket_drops;
    return next;
}

Report Period::report(const TraceFacts& now) const {
    TraceFacts own = now;
    own.start.wall_time += began_after_;
    own.duration = length(now);
    own.socket_drops -= socket_drops_before_;
    for (std::size_t index = 0; index < miss_descriptions.size(); ++index)
        own.missed[static_cast<Miss>(index)] -= missed_before_[static_cast<Miss>(index)];
    Report report = builder_.build(own);
    if (role_ && report.role != *role_) cover_absent_role(report, *role_);
    return report;
}

Snapshot Period::snapshot(const Glance& glance) const {
    Period whole = *this;
    for (const Call& call : glance.open_calls) whole.on_call(call);
    for (const LockWait& wait : glance.open_lock_waits) whole.on_lock_wait(wait);
    return {.report = whole.report(glance.facts),
            .open_calls_left_out = glance.open_calls_total - glance.open_calls.size(),
            .lost_events_in_all = glance.facts.missed[Miss::lost_events]};
}

void RecentWindow::on_call(const Call& call) {
    older_.on_call(call);
    if (younger_) younger_->on_call(call);
}

void RecentWindow::on_lock_wait(const LockWait& wait) {
    older_.on_lock_wait(wait);
    if (younger_) younger_->on_lock_wait(wait);
}

void RecentWindow::on_incident(const Incident& incident) {
    older_.on_incident(incident);
    if (younger_) younger_->on_incident(incident);
}

Snapshot RecentWindow::take_snapshot(const Glance& glance) {
    Snapshot snapshot = older_.snapshot(glance);
    if (younger_ && older_.length(glance.facts) >= length_) {
        older_ = std::move(*younger_);
        younger_.reset();
    }
    if (!younger_ && older_.length(glance.facts) >= length_ / 2) younger_ = older_.next(glance.facts);
    return snapshot;
}

}  // namespace rpcscope
