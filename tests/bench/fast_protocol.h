// What fast_server and fast_client share: NULL calls of one fixed size, so that a batch is an array.
#pragma once

#include <arpa/inet.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

#include <array>
#include <cerrno>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <span>

namespace fast {

/// The record mark of a whole message that fills the rest of `bytes`.
inline std::uint32_t mark_for(std::size_t bytes) {
    constexpr std::uint32_t last_fragment = 0x80000000;
    return htonl(last_fragment | (bytes - sizeof(std::uint32_t)));
}

/// NFSv3's NULL, as it is on the wire.
struct Call {
    std::uint32_t mark = mark_for(sizeof(Call));
    std::uint32_t xid = 0;
    std::uint32_t direction = 0;
    std::uint32_t rpc_version = htonl(2);
    std::uint32_t program = htonl(100003);
    std::uint32_t version = htonl(3);
    std::uint32_t procedure = 0;
    std::array<std::uint32_t, 4> no_credential_or_verifier{};
};
static_assert(sizeof(Call) == 44);

struct Reply {
    std::uint32_t mark = mark_for(sizeof(Reply));
    std::uint32_t xid = 0;
    std::uint32_t direction = htonl(1);
    std::array<std::uint32_t, 4> accepted_with_success{};
};
static_assert(sizeof(Reply) == 28);

/// So many fit a socket's buffers, so neither side blocks in a send while the other does.
inline constexpr std::size_t largest_batch = 1024;

[[noreturn]] inline void fail(const char* cause) {
    std::fprintf(stderr, "%s: %s (%s)\n", program_invocation_short_name, cause, std::strerror(errno));
    std::exit(1);
}

inline sockaddr_in loopback(int port) {
    return {
        .sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {htonl(INADDR_LOOPBACK)}, .sin_zero = {}};
}

/// Sockets that it accepts inherit the lack of delay.
inline int socket_without_delay() {
    const int descriptor = socket(AF_INET, SOCK_STREAM, 0);
    const int on = 1;
    if (setsockopt(descriptor, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on) != 0) fail("cannot make a socket");
    return descriptor;
}

/// One system call, unless a signal cuts it short. False if the peer has gone.
inline bool send_all(int descriptor, std::span<const std::byte> bytes) {
    while (!bytes.empty()) {
        const ssize_t sent = send(descriptor, bytes.data(), bytes.size(), MSG_NOSIGNAL);
        if (sent < 0) return false;
        bytes = bytes.subspan(sent);
    }
    return true;
}

}  // namespace fast
