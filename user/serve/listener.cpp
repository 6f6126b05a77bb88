#include "serve/listener.h"

#include <fmt/core.h>
#include <netdb.h>
#include <netinet/in.h>
#include <sys/socket.h>

#include <array>
#include <cerrno>
#include <cstring>
#include <memory>
#include <optional>

#include "events/failure.h"

namespace rpcscope {
namespace {

std::string joined(const std::string& host, const std::string& port) {
    return (host.find(':') == std::string::npos ? host : '[' + host + ']') + ':' + port;
}

std::string bound_address(int socket) {
    sockaddr_storage storage{};
    auto* address = reinterpret_cast<sockaddr*>(&storage);
    socklen_t length = sizeof storage;
    std::array<char, NI_MAXHOST> host{};
    std::array<char, NI_MAXSERV> port{};
    getsockname(socket, address, &length);
    getnameinfo(address, length, host.data(), host.size(), port.data(), port.size(),
                NI_NUMERICHOST | NI_NUMERICSERV);
    return joined(host.data(), port.data());
}

std::optional<OpenFile> try_listening(const addrinfo& address, int& error) {
    const int descriptor = socket(address.ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    error = errno;
    if (descriptor < 0) return std::nullopt;
    OpenFile owner(descriptor);
    const int on = 1;
    const int off = 0;
    // For a quick restart. SO_REUSEPORT would let two instances share the port, and split the scrapes.
    setsockopt(descriptor, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
    if (address.ai_family == AF_INET6) setsockopt(descriptor, IPPROTO_IPV6, IPV6_V6ONLY, &off, sizeof off);
    if (bind(descriptor, address.ai_addr, address.ai_addrlen) == 0 && listen(descriptor, SOMAXCONN) == 0)
        return owner;
    error = errno;
    return std::nullopt;
}

std::string hint_for(int error, const std::string& port) {
    switch (error) {
        case EADDRINUSE:
            return fmt::format(
                "see what has it with: ss -ltnp 'sport = :{}'; or choose another with --listen", port);
        case EACCES: return "a port below 1024 needs CAP_NET_BIND_SERVICE; choose another with --listen";
        default: return fmt::format("give --listen an address of this machine, or :{} for all of them", port);
    }
}

}  // namespace

Listener listen_on(const ListenAddress& address) {
    const std::string port = std::to_string(address.port);
    const auto failure = [&](const char* cause, int error) {
        return Failure(fmt::format("cannot listen on {}: {}", joined(address.host, port), cause),
                       hint_for(error, port));
    };
    int error = 0;
    // A kernel can be without IPv6.
    for (const char* everywhere : {"::", "0.0.0.0"}) {
        const addrinfo hints{.ai_flags = AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
        addrinfo* first = nullptr;
        const char* host = address.host.empty() ? everywhere : address.host.c_str();
        if (const int status = getaddrinfo(host, port.c_str(), &hints, &first); status != 0)
            throw failure(gai_strerror(status), 0);
        const std::unique_ptr<addrinfo, void (*)(addrinfo*)> owner(first, freeaddrinfo);
        for (const addrinfo* found = first; found != nullptr && error != EADDRINUSE; found = found->ai_next) {
            if (std::optional<OpenFile> socket = try_listening(*found, error)) {
                std::string bound = bound_address(socket->descriptor());
                return {std::move(*socket), std::move(bound)};
            }
        }
        if (!address.host.empty() || error != EAFNOSUPPORT) break;
    }
    throw failure(std::strerror(error), error);
}

}  // namespace rpcscope
