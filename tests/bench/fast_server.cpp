// fast_server
//
// Answers fast_client's NULL calls, many with one read() and one send(), so that its one thread stands in for
// a server with many cores. It listens on a free port of 127.0.0.1, which it prints.
#include <poll.h>
#include <unistd.h>

#include <vector>

#include "fast_protocol.h"

namespace {

using namespace fast;

class Connection {
  public:
    explicit Connection(int socket) : socket_(socket) {}

    /// False once the client has gone, or has sent something that is not one of its calls.
    bool answer_batch() {
        const std::span room = std::as_writable_bytes(std::span(calls_));
        const ssize_t received = read(socket_, &room[held_bytes_], room.size() - held_bytes_);
        if (received <= 0) return false;
        held_bytes_ += received;
        const std::size_t count = held_bytes_ / sizeof(Call);
        for (std::size_t index = 0; index < count; ++index) {
            if (calls_[index].mark != mark_for(sizeof(Call))) return false;
            replies_[index].xid = calls_[index].xid;
        }
        held_bytes_ %= sizeof(Call);
        if (held_bytes_ > 0) calls_.front() = calls_[count];
        return send_all(socket_, std::as_bytes(std::span(replies_).first(count)));
    }

  private:
    int socket_;
    std::vector<Call> calls_ = std::vector<Call>(largest_batch);
    std::vector<Reply> replies_ = std::vector<Reply>(largest_batch);
    std::size_t held_bytes_ = 0;  ///< Between batches, those of a call that a read has cut.
};

int listen_and_print_port() {
    const int listener = socket_without_delay();
    sockaddr_in address = loopback(0);
    socklen_t size = sizeof address;
    auto* generic = reinterpret_cast<sockaddr*>(&address);
    if (bind(listener, generic, size) != 0 || listen(listener, SOMAXCONN) != 0 ||
        getsockname(listener, generic, &size) != 0)
        fail("cannot listen");
    std::printf("%d\n", ntohs(address.sin_port));
    std::fflush(stdout);
    return listener;
}

}  // namespace

int main() {
    const int listener = listen_and_print_port();
    std::vector<Connection> connections;
    // One for each connection, in the same order, and then the listener's.
    std::vector<pollfd> wishes{{listener, POLLIN, 0}};
    while (poll(wishes.data(), wishes.size(), -1) > 0) {
        for (std::size_t index = connections.size(); index-- > 0;) {
            if (wishes[index].revents == 0 || connections[index].answer_batch()) continue;
            close(wishes[index].fd);
            wishes.erase(wishes.begin() + index);
            connections.erase(connections.begin() + index);
        }
        if (wishes.back().revents == 0) continue;
        const int socket = accept(listener, nullptr, nullptr);
        if (socket < 0) fail("cannot accept");
        connections.emplace_back(socket);
        wishes.insert(wishes.end() - 1, {socket, POLLIN, 0});
    }
    fail("cannot poll");
}
