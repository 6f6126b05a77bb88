#include "report/aggregate/session_table.h"

#include <utility>

namespace rpcscope::report {

SessionTable::Session* SessionTable::find_or_add(const Key& key) {
    if (const auto found = positions_.find(key); found != positions_.end()) return &sessions_[found->second];
    if (sessions_.size() == capacity) {
        ++left_out_;
        return nullptr;
    }
    positions_.emplace(key, sessions_.size());
    return &sessions_.emplace_back(Session{key});
}

void SessionTable::add(const correlate::Call& call) {
    if (!call.slot_use || call.slots == 0) return;
    Session* session = find_or_add({call.id.flow.peer.address, call.slot_use->session});
    if (session == nullptr) return;
    // A call that comes before the previous reply can have reached the client did not wait for that reply.
    // Below 1 ms, TCP's estimate of the round trip is mostly the client's own time.
    const Duration round_trip = call.round_trips.mean();
    const Duration reach = round_trip >= std::chrono::milliseconds(1) ? round_trip / 2 : Duration{};
    SessionRow& row = session->row;
    row.slots = call.slots;
    ++row.calls;
    row.calls_when_full += call.slot_use->highest_in_use >= call.slots - 1 ? 1 : 0;
    row.calls_in_highest_slot += call.slot_use->slot >= call.slots - 1 ? 1 : 0;
    row.overlapping_calls += call.start - reach < session->last ? 1 : 0;
    row.time += call.total();
    const Time end = call.start + call.total();
    session->first = std::min(session->first, call.start);
    session->last = std::max(session->last, end);
    edges_.add(static_cast<std::uint32_t>(session - sessions_.data()), call.start, end,
               [this](const EdgeQueue::Edge& edge) { pass(edge); });
}

void SessionTable::pass(const EdgeQueue::Edge& edge) {
    Session& session = sessions_[edge.tag];
    if (session.in_flight >= session.row.slots) session.row.full += edge.time - session.latest_edge;
    session.latest_edge = edge.time;
    session.in_flight = edge.is_start ? session.in_flight + 1 : session.in_flight - 1;
}

std::vector<SessionTable::Session> SessionTable::swept() const {
    SessionTable rest = *this;
    rest.edges_.sweep_all([&](const EdgeQueue::Edge& edge) { rest.pass(edge); });
    return std::move(rest.sessions_);
}

void SessionTable::merge(const SessionTable& other) {
    left_out_ += other.left_out_;
    for (const Session& more : other.swept()) {
        Session* session = find_or_add(more.key);
        if (session == nullptr) continue;
        SessionRow& row = session->row;
        row.slots = std::max(row.slots, more.row.slots);
        row.full += more.row.full;
        row.calls += more.row.calls;
        row.calls_when_full += more.row.calls_when_full;
        row.calls_in_highest_slot += more.row.calls_in_highest_slot;
        row.overlapping_calls += more.row.overlapping_calls;
        row.time += more.row.time;
        session->first = std::min(session->first, more.first);
        session->last = std::max(session->last, more.last);
    }
}

std::vector<SessionRow> SessionTable::rows() const {
    std::vector<SessionRow> rows;
    for (const Session& session : swept()) {
        SessionRow& row = rows.emplace_back(session.row);
        row.client = to_string(session.key.first);
        row.span = session.last - session.first;
    }
    sort_costliest_first(rows, [](const SessionRow& row) { return row.time; });
    return rows;
}

}  // namespace rpcscope::report
