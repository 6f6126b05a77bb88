// rpc_load PORT CONNECTIONS DEPTH PROGRESS_FILE < RECORDS
//
// Sends the ONC RPC records over and over, with new XIDs, to a port of 127.0.0.1, and keeps DEPTH calls open
// on each connection. Each connection has its own run of the records, if there are enough. When it is told to
// stop, it waits for the calls that are open.
#include <arpa/inet.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <chrono>
#include <cstdio>
#include <cstring>
#include <iostream>
#include <iterator>
#include <span>
#include <string>
#include <vector>

#include "progress.h"

namespace {

using Clock = std::chrono::steady_clock;

constexpr std::size_t mark_bytes = 4;
// The mark, the XID, and the four words up to and including an accepted reply's status.
constexpr std::size_t reply_start_bytes = 28;

[[noreturn]] void fail(const char* cause) {
    std::fprintf(stderr, "rpc_load: %s (%s)\n", cause, std::strerror(errno));
    std::exit(1);
}

std::uint32_t word_at(const char* bytes) {
    std::uint32_t word = 0;
    std::memcpy(&word, bytes, sizeof word);
    return ntohl(word);
}

std::size_t record_bytes(const char* mark) {
    return mark_bytes + (word_at(mark) & 0x7fffffffU);
}

std::vector<std::string> read_records() {
    const std::string all(std::istreambuf_iterator<char>(std::cin), {});
    std::vector<std::string> records;
    for (std::size_t at = 0; at + mark_bytes <= all.size(); at += records.back().size())
        records.push_back(all.substr(at, record_bytes(&all[at])));
    if (records.empty()) fail("standard input holds no record");
    return records;
}

std::span<const std::string> share_of(std::span<const std::string> records, int index, int count) {
    return records.subspan(records.size() * index / count, std::max<std::size_t>(1, records.size() / count));
}

class Connection {
  public:
    Connection(int port, std::span<const std::string> records)
        : socket_(socket(AF_INET, SOCK_STREAM, 0)), records_(records) {
        const sockaddr_in server{AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}};
        const int on = 1;
        setsockopt(socket_, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
        if (connect(socket_, reinterpret_cast<const sockaddr*>(&server), sizeof server) != 0)
            fail("cannot connect");
    }

    long started = 0;
    long answered = 0;

    [[nodiscard]] pollfd wish() const {
        return {socket_, static_cast<short>(sent_ > 0 ? POLLIN | POLLOUT : POLLIN)};
    }

    /// One system call for each call, as a kernel's client makes.
    void send_up_to(long depth) {
        while (sent_ > 0 || started - answered < depth) {
            const std::string& record = records_[next_record_ % records_.size()];
            if (sent_ == 0) begin(record);
            const std::size_t in_start = std::min(sent_, start_.size());
            const std::size_t rest = std::max(sent_, start_.size());
            std::array parts{iovec{&start_[in_start], start_.size() - in_start},
                             iovec{const_cast<char*>(&record[rest]), record.size() - rest}};
            const msghdr message{.msg_iov = parts.data(), .msg_iovlen = parts.size()};
            const ssize_t result = sendmsg(socket_, &message, MSG_DONTWAIT);
            if (result < 0 && errno == EAGAIN) return;
            if (result < 0) fail("cannot send");
            if (sent_ == 0) ++started;
            sent_ += result;
            if (sent_ < record.size()) return;
            sent_ = 0;
            ++next_record_;
        }
    }

    void receive() {
        static std::array<char, 256 * 1024> buffer;
        const ssize_t result = recv(socket_, buffer.data(), buffer.size(), MSG_DONTWAIT);
        if (result < 0 && errno == EAGAIN) return;
        if (result <= 0) fail("the server closed the connection");
        for (std::string_view bytes(buffer.data(), result); !bytes.empty();) bytes.remove_prefix(take(bytes));
    }

  private:
    void begin(const std::string& record) {
        static auto next_xid = static_cast<std::uint32_t>(Clock::now().time_since_epoch().count());
        const std::uint32_t xid = htonl(++next_xid);
        std::memcpy(start_.data(), record.data(), mark_bytes);
        std::memcpy(&start_[mark_bytes], &xid, sizeof xid);
    }

    std::size_t take(std::string_view bytes) {
        std::size_t taken = std::min(bytes.size(), reply_start_bytes - reply_start_.size());
        reply_start_ += bytes.substr(0, taken);
        if (reply_start_.size() < reply_start_bytes) return taken;
        if (taken > 0) reply_left_ = record_bytes(reply_start_.data()) - reply_start_bytes;
        const std::size_t skipped = std::min(bytes.size() - taken, reply_left_);
        reply_left_ -= skipped;
        if (reply_left_ == 0) {
            if (word_at(&reply_start_[12]) != 0 || word_at(&reply_start_[24]) != 0)
                fail("a call was refused");
            reply_start_.clear();
            ++answered;
        }
        return taken + skipped;
    }

    int socket_;
    std::span<const std::string> records_;
    std::size_t next_record_ = 0;
    std::array<char, mark_bytes + sizeof(std::uint32_t)> start_{};
    std::size_t sent_ = 0;  ///< Of the current record.
    std::string reply_start_;
    std::size_t reply_left_ = 0;
};

}  // namespace

int main(int argc, char** argv) {
    if (argc != 5) fail("usage: rpc_load PORT CONNECTIONS DEPTH PROGRESS_FILE < RECORDS");
    const std::vector<std::string> records = read_records();
    const int count = std::stoi(argv[2]);
    const int depth = std::stoi(argv[3]);
    std::vector<Connection> connections;
    connections.reserve(count);
    for (int index = 0; index < count; ++index)
        connections.emplace_back(std::stoi(argv[1]), share_of(records, index, count));

    Progress* progress = progress_open(argv[4]);
    std::vector<pollfd> wishes(count);
    long published = 0;
    for (long open = 1; open > 0;) {
        const bool is_over = progress_should_stop(progress);
        long answered = 0;
        open = 0;
        for (int index = 0; index < count; ++index) {
            Connection& connection = connections[index];
            if ((wishes[index].revents & ~POLLOUT) != 0) connection.receive();
            connection.send_up_to(is_over ? 0 : depth);
            wishes[index] = connection.wish();
            open += connection.started - connection.answered;
            answered += connection.answered;
        }
        progress_add_calls(progress, answered - published);
        published = answered;
        // Less than the benchmark waits for this program, so that the cause is named.
        constexpr int patience_ms = 30000;
        if (open > 0 && poll(wishes.data(), wishes.size(), patience_ms) == 0)
            fail("the server left a call unanswered");
    }
}
