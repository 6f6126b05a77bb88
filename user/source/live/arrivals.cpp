#include "source/live/arrivals.h"

#include <algorithm>

#include "base/hash.h"

namespace rpcscope::source {
namespace {

constexpr std::size_t most_segments = 64 * 1024;
constexpr std::size_t most_datagrams = 16 * 1024;
// Far longer than a datagram takes from the network device to its socket.
constexpr Duration delivery_allowance = std::chrono::milliseconds(20);
// A fast sender fills the window again and again, and a reader that keeps up opens it sooner than this.
constexpr Duration shortest_window_stall = std::chrono::milliseconds(2);

bool comes_before(std::uint32_t sequence, std::uint32_t other) {
    return static_cast<std::int32_t>(sequence - other) < 0;
}

std::uint64_t key_of_port(const DatagramArrivals::Queue& queue) {
    return std::uint64_t{queue.network_namespace} << 16 | queue.local_port;
}

std::uint64_t key_of_queue(const DatagramArrivals::Queue& queue) {
    return stable_hash(key_of_port(queue), queue.peer);
}

std::uint64_t key_of_sender(const DatagramArrivals::Queue& queue, std::optional<std::uint64_t> content,
                            std::uint32_t bytes) {
    return stable_hash(key_of_port(queue), content.value_or(bytes));
}

// Each queue is bounded, but a client chooses how many there are. Calls whose arrivals are forgotten here
// count under calls_without_arrival.
template <typename Queues>
void bound_total(Queues& queues, std::size_t& added_since_count) {
    constexpr std::size_t most_in_all = 128 * 1024;
    if (++added_since_count < most_in_all) return;
    added_since_count = 0;
    std::size_t total = 0;
    queues.for_each([&](const auto& queue) { total += queue.size(); });
    if (total < most_in_all) return;
    queues.age();
    queues.age();
}

}  // namespace

void StreamArrivals::add(std::uint64_t connection, Segment segment) {
    bound_total(connections_, added_);
    auto& segments = connections_.touch(connection);
    // Either TCP dropped those and this is their resend, or they belong to an earlier use of the socket.
    while (!segments.empty() && !comes_before(segments.back().first_sequence, segment.first_sequence)) {
        segments.pop_back();
    }
    if (!segments.empty() && segments.back().may_fill_hole) {
        if (segments.back().time > last_loss_) segments.back().end_sequence = segment.first_sequence;
        segments.back().may_fill_hole = false;
    }
    if (!segments.empty()) {
        const Segment& previous = segments.back();
        if (previous.fills_window && segment.time - previous.time >= shortest_window_stall)
            segment.window_stall = {previous.time, segment.time};
    }
    if (segments.size() < most_segments) segments.push_back(segment);
}

std::optional<Time> StreamArrivals::find(std::uint64_t connection, std::uint32_t sequence) {
    const Segment* segment = find_segment(connection, sequence, Time::max());
    return segment != nullptr ? std::optional(segment->time) : std::nullopt;
}

std::optional<Time> StreamArrivals::find_end(std::uint64_t connection, std::uint32_t sequence,
                                             Time message_began) {
    const Segment* segment = find_segment(connection, sequence, message_began);
    if (segment == nullptr) return std::nullopt;
    const Stall& stall = segment->window_stall;
    return stall.end > message_began ? std::max(stall.start, message_began) : segment->time;
}

const StreamArrivals::Segment* StreamArrivals::find_segment(std::uint64_t connection, std::uint32_t sequence,
                                                            Time stalls_since) {
    auto* segments = connections_.find(connection);
    if (segments == nullptr) return nullptr;
    while (segments->size() > 1 && !comes_before(sequence, (*segments)[1].first_sequence)) {
        if (const Stall& stall = segments->front().window_stall; stall.end > stalls_since)
            (*segments)[1].window_stall = stall;
        segments->pop_front();
    }
    if (segments->empty()) return nullptr;
    const Segment& segment = segments->front();
    const bool open_ended = segment.may_fill_hole && segment.time > last_loss_;
    if (comes_before(sequence, segment.first_sequence)) return nullptr;
    if (!open_ended && !comes_before(sequence, segment.end_sequence)) return nullptr;
    return &segment;
}

std::optional<Time> StreamArrivals::arrival_from(std::uint64_t connection, std::uint32_t sequence) const {
    const auto* segments = connections_.find(connection);
    if (segments == nullptr) return std::nullopt;
    const auto found = std::partition_point(segments->begin(), segments->end(), [&](const Segment& segment) {
        return !comes_before(sequence, segment.end_sequence);
    });
    return found != segments->end() ? std::optional(found->time) : std::nullopt;
}

void DatagramArrivals::add(const Queue& queue, const Datagram& datagram) {
    bound_total(queues_, added_);
    auto& datagrams = queues_.touch(key_of_queue(queue));
    if (datagrams.size() >= most_datagrams) datagrams.pop_front();
    datagrams.push_back(datagram);
    if (!remembers_senders_) return;
    constexpr std::size_t most_alike = 64;
    auto& senders = senders_.touch(key_of_sender(queue, datagram.prefix_hash, datagram.bytes));
    if (senders.size() == most_alike) senders.erase(senders.begin());
    senders.push_back(queue.peer);
}

std::optional<Endpoint> DatagramArrivals::take_sender(const Queue& port, const Datagram& read,
                                                      bool socket_is_empty) {
    for (const std::optional<std::uint64_t>& content : {read.prefix_hash, std::optional<std::uint64_t>()}) {
        const std::uint64_t key = key_of_sender(port, content, read.bytes);
        auto* senders = senders_.find(key);
        if (senders == nullptr) continue;
        // With none left in the socket, the earlier ones never got that far.
        const Endpoint sender = socket_is_empty ? senders->back() : senders->front();
        const bool is_certain = content || std::ranges::count(*senders, sender) == std::ssize(*senders);
        senders->erase(senders->begin());
        if (senders->empty() || socket_is_empty) senders_.erase(key);
        return is_certain ? std::optional(sender) : std::nullopt;
    }
    return std::nullopt;
}

std::optional<DatagramArrivals::Datagram> DatagramArrivals::take(const Queue& queue, const Datagram& read,
                                                                 bool socket_is_empty) {
    Time& emptied = emptied_.touch(key_of_port(queue));
    const Time last_emptied = emptied;
    const Time dropped_before = last_emptied - delivery_allowance;
    if (socket_is_empty) emptied = read.time;

    auto* datagrams = queues_.find(key_of_queue(queue));
    if (datagrams == nullptr) return std::nullopt;
    while (!datagrams->empty() && datagrams->front().time < dropped_before) datagrams->pop_front();
    const auto is_same = [&](const Datagram& arrived) {
        return arrived.prefix_hash ? arrived.prefix_hash == read.prefix_hash : arrived.bytes == read.bytes;
    };
    auto match = std::ranges::find_if(*datagrams, is_same);
    // If such a copy is not left in the socket, those before it never got that far.
    const auto is_fresh_copy = [&](const Datagram& copy) {
        return is_same(copy) && read.time - copy.time < delivery_allowance;
    };
    while (match != datagrams->end()) {
        // From before the socket was last empty, it was still on its way, or else it was dropped.
        if (match->time >= last_emptied &&
            (!socket_is_empty || std::none_of(match + 1, datagrams->end(), is_fresh_copy)))
            break;
        const auto resend = std::find_if(match + 1, datagrams->end(), is_same);
        if (resend == datagrams->end() || resend->time - match->time <= delivery_allowance) break;
        const auto offset = resend - datagrams->begin() - 1;
        datagrams->erase(match);
        match = datagrams->begin() + offset;
    }
    if (match == datagrams->end()) return std::nullopt;
    const Datagram found = *match;
    // Several threads can read one socket, so the few just ahead of it may still be reported.
    constexpr std::ptrdiff_t overtaken_allowance = 64;
    const auto first = match - std::min<std::ptrdiff_t>(read.read_just_before, match - datagrams->begin());
    const auto last = match + std::min<std::ptrdiff_t>(read.read_just_after + 1, datagrams->end() - match);
    for (auto summed = first; remembers_senders_ && summed != last; ++summed) {
        if (summed != match) senders_.erase(key_of_sender(queue, summed->prefix_hash, summed->bytes));
    }
    const auto ahead = first - datagrams->begin();
    datagrams->erase(first, last);
    if (ahead > overtaken_allowance) {
        datagrams->erase(datagrams->begin(), datagrams->begin() + (ahead - overtaken_allowance));
    }
    return found;
}

}  // namespace rpcscope::source
