#include "report/aggregate/aggregate.h"

#include <cmath>

#include "report/diagnose/findings.h"
#include "report/warnings.h"

namespace rpcscope::report {
namespace {

ReportSource source_of(const correlate::TraceFacts& facts) {
    return {.kind = facts.start.kind,
            .host = facts.start.host,
            .kernel = facts.start.kernel,
            .start = facts.start.wall_time,
            .min_wait = facts.start.min_wait,
            .processes = facts.processes,
            .parts = facts.parts};
}

TransportCounts counts_of(const correlate::RxDetails& rx) {
    return {.rx_sent = rx.resends_sent,
            .rx_received = rx.resends_received,
            .rx_spurious = rx.resends_spurious,
            .busy_packets = rx.busy_packets,
            .throttled_aborts = rx.abort_throttled ? 1U : 0U};
}

Figures totals_of(const std::vector<ProcedureRow>& procedures, correlate::Role role) {
    Figures totals;
    for (const ProcedureRow& row : procedures) {
        if (row.role == role) totals.merge(row.figures);
    }
    return totals;
}

std::vector<BlockedThreadRecord> records_of(const std::vector<correlate::BlockedThread>& threads,
                                            Describer& describer) {
    std::vector<BlockedThreadRecord> records;
    records.reserve(threads.size());
    for (const correlate::BlockedThread& thread : threads)
        records.push_back(describer.describe_blocked(thread));
    return records;
}

void add_final_state(Report& report, const correlate::TraceFacts& facts, Describer& describer) {
    report.blocked_threads = records_of(facts.blocked_threads, describer);
    sort_costliest_first(report.blocked_threads,
                         [](const BlockedThreadRecord& record) { return record.wait.duration; });
    for (const correlate::Deadlock& deadlock : facts.deadlocks) {
        report.deadlocks.push_back({records_of(deadlock.threads, describer)});
    }
    report.sockets = facts.sockets;
}

// The untraced calls are taken to be of the same roles, procedures and peers as those that were seen.
std::optional<Estimate> estimate_of(const Report& report, const correlate::TraceFacts& facts) {
    if (facts.untraced <= Duration{} || facts.duration <= Duration{}) return std::nullopt;
    const auto untraced = static_cast<double>(facts.missed[Miss::untraced_calls]);
    std::uint64_t seen = report.excluded_calls;
    for (const ProcedureRow& row : report.procedures) seen += row.figures.calls;
    Estimate estimate{.coverage =
                          std::max(1 - std::chrono::duration<double>(facts.untraced) / facts.duration, 0.0)};
    if (seen != 0) estimate.scale += untraced / static_cast<double>(seen);
    const double calls = seen != 0 || report.filters.selects_calls()
                             ? estimate.scale * static_cast<double>(report.totals.calls)
                             : untraced;
    constexpr double most_calls = 0x1p53;
    estimate.calls = static_cast<std::uint64_t>(std::round(std::min(calls, most_calls)));
    return estimate;
}

bool is_hung(const correlate::BlockedThread& thread, bool has_unread_input, bool has_answered) {
    const correlate::Wait& wait = thread.wait;
    const bool is_long = wait.duration >= stuck_after;
    // A worker that waits for its peer is judged through its call, whose packets say who owes what.
    if (wait.phase == correlate::Phase::send || wait.phase == correlate::Phase::receive) return false;
    if (thread.is_working && is_long) return true;
    if (!thread.is_working && wait.phase != correlate::Phase::lock && wait.phase != correlate::Phase::io)
        return false;
    if (has_unread_input) return is_long || (thread.began_before_trace && !has_answered);
    // With nothing waiting to be read, a condition variable may only be where the thread rests.
    return is_long && thread.began_before_trace &&
           !(wait.lock && wait.lock->kind == correlate::LockKind::condition);
}

}  // namespace

void Aggregate::on_call(const correlate::Call& call) {
    const bool is_copy = call.outcome == correlate::Outcome::replayed;
    if (!filter_.matches(call)) {
        if (is_copy) return;
        excluded_.add(call);
        conditions_.add_volume_operation(call);
        filter_.count_exclusion(call, exclusions_);
        return;
    }
    choose_role(call.id.role);
    procedures_.add(call);
    if (call.id.role == role_) peers_.add(call);
    if (call.id.procedure.protocol == Protocol::oncrpc) resends_.duplicate_calls += resends_of(call);
    if (call.rx)
        count_transport(call.id.flow, counts_of(*call.rx),
                        {call.rx->packets_sent, call.rx->packets_received});
    if (!is_copy) add_whole_call(call);
}

void Aggregate::add_whole_call(const correlate::Call& call) {
    if (call.id.role == role_) {
        subjects_.add(call);
        places_.add(call);
        concurrency_.add(call);
        sessions_.add(call);
        conditions_.add(call);
    }
    // A call of the other role is told of through the call that it was made for, if that is known.
    if (call.id.role == role_ || (is_stuck(call) && call.parent.call() == nullptr)) delays_.add(call);
    locks_.add_delays_of(call);
    if (call.outcome == correlate::Outcome::open) {
        in_flight_.offer(call);
    } else if (filter_.is_slow_enough(call)) {
        slowest_.offer(call);
    }
}

/// The first role seen is covered, until a call is served.
void Aggregate::choose_role(correlate::Role seen) {
    if (role_ == seen || (role_ && seen != correlate::Role::server)) return;
    if (std::exchange(role_, seen)) delays_ = DelayTable();
    peers_.forget_calls();
    subjects_ = SubjectTables();
    places_ = PlaceTable();
    sessions_ = SessionTable();
    concurrency_ = ConcurrencyTable();
}

void Aggregate::on_retransmission(const correlate::Retransmission& retransmission) {
    if (!filter_.matches(retransmission)) return;
    switch (retransmission.kind) {
        case correlate::Retransmission::Kind::duplicate_reply: ++resends_.duplicate_replies; break;
        case correlate::Retransmission::Kind::tcp_retransmit:
            count_transport(retransmission.flow, {.tcp_retransmits = retransmission.segments});
            break;
        case correlate::Retransmission::Kind::rx_resend_sent:
            count_transport(retransmission.flow, {.rx_sent = 1}, {.sent = 1});
            break;
        case correlate::Retransmission::Kind::rx_resend_received:
            count_transport(retransmission.flow, {.rx_received = 1, .rx_spurious = 1}, {.received = 1});
            break;
    }
}

void Aggregate::on_notice(const correlate::Notice& notice) {
    if (const auto* quota = std::get_if<CpuThrottled>(&notice)) conditions_.add(*quota);
    // These belong to no procedure, and some to no peer, so no filter can let them through.
    if (filter_.filters().selects_calls()) return;
    if (const auto* dropped = std::get_if<ConnectionsDropped>(&notice)) conditions_.add(*dropped);
    if (const auto* thread = std::get_if<correlate::BlockedThread>(&notice)) delays_.add(*thread);
    if (const auto* input = std::get_if<correlate::UnreadInput>(&notice)) delays_.add(*input);
}

void Aggregate::on_sample(const correlate::CpuSample& sample) {
    if (!sample.call || filter_.matches(*sample.call)) profile_.add(sample);
}

void Aggregate::count_transport(const Flow& flow, const TransportCounts& counts, RxPackets packets) {
    rx_packets_ += packets;
    resends_.transport += counts;
    peers_.add(flow.peer.address, counts, packets);
}

void Aggregate::merge(const Aggregate& other) {
    if (other.role_) choose_role(*other.role_);
    excluded_.merge(other.excluded_);
    exclusions_ += other.exclusions_;
    resends_ += other.resends_;
    rx_packets_ += other.rx_packets_;
    procedures_.merge(other.procedures_);
    peers_.merge(other.peers_, other.role_ == role_);
    locks_.merge(other.locks_);
    profile_.merge(other.profile_);
    slowest_.merge(other.slowest_);
    in_flight_.merge(other.in_flight_);
    conditions_.merge(other.conditions_);
    if (other.role_ && other.role_ != role_) return;
    subjects_.merge(other.subjects_);
    places_.merge(other.places_);
    concurrency_.merge(other.concurrency_);
    sessions_.merge(other.sessions_);
    delays_.merge(other.delays_);
}

std::uint64_t Aggregate::overflows() const {
    std::uint64_t statuses = 0;
    for (const ProcedureTable::Entry& entry : procedures_.entries())
        statuses += entry.totals.tally.overflows();
    return statuses + procedures_.overflows() + peers_.overflows() + subjects_.overflows() +
           places_.overflows() + sessions_.overflows() + locks_.overflows() + concurrency_.overflows() +
           delays_.overflows() + in_flight_.left_out();
}

// The calls of a server that hung before the trace, or before it read them, are never seen.
DelayTable Aggregate::delays_with_final_state(const Report& report,
                                              const correlate::TraceFacts& facts) const {
    DelayTable delays = delays_;
    const bool has_unread_input = std::ranges::any_of(facts.sockets, [](const SocketState& socket) {
        return !socket.listening && socket.unread_bytes != 0;
    });
    for (const correlate::BlockedThread& thread : facts.blocked_threads) {
        if (!thread.call && is_hung(thread, has_unread_input, report.totals.latency.count() != 0))
            delays.add(thread);
    }
    for (const correlate::BlockedThread& thread : facts.running_threads) delays.add(thread);
    if (filter_.filters().selects_calls()) return delays;
    for (const correlate::UnreadInput& input : facts.unread_input) delays.add(input);
    return delays;
}

Report Aggregate::build(const correlate::TraceFacts& facts) const {
    Describer describer(facts.start.min_wait);
    Report report;
    report.source = source_of(facts);
    report.duration = facts.duration;
    report.filters = filter_.filters();
    report.exclusions = exclusions_;

    report.role = role_.value_or(facts.start.kind == SourceKind::capture ? correlate::Role::wire
                                                                         : correlate::Role::server);
    excluded_.write_to(report);
    report.procedures = procedures_.rows();
    report.totals = totals_of(report.procedures, report.role);
    report.peers = peers_.rows();
    subjects_.write_to(report);
    report.names = facts.names;
    report.places = places_.rows(describer);
    report.sessions = sessions_.rows();
    report.locks = locks_.rows(describer);
    report.resends = resends_;
    report.resends.socket_drops = facts.socket_drops;
    report.rx_packets = rx_packets_;
    report.concurrency = concurrency_.rows();
    const DelayTable delays = delays_with_final_state(report, facts);
    report.delays = delays.rows(describer);
    report.client_delays = delays.client_rows();
    report.conditions = conditions_.conditions(describer);
    if (!report.delays.empty()) report.conditions.hot = profile_.hottest();
    report.conditions.silent_peers = facts.silent_peers;
    if (facts.start.sample_period > Duration{}) {
        report.profile = profile_.profile(facts.start.sample_period, describer);
    }

    report.slowest = slowest_.records(describer);
    report.in_flight = in_flight_.records(describer);
    add_final_state(report, facts, describer);

    report.quality = {facts.missed, facts.undecoded_sockets, describer.modules_without_symbols(),
                      describer.inferred_names()};
    report.quality.missed[Miss::table_overflows] += overflows() + (report.profile ? profile_.overflows() : 0);
    sort_costliest_first(report.quality.undecoded_sockets,
                         [](const SocketUndecoded& socket) { return socket.bytes; });
    report.estimate = estimate_of(report, facts);
    report.warnings = warnings_of(report, facts.warnings);
    report.findings = findings_of(report);
    return report;
}

}  // namespace rpcscope::report
