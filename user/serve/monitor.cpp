#include "serve/monitor.h"

#include "report/figures.h"
#include "serve/exposition.h"
#include "serve/flight/flight_recorder.h"

namespace rpcscope {

Monitor::Monitor(std::size_t most_peers, FlightRecorder* recorder)
    : counter_(most_peers), recorder_(recorder) {}

void Monitor::on_event(const Event& event) {
    if (const auto* named = std::get_if<ProcessNamed>(&event)) note_process(*named);
    if (const auto* exited = std::get_if<ProcessExited>(&event)) running_.erase(exited->pid);
    if (recorder_ != nullptr) recorder_->on_event(event);
    correlator_.on_event(event);
}

void Monitor::note_process(const ProcessNamed& named) {
    const bool has_room = process_names_.size() < most_process_names || process_names_.contains(named.name);
    running_[named.pid] = process_names_.try_emplace(has_room ? named.name : other_name).first->first;
}

void Monitor::on_call(const Call& call) {
    counter_.on_call(call);
    findings_.on_call(call);
    if (recorder_ != nullptr) recorder_->on_call(call);
}

void Monitor::on_lock_wait(const LockWait& wait) {
    counter_.on_lock_wait(wait);
    findings_.on_lock_wait(wait);
}

void Monitor::on_incident(const Incident& incident) {
    counter_.on_incident(incident);
    findings_.on_incident(incident);
}

void Monitor::survey(Duration wall_offset) {
    const Glance glance = correlator_.glance(most_open_calls);
    findings_.review(glance);
    if (recorder_ != nullptr) recorder_->survey(glance, wall_offset);
    auto metrics = std::make_shared<const Metrics>(metrics_at(glance));
    const std::lock_guard lock(mutex_);
    published_.swap(metrics);
}

Metrics Monitor::metrics_at(const Glance& glance) const {
    const TraceFacts& facts = glance.facts;
    Metrics metrics{.as_of = glance.now,
                    .started = facts.start.wall_time,
                    .counters = counter_.counters(),
                    .missed = facts.missed,
                    .socket_drops = facts.socket_drops,
                    .targets_up = running_.size(),
                    .processes_by_name = process_names_,
                    .calls_in_flight = glance.open_calls_total,
                    .findings = findings_.current(glance.now)};
    for (const auto& [pid, name] : running_) ++metrics.processes_by_name[name];
    if (!glance.open_calls.empty()) metrics.oldest_call_age = glance.open_calls.front().total();
    for (const Phase phase :
         {Phase::receive, Phase::lock, Phase::io, Phase::downstream, Phase::wait, Phase::send})
        metrics.blocked_threads[phase] = 0;
    for (const BlockedThread& thread : facts.blocked_threads) ++metrics.blocked_threads[thread.wait.phase];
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
    if (latest && (latest != rendered_ || now - rendered_at_ >= survey_interval)) {
        page_ = std::make_shared<const std::string>(exposition(*latest, now));
        rendered_ = std::move(latest);
        rendered_at_ = now;
    }
    return page_;
}

}  // namespace rpcscope
