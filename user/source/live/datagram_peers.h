#pragma once

#include <functional>

#include "base/bounded_cache.h"
#include "events/address.h"
#include "source/live/record_bytes.h"

namespace rpcscope::source {

/// Names the sender of a datagram that came with no address, from where the target sends the other datagrams
/// of the same call or Rx connection. libtirpc's clients do not ask for it, and the hooks on sockets are not
/// told.
class DatagramPeers {
  public:
    using Take = std::function<void(const message_record&)>;

    /// `named` gets each held record once its peer is known.
    void note_sent(const message_record& record, const Take& named);
    /// False if the target has sent nothing of the kind yet.
    bool name_peer(message_record& record) const;
    /// Keeps it until the target answers. False if too many are waiting.
    bool hold(const message_record& record);
    /// Drops those that were read before `time`, and returns how many.
    std::uint64_t give_up_before(Time time);

  private:
    struct Peer {
        std::array<std::uint8_t, sizeof socket_addresses::peer> address{};
        std::uint16_t port = 0;
    };

    BoundedCache<std::uint64_t, Peer> peers_{14 * 1024};
    std::vector<message_record> held_;
    bool needs_answers_ = false;  ///< Until then, only the target's own calls are remembered.
};

}  // namespace rpcscope::source
