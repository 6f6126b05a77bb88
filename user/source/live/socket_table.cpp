#include "source/live/socket_table.h"

#include <absl/container/flat_hash_map.h>

#include <array>
#include <cstdlib>
#include <map>
#include <sstream>
#include <string>

#include "source/live/procfs.h"

namespace rpcscope::source {
namespace {

using Owners = absl::flat_hash_map<SocketId, std::uint32_t>;

std::uint64_t hexadecimal(const std::string& text) {
    return std::strtoull(text.c_str(), nullptr, 16);
}

void add_sockets_of(std::uint32_t pid, Owners& owners) {
    for (const std::uint32_t descriptor : procfs::numbered_entries(procfs::process_directory(pid) + "/fd")) {
        if (const auto socket = procfs::socket_in_link(procfs::descriptor_link(pid, descriptor)))
            owners.try_emplace(*socket, pid);
    }
}

// "0100007F:0801": the address as 32-bit words in the host's byte order, then the port.
Endpoint parse_endpoint(const std::string& text) {
    constexpr std::size_t digits_per_word = 8;
    const std::size_t colon = text.find(':');
    std::array<std::uint32_t, 4> words{};
    for (std::size_t word = 0; word < words.size() && word * digits_per_word < colon; ++word) {
        words[word] =
            static_cast<std::uint32_t>(hexadecimal(text.substr(word * digits_per_word, digits_per_word)));
    }
    return {colon == digits_per_word ? Address::from_ipv4(words.data()) : Address::from_ipv6(words.data()),
            static_cast<std::uint16_t>(hexadecimal(text.substr(colon + 1)))};
}

void read_table(const std::string& path, Transport transport, std::uint32_t network_namespace,
                const Owners& owners, std::vector<OwnedSocket>& sockets) {
    enum Column { local = 1, peer = 2, state = 3, queues = 4, inode = 9, udp_drops = 12, columns };
    std::istringstream table(procfs::read_file(path));
    std::array<std::string, columns> fields;
    for (std::string line; std::getline(table, line);) {
        std::istringstream row(line);
        for (std::string& field : fields) row >> field;
        const auto owner = owners.find(std::strtoull(fields[inode].c_str(), nullptr, 10));
        if (owner == owners.end()) continue;
        const bool is_udp = transport == Transport::udp;
        sockets.push_back({
            {.pid = owner->second,
             .flow = {owner->first, parse_endpoint(fields[local]), parse_endpoint(fields[peer]), transport},
             .listening = !is_udp && fields[state] == "0A",
             .unread_bytes = hexadecimal(fields[queues].substr(fields[queues].find(':') + 1)),
             .unsent_bytes = hexadecimal(fields[queues]),
             .drops = is_udp ? std::strtoull(fields[udp_drops].c_str(), nullptr, 10) : 0},
            network_namespace,
        });
    }
}

}  // namespace

std::vector<OwnedSocket> list_sockets(std::span<const std::uint32_t> pids) {
    Owners owners;
    std::map<std::uint32_t, std::uint32_t> member_of_namespace;
    for (const std::uint32_t pid : pids) {
        add_sockets_of(pid, owners);
        if (const auto inode = procfs::inode_of(procfs::process_directory(pid) + "/ns/net")) {
            member_of_namespace.try_emplace(static_cast<std::uint32_t>(*inode), pid);
        }
    }
    std::vector<OwnedSocket> sockets;
    if (owners.empty()) return sockets;
    for (const auto& [network_namespace, pid] : member_of_namespace) {
        const std::string directory = procfs::process_directory(pid) + "/net/";
        for (const char* version : {"", "6"}) {
            read_table(directory + "tcp" + version, Transport::tcp, network_namespace, owners, sockets);
            read_table(directory + "udp" + version, Transport::udp, network_namespace, owners, sockets);
        }
    }
    return sockets;
}

}  // namespace rpcscope::source
