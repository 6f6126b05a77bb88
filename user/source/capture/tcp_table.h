#pragma once

#include <absl/container/flat_hash_map.h>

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

    TcpConnection& connection_for(const IpPacket& packet, const Segment& segment);
    template <typename Action>
    void update(TcpConnection& connection, Action action);
    void make_room();
    void remove(const Key& key, bool gone);
    [[nodiscard]] std::vector<Key> least_useful_first() const;

    Timeline& timeline_;
    Messages& messages_;
    absl::flat_hash_map<Key, std::unique_ptr<TcpConnection>> connections_;
    std::map<SocketId, TcpConnection*> with_holes_;
    std::size_t held_bytes_ = 0;
    SocketId next_socket_ = 1;
};

}  // namespace rpcscope::source::capture
