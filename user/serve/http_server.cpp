#include "serve/http_server.h"

#include <poll.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <set>
#include <vector>

#include "source/live/clock.h"

namespace rpcscope {
namespace {

bool is_transient(int error) {
    return error == EAGAIN || error == EINTR;
}

}  // namespace

HttpServer::HttpServer(const ListenAddress& address, MetricsSource metrics)
    : listener_(listen_on(address)), metrics_(std::move(metrics)), thread_([this] { run(); }) {}

// The listener then reports a hang-up, which ends the thread.
HttpServer::~HttpServer() {
    shutdown(listener_.socket.descriptor(), SHUT_RDWR);
    thread_.join();
}

void HttpServer::run() {
    constexpr int deadline_check_ms = 1000;
    std::vector<pollfd> sockets;
    for (;;) {
        sockets.assign(1, {.fd = listener_.socket.descriptor(), .events = POLLIN});
        for (const Connection& connection : connections_) {
            const short events = connection.reply ? POLLOUT : POLLIN;
            sockets.push_back({.fd = connection.socket.descriptor(), .events = events});
        }
        poll(sockets.data(), sockets.size(), connections_.empty() ? -1 : deadline_check_ms);
        if ((sockets.front().revents & POLLHUP) != 0) return;

        const Time now = monotonic_now();
        auto polled = sockets.begin();
        for (auto connection = connections_.begin(); connection != connections_.end();) {
            const bool is_ready = (++polled)->revents != 0;
            if (is_ready) connection->last_active = now;
            const bool stays = now < connection->deadline && (!is_ready || advance(*connection));
            connection = stays ? std::next(connection) : connections_.erase(connection);
        }
        // One for each round, so that a burst cannot displace a connection before it has been looked at.
        if (sockets.front().revents != 0) accept_one(now);
        shed_load();
    }
}

void HttpServer::accept_one(Time now) {
    const int socket = accept4(listener_.socket.descriptor(), nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC);
    if (socket >= 0) return connections_.push_back({OpenFile(socket), now + patience, now});
    // Out of descriptors or memory, the listener stays ready, and this loop would spin.
    if (!is_transient(errno) && errno != ECONNABORTED && errno != EINVAL)
        std::this_thread::sleep_for(std::chrono::milliseconds(100));
}

bool HttpServer::advance(Connection& connection) {
    return (connection.reply || receive(connection)) && (!connection.reply || transmit(connection));
}

bool HttpServer::receive(Connection& connection) {
    std::array<char, most_request_bytes> bytes{};
    std::string& request = connection.request;
    const ssize_t count =
        recv(connection.socket.descriptor(), bytes.data(), bytes.size() - request.size(), 0);
    if (count <= 0) return count < 0 && is_transient(errno);
    request.append(bytes.data(), count);
    if (connection.answered) return request.size() < most_request_bytes;
    connection.reply = reply_to(request, metrics_);
    return true;
}

bool HttpServer::transmit(Connection& connection) {
    const auto& [head, body] = *connection.reply;
    const int socket = connection.socket.descriptor();
    const std::size_t total = head.size() + (body ? body->size() : 0);
    while (connection.sent < total) {
        const std::string_view rest = connection.sent < head.size()
                                          ? std::string_view(head).substr(connection.sent)
                                          : std::string_view(*body).substr(connection.sent - head.size());
        const ssize_t count = send(socket, rest.data(), rest.size(), MSG_NOSIGNAL);
        if (count < 0) return is_transient(errno);
        connection.sent += count;
    }
    // Closing with bytes unread would reset the connection, and the client could lose the reply.
    shutdown(socket, SHUT_WR);
    connection.reply.reset();
    connection.request.clear();
    connection.answered = true;
    return true;
}

void HttpServer::shed_load() {
    const auto is_overloaded = [&] {
        std::set<const std::string*> pages;
        std::size_t bytes = 0;
        for (const Connection& connection : connections_) {
            const std::string* page = connection.reply ? connection.reply->body.get() : nullptr;
            if (page != nullptr && pages.insert(page).second) bytes += page->size();
        }
        return connections_.size() > most_connections || (pages.size() > 1 && bytes > most_pinned_bytes);
    };
    while (is_overloaded())
        connections_.erase(std::ranges::min_element(connections_, {}, &Connection::last_active));
}

}  // namespace rpcscope
