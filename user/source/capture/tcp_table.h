#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/container/inlined_vector.h>

#include <map>
#include <memory>
#include <utility>
#include <vector>

#include "source/capture/tcp_connection.h"

namespace rpcscope::source::capture {

/// Every TCP connection of a capture. A closed one stays until its ports or its room are needed, so that a
/// late retransmission is not taken for a new connection.
class TcpTable {
  public:
    TcpTable(Timeline& timeline, Messages& messages) : timeline_(timeline), messages_(messages) {}

    void add(const IpPacket& packet);
    void expire();
    void finish();

  private:
    using Key = std::pair<Endpoint, Endpoint>;  ///< The lesser first.

    /// Tenants of tunnelled networks can use the same addresses and ports at once.
    using Namesakes = absl::InlinedVector<std::unique_ptr<TcpConnection>, 1>;

    static TcpConnection* choose(const Namesakes& namesakes, const Endpoint& sender, const Segment& segment);
    TcpConnection& connection_for(const IpPacket& packet, const Segment& segment);
    template <typename Action>
    void update(TcpConnection& connection, Action action);
    void make_room();
    void evict(TcpConnection& connection);
    void remove(TcpConnection& connection, bool gone);
    [[nodiscard]] std::vector<TcpConnection*> least_useful_first() const;

    Timeline& timeline_;
    Messages& messages_;
    absl::flat_hash_map<Key, Namesakes> connections_;
    std::size_t connection_count_ = 0;
    std::map<SocketId, TcpConnection*> with_holes_;
    std::size_t held_bytes_ = 0;
    SocketId next_socket_ = 1;
};

}  // namespace rpcscope::source::capture
