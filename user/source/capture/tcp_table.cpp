#include "source/capture/tcp_table.h"

#include <tuple>

namespace rpcscope::source::capture {
namespace {

constexpr std::size_t most_connections = std::size_t{28} * 1024;
constexpr std::size_t most_held_bytes = std::size_t{64} << 20;

// RFC 9293, 3.1. The options need not have been captured.
std::optional<Segment> parse_segment(const IpPacket& packet) {
    constexpr std::uint32_t shortest_header = 20;
    enum Flag : std::uint8_t { fin = 1, syn = 2, reset = 4, ack = 16 };

    const Payload& bytes = packet.payload;
    if (!bytes.shows(shortest_header)) return std::nullopt;
    const std::uint32_t header = (bytes.seen[12] >> 4) * 4U;
    if (header < shortest_header || header > bytes.length) return std::nullopt;
    const auto has = [&](Flag flag) { return (bytes.seen[13] & flag) != 0; };
    return Segment{.times = packet.times,
                   .interface = packet.vantage.interface,
                   .sequence = bytes.u32(4) + (has(syn) ? 1 : 0),
                   .acknowledged = has(ack) ? std::optional(bytes.u32(8)) : std::nullopt,
                   .syn = has(syn),
                   .fin = has(fin),
                   .reset = has(reset),
                   .window_is_full = bytes.seen[14] == 0 && bytes.seen[15] == 0,
                   .data = bytes.after(header)};
}

}  // namespace

// Keeps the account of held segments true across anything that is done to a connection.
template <typename Action>
void TcpTable::update(TcpConnection& connection, Action action) {
    const std::size_t before = connection.held_bytes();
    action();
    const std::size_t after = connection.held_bytes();
    held_bytes_ = held_bytes_ - before + after;
    if (before == 0 && after > 0) with_holes_.emplace(connection.id(), &connection);
    if (before > 0 && after == 0) with_holes_.erase(connection.id());
}

void TcpTable::add(const IpPacket& packet) {
    const std::optional<Segment> segment = parse_segment(packet);
    if (!segment) return timeline_.count(Miss::malformed_packets);
    TcpConnection& connection = connection_for(packet, *segment);
    update(connection, [&] { connection.add(packet.sender(), *segment); });
    if (held_bytes_ <= most_held_bytes) return;

    timeline_.count(Miss::table_overflows);
    TcpConnection* largest = &connection;
    for (const auto& [id, other] : with_holes_) {
        if (other->held_bytes() > largest->held_bytes()) largest = other;
    }
    update(*largest, [&] { largest->skip_holes(); });
}

TcpConnection& TcpTable::connection_for(const IpPacket& packet, const Segment& segment) {
    const Endpoint sender = packet.sender();
    const Endpoint receiver = packet.receiver();
    const Key key = std::minmax(sender, receiver);
    if (const auto known = connections_.find(key); known != connections_.end()) {
        if (!known->second->is_superseded_by(sender, segment)) return *known->second;
        remove(key, true);
    }
    make_room();
    const Route route{sender, receiver, next_socket_, next_socket_ + 1};
    next_socket_ += 2;
    return *(connections_[key] = std::make_unique<TcpConnection>(route, timeline_, messages_));
}

void TcpTable::expire() {
    for (auto next = with_holes_.begin(); next != with_holes_.end();) {
        TcpConnection& connection = *(next++)->second;
        update(connection, [&] { connection.skip_stale_holes(); });
    }
}

void TcpTable::finish() {
    for (const Key& key : least_useful_first()) remove(key, false);
}

void TcpTable::make_room() {
    if (connections_.size() < most_connections) return;
    std::vector<Key> keys = least_useful_first();
    keys.resize(keys.size() / 4);
    for (const Key& key : keys) {
        if (!connections_.at(key)->is_closed()) timeline_.count(Miss::table_overflows);
        remove(key, false);
    }
}

void TcpTable::remove(const Key& key, bool gone) {
    const auto entry = connections_.extract(key);
    TcpConnection& connection = *entry.mapped();
    update(connection, [&] { connection.finish(gone); });
}

// The order is also the same in every run, which that of the hash table is not.
std::vector<TcpTable::Key> TcpTable::least_useful_first() const {
    std::vector<std::pair<std::tuple<bool, bool, Time, SocketId>, const Key*>> ranked;
    ranked.reserve(connections_.size());
    for (const auto& [key, connection] : connections_) {
        ranked.emplace_back(std::tuple(!connection->is_closed(), connection->carries_rpc(),
                                       connection->last_activity(), connection->id()),
                            &key);
    }
    std::sort(ranked.begin(), ranked.end());
    std::vector<Key> keys;
    keys.reserve(ranked.size());
    for (const auto& [rank, key] : ranked) keys.push_back(*key);
    return keys;
}

}  // namespace rpcscope::source::capture
