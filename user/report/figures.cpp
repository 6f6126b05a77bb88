#include "report/figures.h"

#include "base/rows.h"
#include "protocol/names.h"

namespace rpcscope::report {

void Figures::merge(const Figures& other) {
    calls += other.calls;
    answered += other.answered;
    aborted += other.aborted;
    unanswered += other.unanswered;
    open += other.open;
    errors += other.errors;
    resends += other.resends;
    request_bytes += other.request_bytes;
    reply_bytes += other.reply_bytes;
    latency.merge(other.latency);
    phases += other.phases;
    for (const auto& [status, count] : other.statuses) statuses[status] += count;
}

std::uint64_t resends_of(const correlate::Call& call) {
    return std::uint64_t{call.resends} + (call.outcome == correlate::Outcome::replayed ? 1 : 0);
}

void Tally::add(const correlate::Call& call) {
    figures_.resends += resends_of(call);
    switch (call.outcome) {
        case correlate::Outcome::replayed: return;
        case correlate::Outcome::answered: ++figures_.answered; break;
        case correlate::Outcome::aborted: ++figures_.aborted; break;
        case correlate::Outcome::unanswered: ++figures_.unanswered; break;
        case correlate::Outcome::open: ++figures_.open; break;
    }
    ++figures_.calls;
    figures_.request_bytes += call.request_bytes;
    figures_.reply_bytes += call.reply_bytes;
    figures_.phases += call.phases;
    if (call.has_latency()) figures_.latency.add(call.total());
    if (protocol::is_error(call.status)) ++figures_.errors;
    statuses_.add(call.status);
}

void Tally::merge(const Tally& other) {
    figures_.merge(other.figures_);
    statuses_.merge(other.statuses_);
}

Figures Tally::figures() const {
    Figures figures = figures_;
    figures.statuses = statuses_.named();
    return figures;
}

void StatusTally::add(const Status& status, std::uint64_t calls) {
    if (status.table == Status::Table::none) return;
    const auto known = std::ranges::find(statuses_, status, [](const auto& entry) { return entry.first; });
    if (known != statuses_.end()) {
        known->second += calls;
    } else if (statuses_.size() < capacity) {
        statuses_.emplace_back(status, calls);
    } else {
        others_ += calls;
    }
}

void StatusTally::merge(const StatusTally& other) {
    others_ += other.others_;
    for (const auto& [status, calls] : other.statuses_) add(status, calls);
}

StatusCounts StatusTally::named() const {
    StatusCounts named;
    for (const auto& [status, count] : statuses_)
        named[protocol::status_name(status).value_or(other_name)] += count;
    if (others_ != 0) named[other_name] += others_;
    return named;
}

std::vector<std::pair<std::string, std::uint64_t>> errors_among(const StatusCounts& statuses) {
    std::vector<std::pair<std::string, std::uint64_t>> errors;
    for (const auto& [status, count] : statuses) {
        if (protocol::names_error(status)) errors.emplace_back(status, count);
    }
    sort_costliest_first(errors, [](const auto& error) { return error.second; });
    return errors;
}

}  // namespace rpcscope::report
