#include "source/live/datagram_peers.h"

#include <algorithm>
#include <cstring>

#include "base/hash.h"
#include "events/rx_packet.h"
#include "source/live/clock.h"

namespace rpcscope::source {
namespace {

// A server can answer from another socket than the one it read.
std::uint64_t conversation_of(const message_record& record) {
    const std::uint32_t xid_or_epoch = big_endian_word(record.head);
    if (record.header.kind == RECORD_RX_DATAGRAM)
        return stable_hash(record.socket, xid_or_epoch,
                           big_endian_word(record.head + 4) & ~RxPacket::channel_mask);
    const bool is_served = is_rpc_call(record.head, record.head_length) != has(record, MESSAGE_OUTBOUND);
    return is_served ? stable_hash(record.header.pid, xid_or_epoch)
                     : stable_hash(record.socket, xid_or_epoch);
}

}  // namespace

void DatagramPeers::note_sent(const message_record& record, const Take& named) {
    const bool is_rpc = record.header.kind == RECORD_DATAGRAM;
    const bool is_call = is_rpc && is_rpc_call(record.head, record.head_length);
    if (!is_call && !needs_answers_) return;
    const std::uint64_t conversation = conversation_of(record);
    Peer peer{.port = record.addresses.peer_port};
    std::ranges::copy(record.addresses.peer, peer.address.begin());
    peers_.insert(conversation, peer);
    std::erase_if(held_, [&](message_record& held) {
        if (conversation_of(held) != conversation || !name_peer(held)) return false;
        named(held);
        return true;
    });
    // Another client may use the same XID next.
    if (is_rpc && !is_call) peers_.erase(conversation);
}

bool DatagramPeers::name_peer(message_record& record) const {
    const Peer* peer = peers_.find(conversation_of(record));
    if (peer == nullptr) return false;
    std::ranges::copy(peer->address, record.addresses.peer);
    record.addresses.peer_port = peer->port;
    return true;
}

bool DatagramPeers::hold(const message_record& record) {
    constexpr std::size_t most_held = 256;
    needs_answers_ = true;
    if (held_.size() == most_held) return false;
    std::memcpy(&held_.emplace_back(), &record, record.header.size);
    return true;
}

std::uint64_t DatagramPeers::give_up_before(Time time) {
    return std::erase_if(held_,
                         [&](const message_record& held) { return probe_time(held.header.time) < time; });
}

}  // namespace rpcscope::source
