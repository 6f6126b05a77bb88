#include "correlate/rx/rx_connections.h"

#include <algorithm>

#include "base/hash.h"

namespace rpcscope::correlate {
namespace {

std::uint64_t key_of(const RxMessage& message) {
    const RxPacket& packet = message.packet;
    const Flow& flow = message.transfer.flow;
    return stable_hash(flow.socket, packet.epoch, packet.cid & ~RxPacket::channel_mask, is_served(message),
                       packet.may_change_address() ? Endpoint{} : flow.peer);
}

bool is_under_way(const RxChannel& channel) {
    const RxCallHandle& call = channel.call;
    return call && (call->worker || call->woken_worker || call->reply_begun) && !call->outgoing.is_complete();
}

}  // namespace

bool RxConnection::note_serial(const RxMessage& inbound) {
    const std::uint32_t number = inbound.packet.serial;
    if (newest_peer_serial && !comes_after(number, *newest_peer_serial)) {
        missing_serials -= std::min(missing_serials, 1U);
        return false;
    }
    std::uint32_t skipped = newest_peer_serial ? number - *newest_peer_serial - 1 : 0;
    if (const auto* ack = std::get_if<RxAck>(&inbound.packet.body))
        skipped -= std::min<std::uint32_t>(skipped, ack->superseded);
    const auto* data = std::get_if<RxData>(&inbound.packet.body);
    newest_peer_serial = number + (data != nullptr ? data->packets - 1 : 0);
    if (skipped == 0) return false;
    gap_at = inbound.time;
    missing_serials = skipped;
    return true;
}

RxConnection* RxConnections::find(const RxMessage& message) const {
    const auto found = connections_.find(key_of(message));
    return found == connections_.end() ? nullptr : found->second.get();
}

RxConnection& RxConnections::add(const RxMessage& message) {
    const std::uint64_t key = key_of(message);
    return *(connections_[key] = std::make_unique<RxConnection>(RxConnection{key, ++connections_made_}));
}

std::vector<RxConnection*> RxConnections::oldest_first() const {
    std::vector<RxConnection*> ordered;
    ordered.reserve(connections_.size());
    for (const auto& [key, connection] : connections_) ordered.push_back(connection.get());
    std::ranges::sort(ordered, {}, &RxConnection::serial);
    return ordered;
}

// A peer can invent connections at will, so those that the server is working for go last.
std::vector<RxConnection*> RxConnections::least_needed_first() const {
    std::vector<RxConnection*> ordered = oldest_first();
    std::ranges::stable_sort(ordered, {}, [](const RxConnection* connection) {
        return std::pair(std::ranges::any_of(connection->channels, is_under_way), connection->last_activity);
    });
    return ordered;
}

}  // namespace rpcscope::correlate
