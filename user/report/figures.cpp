#include "report/figures.h"

#include "protocol/names.h"

namespace rpcscope {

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

std::uint64_t resends_of(const Call& call) {
    return std::uint64_t{call.resends} + (call.outcome == Outcome::replayed ? 1 : 0);
}

void Tally::add(const Call& call) {
    figures_.resends += resends_of(call);
    switch (call.outcome) {
        case Outcome::replayed: return;
        case Outcome::answered: ++figures_.answered; break;
        case Outcome::aborted: ++figures_.aborted; break;
        case Outcome::unanswered: ++figures_.unanswered; break;
        case Outcome::open: ++figures_.open; break;
    }
    ++figures_.calls;
    figures_.request_bytes += call.request_bytes;
    figures_.reply_bytes += call.reply_bytes;
    figures_.phases += call.phases;
    if (call.outcome == Outcome::answered || call.outcome == Outcome::aborted) {
        figures_.latency.add(call.total());
    }
    if (call.status.table != Status::Table::none) count_status(call.status);
}

void Tally::count_status(const Status& status) {
    if (is_error(status)) ++figures_.errors;
    for (auto& [known, count] : statuses_) {
        if (known == status) {
            ++count;
            return;
        }
    }
    if (statuses_.size() < max_statuses) {
        statuses_.emplace_back(status, 1);
    } else {
        ++other_statuses_;
    }
}

Figures Tally::figures() const {
    Figures figures = figures_;
    for (const auto& [status, count] : statuses_) {
        figures.statuses[status_name(status).value_or(other_name)] += count;
    }
    if (other_statuses_ != 0) figures.statuses[other_name] += other_statuses_;
    return figures;
}

}  // namespace rpcscope
