#include "source/capture/tcp_table.h"

#include <tuple>

namespace rpcscope::source::capture {
namespace {

constexpr std::size_t most_connections = std::size_t{28} * 1024;
constexpr std::size_t most_namesakes = 256;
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
                   .path = packet.vantage.path(),
                   .network = packet.vantage.network,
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

// The tunnel alone does not decide: a connection can be seen both inside and outside of one, or in another
// each way. Sequence numbers start at random, so they tell.
TcpConnection* TcpTable::choose(const Namesakes& namesakes, const Endpoint& sender, const Segment& segment) {
    if (namesakes.size() == 1 && namesakes[0]->is_in(segment.network)) return namesakes[0].get();
    constexpr std::int64_t usual_window = std::int64_t{16} << 20;
    TcpConnection* best = nullptr;
    std::pair<bool, std::int64_t> best_rank;
    for (const auto& connection : namesakes) {
        const std::int64_t distance = connection->distance_to(sender, segment).value_or(usual_window);
        const bool is_near = distance < usual_window;
        const bool is_elsewhere = !connection->is_in(segment.network);
        if (is_elsewhere && !is_near) continue;
        const std::pair rank(is_elsewhere || !is_near, distance);
        if (best == nullptr || rank < best_rank) {
            best = connection.get();
            best_rank = rank;
        }
    }
    return best;
}

TcpConnection& TcpTable::connection_for(const IpPacket& packet, const Segment& segment) {
    const Endpoint sender = packet.sender();
    const Endpoint receiver = packet.receiver();
    const Key key = std::minmax(sender, receiver);
    if (const auto known = connections_.find(key); known != connections_.end()) {
        if (TcpConnection* chosen = choose(known->second, sender, segment)) {
            if (!chosen->is_superseded_by(sender, segment)) return *chosen;
            remove(*chosen, true);
        } else if (known->second.size() == most_namesakes) {
            evict(*known->second.front());
        }
    }
    make_room();
    const Route route{sender, receiver, next_socket_, next_socket_ + 1};
    next_socket_ += 2;
    ++connection_count_;
    return *connections_[key].emplace_back(std::make_unique<TcpConnection>(route, timeline_, messages_));
}

void TcpTable::expire() {
    for (auto next = with_holes_.begin(); next != with_holes_.end();) {
        TcpConnection& connection = *(next++)->second;
        update(connection, [&] { connection.skip_stale_holes(); });
    }
}

void TcpTable::finish() {
    for (TcpConnection* connection : least_useful_first()) remove(*connection, false);
}

void TcpTable::make_room() {
    if (connection_count_ < most_connections) return;
    std::vector<TcpConnection*> idlest = least_useful_first();
    idlest.resize(idlest.size() / 4);
    for (TcpConnection* connection : idlest) evict(*connection);
}

void TcpTable::evict(TcpConnection& connection) {
    if (!connection.is_closed()) timeline_.count(Miss::table_overflows);
    remove(connection, false);
}

void TcpTable::remove(TcpConnection& connection, bool gone) {
    update(connection, [&] { connection.finish(gone); });
    const auto entry =
        connections_.find(Key(std::minmax(connection.route().sender, connection.route().receiver)));
    Namesakes& namesakes = entry->second;
    namesakes.erase(std::find_if(namesakes.begin(), namesakes.end(),
                                 [&](const auto& other) { return other.get() == &connection; }));
    if (namesakes.empty()) connections_.erase(entry);
    --connection_count_;
}

// The order is also the same in every run, which that of the hash table is not.
std::vector<TcpConnection*> TcpTable::least_useful_first() const {
    std::vector<TcpConnection*> all;
    all.reserve(connection_count_);
    for (const auto& [key, namesakes] : connections_) {
        for (const auto& connection : namesakes) all.push_back(connection.get());
    }
    const auto use = [](const TcpConnection* connection) {
        return std::tuple(!connection->is_closed(), connection->carries_rpc(), connection->last_activity(),
                          connection->id());
    };
    std::sort(all.begin(), all.end(),
              [&](const auto* left, const auto* right) { return use(left) < use(right); });
    return all;
}

}  // namespace rpcscope::source::capture
