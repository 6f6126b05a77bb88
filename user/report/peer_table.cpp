#include "report/peer_table.h"

namespace rpcscope {

void PeerTable::add(const Call& call) {
    const std::uint32_t position = position_of(call.id.flow.peer.address);
    peers_[position].tally.add(call);
    peers_[position].round_trips.merge(call.round_trips);
    if (call.outcome != Outcome::replayed) in_flight_.add(position, call.start, call.start + call.total());
}

void PeerTable::forget_calls() {
    for (Peer& peer : peers_) peer = {.address = peer.address, .transport = peer.transport};
    in_flight_ = InFlightSweep();
}

std::uint32_t PeerTable::position_of(const Address& address) {
    if (const auto found = positions_.find(address); found != positions_.end()) return found->second;
    if (positions_.size() == capacity) {
        peers_.resize(capacity + 1);
        ++folded_;
        return capacity;
    }
    const auto position = static_cast<std::uint32_t>(peers_.size());
    positions_.emplace(address, position);
    peers_.push_back({.address = address});
    return position;
}

std::vector<PeerRow> PeerTable::rows() const {
    const std::vector<std::uint64_t> peaks = in_flight_.peaks();
    std::vector<PeerRow> rows;
    for (std::size_t position = 0; position < peers_.size(); ++position) {
        const Peer& peer = peers_[position];
        PeerRow row{.address = position == capacity ? other_name : to_string(peer.address),
                    .figures = peer.tally.figures(),
                    .round_trips = peer.round_trips,
                    .transport = peer.transport};
        if (row.figures.calls != 0) row.max_in_flight = peaks[position];
        if (row.figures.calls != 0 || row.figures.resends != 0) rows.push_back(std::move(row));
    }
    sort_costliest_first(
        rows, [](const PeerRow& row) { return std::pair(row.address != other_name, row.figures.time()); });
    return rows;
}

std::uint64_t PeerTable::overflows() const {
    std::uint64_t overflows = folded_;
    for (const Peer& peer : peers_) overflows += peer.tally.overflows();
    return overflows;
}

}  // namespace rpcscope
