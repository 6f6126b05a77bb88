#include "serve/finding_watch.h"

#include "report/report_builder.h"

namespace rpcscope {

// Each id has a series from the start, so that a healthy server shows zeros.
FindingWatch::FindingWatch() : builder_(std::make_unique<ReportBuilder>()) {
    for (const char* id :
         {"abort_throttled", "cpu_starved", "deadlock", "lock_convoy", "packet_loss", "pool_exhausted",
          "slow_downstream", "slow_peer", "slow_storage", "socket_backlog", "stuck_call"})
        shown_until_[id] = Time::min();
}

FindingWatch::~FindingWatch() = default;

void FindingWatch::on_call(const Call& call) {
    builder_->on_call(call);
}

void FindingWatch::on_lock_wait(const LockWait& wait) {
    builder_->on_lock_wait(wait);
}

void FindingWatch::on_incident(const Incident& incident) {
    builder_->on_incident(incident);
}

void FindingWatch::review(const Glance& glance) {
    if (glance.facts.duration - traced_before_ < window) return;
    for (const LockWait& wait : glance.open_lock_waits) builder_->on_lock_wait(wait);
    for (const Call& call : glance.open_calls) builder_->on_call(call);
    TraceFacts facts = glance.facts;
    facts.duration -= std::exchange(traced_before_, glance.facts.duration);
    facts.socket_drops -= std::exchange(drops_before_, glance.facts.socket_drops);
    for (const Finding& finding : builder_->build(facts).findings)
        shown_until_[finding.id] = glance.now + memory;
    builder_ = std::make_unique<ReportBuilder>();
}

std::map<std::string, bool> FindingWatch::current(Time now) const {
    std::map<std::string, bool> findings;
    for (const auto& [id, until] : shown_until_) findings[id] = now < until;
    return findings;
}

}  // namespace rpcscope
