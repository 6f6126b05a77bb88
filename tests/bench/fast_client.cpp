// fast_client PORT CONNECTIONS DEPTH CALLS PER_SECOND [PROGRESS_FILE]
//
// Makes exactly CALLS NULL calls to fast_server, DEPTH with each send, and checks every reply. A PER_SECOND
// of 0 is as fast as they are answered. With a progress file it also ends when it is told to.
#include <algorithm>
#include <chrono>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include "fast_protocol.h"
#include "progress.h"

namespace {

using namespace fast;
using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

class Connection {
  public:
    Connection(int port, std::size_t depth)
        : socket_(socket_without_delay()), calls_(depth), replies_(depth) {
        const timeval patience{.tv_sec = 60, .tv_usec = 0};
        setsockopt(socket_, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
        const sockaddr_in server = loopback(port);
        if (connect(socket_, reinterpret_cast<const sockaddr*>(&server), sizeof server) != 0)
            fail("cannot connect");
    }

    void send_batch(std::size_t count) {
        static auto next_xid = static_cast<std::uint32_t>(Clock::now().time_since_epoch().count());
        open_ = count;
        const std::span batch = std::span(calls_).first(count);
        for (Call& call : batch) call.xid = htonl(++next_xid);
        if (!send_all(socket_, std::as_bytes(batch))) fail("cannot send");
    }

    /// Waits for the replies to the last batch, and returns their number.
    std::size_t await_batch() {
        for (std::span room = std::as_writable_bytes(std::span(replies_).first(open_)); !room.empty();) {
            const ssize_t received = recv(socket_, room.data(), room.size(), 0);
            if (received < 0 && errno == EINTR) continue;
            if (received <= 0) fail("the server is silent, or closed the connection");
            room = room.subspan(received);
        }
        for (std::size_t index = 0; index < open_; ++index) {
            if (replies_[index].xid != calls_[index].xid) fail("a reply is not its call's");
        }
        return std::exchange(open_, 0);
    }

  private:
    int socket_;
    std::vector<Call> calls_;
    std::vector<Reply> replies_;
    std::size_t open_ = 0;
};

class Pace {
  public:
    explicit Pace(long per_second) : per_second_(per_second) {}

    void await_turn(std::size_t calls) {
        if (per_second_ == 0) return;
        // Short delays are made up for. A long one is not, as that would be a burst far above the pace.
        due_ = std::max(due_, Clock::now() - 20ms) +
               std::chrono::nanoseconds(1s) * static_cast<long>(calls) / per_second_;
        std::this_thread::sleep_until(due_);
    }

  private:
    long per_second_;
    Clock::time_point due_ = Clock::now();
};

}  // namespace

int main(int argc, char** argv) {
    if (argc != 6 && argc != 7)
        fail("usage: fast_client PORT CONNECTIONS DEPTH CALLS PER_SECOND [PROGRESS_FILE]");
    const int count = std::stoi(argv[2]);
    const std::size_t depth = std::stoul(argv[3]);
    if (count < 1 || depth < 1 || depth > largest_batch) fail("CONNECTIONS or DEPTH is out of range");
    std::size_t calls_left = std::stoul(argv[4]);
    Pace pace(std::stol(argv[5]));
    Progress unshared{};
    Progress* progress = argc == 7 ? progress_open(argv[6]) : &unshared;

    std::vector<Connection> connections;
    connections.reserve(count);
    for (int index = 0; index < count; ++index) connections.emplace_back(std::stoi(argv[1]), depth);

    for (int turn = 0; calls_left > 0 && !progress_should_stop(progress); turn = (turn + 1) % count) {
        const std::size_t batch = std::min(depth, calls_left);
        progress_add_calls(progress, connections[turn].await_batch());
        pace.await_turn(batch);
        connections[turn].send_batch(batch);
        calls_left -= batch;
    }
    for (Connection& connection : connections) progress_add_calls(progress, connection.await_batch());
}
