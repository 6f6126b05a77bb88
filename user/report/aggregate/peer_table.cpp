#include "report/aggregate/peer_table.h"

namespace rpcscope::report {

void PeerTable::add(const correlate::Call& call) {
    const std::uint32_t position = position_of(call.id.flow.peer.address);
    peers_[position].tally.add(call);
    peers_[position].round_trips.merge(call.round_trips);
    if (call.outcome != correlate::Outcome::replayed)
        in_flight_.add(position, call.start, call.start + call.total());
}

void PeerTable::merge(const PeerTable& other, bool with_calls) {
    folded_ += other.folded_;
    const std::vector<std::uint64_t> peaks = other.in_flight_.peaks();
    for (std::size_t index = 0; index < other.peers_.size(); ++index) {
        const Peer& peer = other.peers_[index];
        const std::uint32_t position = index == capacity ? position_of_other() : position_of(peer.address);
        peers_[position].transport += peer.transport;
        peers_[position].rx_packets += peer.rx_packets;
        if (!with_calls) continue;
        peers_[position].tally.merge(peer.tally);
        peers_[position].round_trips.merge(peer.round_trips);
        if (index < peaks.size()) in_flight_.raise_peak(position, peaks[index]);
    }
}

std::uint32_t PeerTable::position_of_other() {
    peers_.resize(capacity + 1);
    return capacity;
}

void PeerTable::forget_calls() {
    for (Peer& peer : peers_)
        peer = {.address = peer.address, .transport = peer.transport, .rx_packets = peer.rx_packets};
    in_flight_ = InFlightSweep();
}

std::uint32_t PeerTable::position_of(const Address& address) {
    if (const auto found = positions_.find(address); found != positions_.end()) return found->second;
    if (positions_.size() == capacity) {
        ++folded_;
        return position_of_other();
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
                    .transport = peer.transport,
                    .rx_packets = peer.rx_packets};
        if (row.figures.calls != 0) row.max_in_flight = peaks[position];
        if (!row.figures.is_empty()) rows.push_back(std::move(row));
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

}  // namespace rpcscope::report
