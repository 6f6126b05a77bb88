#include "source/live/socket_watch.h"

#include <algorithm>

#include "source/live/procfs.h"

namespace rpcscope::source {
namespace {

bool same_port(const port_key& left, const port_key& right) {
    return left.network_namespace == right.network_namespace && left.port == right.port &&
           left.is_udp == right.is_udp;
}

void add_port(const OwnedSocket& socket, std::vector<WatchedPort>& ports) {
    const Flow& flow = socket.state.flow;
    const bool is_udp = flow.transport == Transport::udp;
    if (!is_udp && !socket.state.listening) return;
    const port_key key{socket.network_namespace, flow.local.port, is_udp};
    const Address address = flow.local.address.is_wildcard() ? Address{} : flow.local.address;
    const auto known =
        std::ranges::find_if(ports, [&](const auto& port) { return same_port(port.key, key); });
    if (known == ports.end()) {
        ports.push_back({key, address});
    } else if (known->address != address) {
        known->address = {};
    }
}

}  // namespace

std::vector<Event> SocketWatch::look(std::span<const std::uint32_t> pids, Time now, Occasion occasion) {
    SocketSnapshot snapshot{.time = now};
    std::vector<WatchedPort> ports;
    absl::flat_hash_map<SocketId, DropCounts> drops;
    std::uint64_t new_drops = 0;
    std::vector<OwnedSocket> sockets = table_.list(pids, now);
    std::vector<Event> events;
    look_at_accept_queues(sockets, now, events);
    for (OwnedSocket& socket : sockets) {
        add_port(socket, ports);
        SocketState& state = socket.state;
        if (state.drops > 0) {
            const std::uint64_t earlier = occasion == Occasion::new_target ? state.drops : 0;
            DropCounts counts =
                drops_.try_emplace(state.flow.socket, DropCounts{earlier, earlier}).first->second;
            new_drops += state.drops - std::min(state.drops, counts.latest);
            counts.latest = state.drops;
            state.drops -= std::min(state.drops, counts.at_start);
            drops.emplace(state.flow.socket, counts);
        }
        snapshot.sockets.push_back(state);
    }
    drops_ = std::move(drops);
    update_ports(ports);
    if (new_drops > 0) events.emplace_back(DatagramsDropped{now, new_drops});
    events.emplace_back(std::move(snapshot));
    return events;
}

// The kernel counts overflows for a whole namespace. They are a target's if its queue was in use before and
// after.
void SocketWatch::look_at_accept_queues(const std::vector<OwnedSocket>& sockets, Time now,
                                        std::vector<Event>& events) {
    std::map<std::uint32_t, const SocketState*> longest;
    for (const OwnedSocket& socket : sockets) {
        if (!socket.state.listening || socket.state.unread_bytes == 0) continue;
        const SocketState*& known = longest[socket.network_namespace];
        if (known == nullptr || known->unread_bytes < socket.state.unread_bytes) known = &socket.state;
    }
    const auto earlier = std::exchange(overflows_, {});
    for (const auto& [network_namespace, socket] : longest) {
        const std::uint64_t total = overflows_[network_namespace] = procfs::listen_overflows(socket->pid);
        if (const auto before = earlier.find(network_namespace);
            before != earlier.end() && total > before->second) {
            events.emplace_back(ConnectionsDropped{now, ConnectionsDropped::Kind::overflowed, socket->pid,
                                                   socket->flow, total - before->second});
        }
    }
}

void SocketWatch::update_ports(const std::vector<WatchedPort>& wanted) {
    for (const WatchedPort& port : wanted) probes_.watch_port(port);
    // The probes add ports too, so one that is absent once may only be newer than the look.
    std::vector<port_key> absent;
    for (const port_key& key : probes_.watched_ports()) {
        if (std::ranges::any_of(wanted, [&](const auto& port) { return same_port(port.key, key); })) continue;
        if (std::ranges::any_of(absent_last_time_, [&](const auto& port) { return same_port(port, key); })) {
            probes_.unwatch_port(key);
        } else {
            absent.push_back(key);
        }
    }
    absent_last_time_ = std::move(absent);
}

}  // namespace rpcscope::source
