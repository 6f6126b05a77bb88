#include "correlate/threads/inboxes.h"

#include <absl/container/flat_hash_set.h>

#include <algorithm>

namespace rpcscope::correlate {
namespace {

// Above this, a UDP socket is most likely a client's, which may ignore a late reply for ever.
constexpr std::uint16_t highest_service_port = 32767;
// A socket that was never seen to be read may be read all the time, as under TLS, so it takes several looks.
constexpr Duration shortest_unproved_neglect = std::chrono::milliseconds(900);

}  // namespace

void Inboxes::note_read(const Transfer& read) {
    Inbox& inbox = inboxes_.touch(read.flow.socket);
    const TimeSpan neglect{std::max(arrival_of(read), inbox.last_read), read.first_returned};
    if (neglect.length() > Duration{}) inbox.neglect = neglect;
    if (neglect.length() >= Inbox::long_neglect) inbox.last_long_neglect = neglect;
    if (inbox.reader_tid == 0) {
        latest_first_read_ = read.last_returned;
        inbox.reads_in_a_row = 1;
    } else if (inbox.reads_in_a_row != 0) {
        inbox.reads_in_a_row = inbox.reader_tid == read.tid ? inbox.reads_in_a_row + 1 : 0;
    }
    inbox.reader_tid = read.tid;
    // An ordinary call is placed at its reply, so reads can come a little out of order.
    inbox.last_read = std::max(inbox.last_read, read.last_returned);
    inbox.unread_since.reset();
}

void Inboxes::note_closing(const ConnectionEvent& closing) {
    if (!closing.unread_since) return;
    Inbox& inbox = inboxes_.touch(closing.flow.socket);
    inbox.unread_since = std::max(*closing.unread_since, inbox.last_read);
}

std::vector<const SocketState*> Inboxes::note_snapshot(const SocketSnapshot& snapshot) {
    absl::flat_hash_set<std::pair<std::uint32_t, std::uint16_t>> listening;
    for (const SocketState& socket : snapshot.sockets) {
        if (socket.listening) listening.emplace(socket.pid, socket.flow.local.port);
    }
    std::vector<const SocketState*> served;
    waiting_.clear();
    for (const SocketState& socket : snapshot.sockets) {
        const Flow& flow = socket.flow;
        const bool is_served = flow.transport == Transport::tcp
                                   ? listening.contains({socket.pid, flow.local.port})
                                   : flow.peer.port == 0 && flow.local.port <= highest_service_port;
        if (is_served) served.push_back(&socket);
        if (socket.unread_bytes == 0 && inboxes_.find(flow.socket) == nullptr) continue;
        Inbox& inbox = inboxes_.touch(flow.socket);
        const bool has_moved = socket.unread_bytes < inbox.unread_bytes ||
                               (socket.listening && latest_first_read_ > inbox.looked_at);
        if (socket.unread_bytes == 0) {
            inbox.unread_since.reset();
        } else if (socket.unread_since) {
            inbox.unread_since = std::max({*socket.unread_since, inbox.last_read, known_since_});
        } else if (!inbox.unread_since || has_moved) {
            inbox.unread_since = snapshot.time;
        }
        inbox.unread_bytes = socket.unread_bytes;
        inbox.looked_at = snapshot.time;
        if (is_served && inbox.unread_since) waiting_.push_back(socket);
    }
    return served;
}

void Inboxes::forget_before(Time time) {
    inboxes_.clear();
    waiting_.clear();
    known_since_ = time;
}

std::vector<std::pair<SocketState, TimeSpan>> Inboxes::neglected() const {
    std::vector<std::pair<SocketState, TimeSpan>> sockets;
    for (const SocketState& socket : waiting_) {
        const Inbox* inbox = find(socket.flow.socket);
        if (inbox == nullptr || !inbox->unread_since) continue;
        const TimeSpan span{*inbox->unread_since, inbox->looked_at};
        if (span.length() >= (inbox->reader_tid != 0 ? Inbox::long_neglect : shortest_unproved_neglect))
            sockets.emplace_back(socket, span);
    }
    return sockets;
}

}  // namespace rpcscope::correlate
