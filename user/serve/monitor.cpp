#include "serve/monitor.h"

#include "report/diagnose/findings.h"
#include "report/figures.h"
#include "serve/exposition.h"
#include "serve/flight/flight_recorder.h"

namespace rpcscope::serve {

Monitor::Monitor(std::size_t most_peers, FlightRecorder* recorder)
    : counter_(most_peers), recorder_(recorder) {
    if (recorder_ != nullptr) correlator_.enable_checkpoints();
    // Each id has a series from the start, so that a healthy server shows zeros.
    for (const char* id : report::all_finding_ids) findings_shown_until_[id] = Time::min();
}

void Monitor::on_event(const Event& event) {
    if (const auto* named = std::get_if<ProcessNamed>(&event)) note_process(*named);
    if (const auto* exited = std::get_if<ProcessExited>(&event)) running_.erase(exited->pid);
    if (recorder_ != nullptr) recorder_->on_event(event, correlator_);
    correlator_.on_event(event);
}

void Monitor::note_process(const ProcessNamed& named) {
    const bool has_room = process_names_.size() < most_process_names || process_names_.contains(named.name);
    running_[named.pid] = process_names_.try_emplace(has_room ? named.name : report::other_name).first->first;
}

void Monitor::on_call(const correlate::Call& call) {
    counter_.on_call(call);
    if (recorder_ != nullptr) recorder_->on_call(call);
}

void Monitor::on_notice(const correlate::Notice& notice) {
    counter_.on_notice(notice);
    if (recorder_ != nullptr) recorder_->on_notice(notice);
}

void Monitor::publish(Duration wall_offset) {
    const correlate::Snapshot snapshot = correlator_.snapshot(most_open_calls);
    if (counter_.period().length(snapshot.facts) >= finding_period) {
        for (const std::string& id :
             counter_.end_period(snapshot.facts).report_at(snapshot).report.finding_ids())
            findings_shown_until_[id] = snapshot.now + finding_memory;
    }
    if (recorder_ != nullptr) recorder_->review(correlator_, snapshot, wall_offset);
    auto metrics = std::make_shared<const Metrics>(metrics_at(snapshot));
    const std::lock_guard lock(mutex_);
    published_.swap(metrics);
}

Metrics Monitor::metrics_at(const correlate::Snapshot& snapshot) const {
    const correlate::TraceFacts& facts = snapshot.facts;
    Metrics metrics{.as_of = snapshot.now,
                    .started = facts.start.wall_time,
                    .counters = counter_.counters(),
                    .missed = facts.missed,
                    .untraced = facts.untraced,
                    .socket_drops = facts.socket_drops,
                    .targets_up = running_.size(),
                    .processes_by_name = process_names_,
                    .calls_in_flight = snapshot.open_calls_total};
    for (const auto& [id, until] : findings_shown_until_) metrics.findings[id] = snapshot.now < until;
    for (const auto& [pid, name] : running_) ++metrics.processes_by_name[name];
    if (!snapshot.open_calls.empty()) metrics.oldest_call_age = snapshot.open_calls.front().total();
    for (const correlate::Phase phase :
         {correlate::Phase::receive, correlate::Phase::lock, correlate::Phase::io,
          correlate::Phase::downstream, correlate::Phase::wait, correlate::Phase::send})
        metrics.blocked_threads[phase] = 0;
    for (const correlate::BlockedThread& thread : facts.blocked_threads)
        ++metrics.blocked_threads[thread.wait.phase];
    for (const SocketState& socket : facts.sockets) {
        if (socket.listening) continue;
        metrics.unread_bytes += socket.unread_bytes;
        metrics.unsent_bytes += socket.unsent_bytes;
    }
    if (recorder_ != nullptr) metrics.captures = recorder_->counts();
    return metrics;
}

SharedText Monitor::page(Time now) {
    std::unique_lock lock(mutex_);
    std::shared_ptr<const Metrics> latest = published_;
    lock.unlock();
    // However often it is asked for, a page is rendered a few times a second. Its lag must not freeze.
    if (latest && (latest != rendered_ || now - rendered_at_ >= publish_interval)) {
        page_ = std::make_shared<const std::string>(exposition(*latest, now));
        rendered_ = std::move(latest);
        rendered_at_ = now;
    }
    return page_;
}

}  // namespace rpcscope::serve
