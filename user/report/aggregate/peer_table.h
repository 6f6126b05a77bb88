#pragma once

#include <absl/container/flat_hash_map.h>

#include <vector>

#include "report/aggregate/in_flight_sweep.h"
#include "report/report.h"

namespace rpcscope::report {

/// Figures by the peer's address. The first `capacity` peers get a row each.
class PeerTable {
  public:
    static constexpr std::size_t capacity = 4096;

    void add(const correlate::Call& call);
    void add(const Address& address, const TransportCounts& counts, RxPackets packets) {
        Peer& peer = peers_[position_of(address)];
        peer.transport += counts;
        peer.rx_packets += packets;
    }
    /// Without `with_calls`, only its transport counts.
    void merge(const PeerTable& other, bool with_calls);
    /// Keeps the transport counts, which belong to a connection and not to the calls of one role.
    void forget_calls();

    /// Peers with no call are left out.
    [[nodiscard]] std::vector<PeerRow> rows() const;
    [[nodiscard]] std::uint64_t overflows() const;

  private:
    struct Peer {
        Address address;
        Tally tally;
        correlate::RoundTrips round_trips;
        TransportCounts transport;
        RxPackets rx_packets;
    };

    std::uint32_t position_of(const Address& address);
    std::uint32_t position_of_other();

    std::vector<Peer> peers_;  ///< The one at position `capacity` is `other`.
    absl::flat_hash_map<Address, std::uint32_t> positions_;
    InFlightSweep in_flight_;
    std::uint64_t folded_ = 0;
};

}  // namespace rpcscope::report
