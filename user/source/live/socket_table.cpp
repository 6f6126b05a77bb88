#include "source/live/socket_table.h"

#include <absl/container/flat_hash_set.h>
#include <absl/strings/str_split.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <string>
#include <string_view>
#include <utility>

#include "base/clock.h"
#include "source/live/procfs.h"

namespace rpcscope::source {
namespace {

constexpr std::size_t descriptors_per_turn = 256;
constexpr int time_per_walk_time = 100;
// A descriptor can pass from one process to another with no change in the tables, so claims do not last.
constexpr Duration claim_lifetime = std::chrono::seconds(10);

std::uint64_t leading_number(std::string_view text, int base) {
    std::uint64_t number = 0;
    std::from_chars(text.data(), text.data() + text.size(), number, base);
    return number;
}

// "0100007F:0801": the address as 32-bit words in the host's byte order, then the port.
Endpoint parse_endpoint(std::string_view text) {
    constexpr std::size_t digits_per_word = 8;
    const std::size_t colon = text.find(':');
    if (colon == std::string_view::npos) return {};
    std::array<std::uint32_t, 4> words{};
    for (std::size_t word = 0; word < words.size() && word * digits_per_word < colon; ++word) {
        words[word] = leading_number(text.substr(word * digits_per_word, digits_per_word), 16);
    }
    return {colon == digits_per_word ? Address::from_ipv4(words.data()) : Address::from_ipv6(words.data()),
            static_cast<std::uint16_t>(leading_number(text.substr(colon + 1), 16))};
}

void read_table(const std::string& path, Transport transport, std::uint32_t network_namespace,
                std::vector<OwnedSocket>& sockets) {
    enum Column { local = 1, peer = 2, state = 3, queues = 4, inode = 9, udp_drops = 12, columns };
    const std::string table = procfs::read_file(path);
    for (const absl::string_view line : absl::StrSplit(table, '\n')) {
        std::array<std::string_view, columns> fields;
        std::size_t column = 0;
        for (const absl::string_view field : absl::StrSplit(line, ' ', absl::SkipEmpty())) {
            if (column == columns) break;
            fields[column++] = {field.data(), field.size()};
        }
        // The heading has none, nor has a connection before it is accepted or after it is closed.
        const SocketId id = leading_number(fields[inode], 10);
        if (id == 0) continue;
        const bool is_udp = transport == Transport::udp;
        sockets.push_back({
            {.flow = {id, parse_endpoint(fields[local]), parse_endpoint(fields[peer]), transport},
             .listening = !is_udp && fields[state] == "0A",
             .unread_bytes = leading_number(fields[queues].substr(fields[queues].find(':') + 1), 16),
             .unsent_bytes = leading_number(fields[queues], 16),
             .drops = is_udp ? leading_number(fields[udp_drops], 10) : 0},
            network_namespace,
        });
    }
}

}  // namespace

std::vector<OwnedSocket> SocketTable::list(std::span<const std::uint32_t> pids, Time now) {
    ++look_;
    std::vector<OwnedSocket> sockets = list_namespace_sockets(pids);
    const std::vector<std::uint32_t> newcomers = update_processes(pids);
    update_claims(sockets, now);
    earn_credit(now);
    // Whatever the credit, because a server opens its listeners early and nothing is watched without them.
    for (const std::uint32_t pid : newcomers) walk_on(pid);
    take_turns(pids);
    settle_foreign_claims();
    assign_owners(sockets);
    std::erase_if(sockets, [](const OwnedSocket& socket) { return socket.state.pid == 0; });
    return sockets;
}

/// Returns those that are new.
std::vector<std::uint32_t> SocketTable::update_processes(std::span<const std::uint32_t> pids) {
    const absl::flat_hash_set<std::uint32_t> present(pids.begin(), pids.end());
    absl::erase_if(searches_, [&](const auto& entry) { return !present.contains(entry.first); });
    std::erase_if(turns_, [&](std::uint32_t pid) { return !present.contains(pid); });
    std::vector<std::uint32_t> newcomers;
    for (const std::uint32_t pid : pids) {
        if (searches_.try_emplace(pid).second) newcomers.push_back(pid);
    }
    return newcomers;
}

void SocketTable::update_claims(std::span<const OwnedSocket> sockets, Time now) {
    const bool reviewing = now >= next_review_ && turns_.empty();
    if (reviewing) next_review_ = now + claim_lifetime;
    absl::flat_hash_map<SocketId, Claim> claims(sockets.size());
    doubts_.clear();
    for (const OwnedSocket& socket : sockets) {
        const auto known = claims_.find(socket.state.flow.socket);
        Claim claim = known != claims_.end() ? known->second : Claim{};
        const bool owner_left = claim.pid != 0 && !searches_.contains(claim.pid);
        if (owner_left) claim.pid = 0;
        if (known == claims_.end() || owner_left || reviewing) claim.doubted_at = look_;
        // A table that changes while it is read can show a socket twice.
        const bool is_first = claims.emplace(socket.state.flow.socket, claim).second;
        if (is_first && claim.doubted_at != 0) ++doubts_[claim.doubted_at];
    }
    claims_ = std::move(claims);
}

void SocketTable::earn_credit(Time now) {
    const Duration elapsed = std::max(now - last_look_.value_or(now), Duration{});
    credit_ = std::min(credit_ + elapsed / time_per_walk_time, std::max(credit_, most_saved));
    last_look_ = now;
}

void SocketTable::take_turns(std::span<const std::uint32_t> pids) {
    for (const std::uint32_t pid : pids) {
        Search& search = searches_[pid];
        if (!std::exchange(search.has_turn, true)) turns_.push_back(pid);
    }
    const Time began = monotonic_now();
    // By the wall clock, one preemption could hold walks up for a hundred times as long.
    const Duration used_before = thread_processor_time();
    Duration used{};
    while (!turns_.empty()) {
        const std::uint32_t pid = turns_.front();
        Search& search = searches_[pid];
        if (is_due(search)) {
            if (used >= credit_ || monotonic_now() - began >= longest_walk_) break;
            walk_on(pid);
            used = thread_processor_time() - used_before;
            turns_.push_back(pid);
        } else {
            search = {.covers = search.covers};
        }
        turns_.pop_front();
    }
    credit_ -= used;
}

void SocketTable::walk_on(std::uint32_t pid) {
    Search& search = searches_[pid];
    if (!is_due(search)) return;
    if (search.next_descriptor == 0) search.began = look_;
    const auto next =
        procfs::read_descriptor_links(pid, search.next_descriptor, descriptors_per_turn, [&](auto link) {
            ++descriptors_read_;
            if (const auto socket = procfs::socket_in_link(link)) note_found(*socket, pid);
        });
    search.next_descriptor = next.value_or(0);
    if (!next) search.covers = search.began;
}

void SocketTable::note_found(SocketId socket, std::uint32_t pid) {
    const auto claim = claims_.find(socket);
    if (claim == claims_.end() || claim->second.doubted_at == 0) return;
    if (--doubts_[claim->second.doubted_at] == 0) doubts_.erase(claim->second.doubted_at);
    claim->second = {.pid = pid};
}

bool SocketTable::is_due(const Search& search) const {
    return !doubts_.empty() && doubts_.rbegin()->first > search.covers;
}

/// They keep their `doubted_at`, so that a new process is searched for them and the others are not.
void SocketTable::settle_foreign_claims() {
    Look covered = look_;
    for (const auto& [pid, search] : searches_) covered = std::min(covered, search.covers);
    for (auto& [socket, claim] : claims_) {
        if (claim.doubted_at == 0 || claim.doubted_at > covered) continue;
        claim.pid = 0;
        claim.was_foreign = true;
    }
}

void SocketTable::assign_owners(std::span<OwnedSocket> sockets) const {
    std::multimap<std::pair<std::uint32_t, std::uint16_t>, const SocketState*> listeners;
    for (auto& [state, network_namespace] : sockets) {
        state.pid = claims_.at(state.flow.socket).pid;
        if (state.pid != 0 && state.listening) {
            listeners.emplace(std::pair(network_namespace, state.flow.local.port), &state);
        }
    }
    for (auto& [state, network_namespace] : sockets) {
        if (state.pid != 0 || state.listening || state.flow.transport != Transport::tcp) continue;
        if (claims_.at(state.flow.socket).was_foreign) continue;
        const auto [first, end] = listeners.equal_range({network_namespace, state.flow.local.port});
        for (auto listener = first; listener != end && state.pid == 0; ++listener) {
            const Address& address = listener->second->flow.local.address;
            if (address.is_wildcard() || address == state.flow.local.address)
                state.pid = listener->second->pid;
        }
    }
}

std::vector<OwnedSocket> list_sockets(std::span<const std::uint32_t> pids) {
    return SocketTable(Duration::max()).list(pids, {});
}

std::vector<OwnedSocket> list_namespace_sockets(std::span<const std::uint32_t> pids) {
    std::map<std::uint32_t, std::uint32_t> member_of_namespace;
    for (const std::uint32_t pid : pids) {
        if (const auto inode = procfs::inode_of(procfs::process_directory(pid) + "/ns/net")) {
            member_of_namespace.try_emplace(static_cast<std::uint32_t>(*inode), pid);
        }
    }
    std::vector<OwnedSocket> sockets;
    for (const auto& [network_namespace, pid] : member_of_namespace) {
        const std::string directory = procfs::process_directory(pid) + "/net/";
        for (const char* version : {"", "6"}) {
            read_table(directory + "tcp" + version, Transport::tcp, network_namespace, sockets);
            read_table(directory + "udp" + version, Transport::udp, network_namespace, sockets);
        }
    }
    return sockets;
}

}  // namespace rpcscope::source
