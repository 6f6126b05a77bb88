#include "source/capture/tcp_stream.h"

namespace rpcscope::source::capture {
namespace {

/// Wider than the windows in use. A segment further off than this is not part of the same run of bytes.
constexpr std::int64_t widest_window = std::int64_t{64} << 20;
/// A hole that is filled sooner than this was only reordering. Wireshark draws the line at the same place.
constexpr Duration longest_reordering = std::chrono::milliseconds(3);

}  // namespace

TcpStream::Offset TcpStream::offset_of(std::uint32_t sequence) const {
    return next_ + static_cast<std::int32_t>(sequence - *origin_ - static_cast<std::uint32_t>(next_));
}

void TcpStream::add(const Segment& segment) {
    const std::uint32_t length = segment.data.length;
    // A bare ACK does not fix the place, since a keep-alive is one byte behind.
    if (length == 0 && !segment.syn && !segment.fin) return;
    if (!origin_) {
        origin_ = segment.sequence;
        if (segment.syn) reader_.start_of_stream();
    }
    if (std::abs(offset_of(segment.sequence) - next_) > widest_window) rejoin_at(segment.sequence);
    const Offset offset = offset_of(segment.sequence);
    if (segment.fin) end_ = offset + length;
    if (length == 0) return;

    if (is_retransmission(offset, segment)) reader_.report_retransmission();
    if (offset > next_) return hold(offset, segment);
    if (offset + length > next_) path_ = segment.path;
    deliver(offset, segment.data, segment.times);
    deliver_held();
}

void TcpStream::rejoin_at(std::uint32_t sequence) {
    skip_holes();
    reader_.lose_place();
    origin_ = sequence;
    next_ = acknowledged_ = 0;
    end_.reset();
}

bool TcpStream::is_retransmission(Offset offset, const Segment& segment) const {
    // With offloading, a second interface shows the same bytes cut into other segments.
    if (segment.path != path_) return false;
    const bool is_keep_alive = segment.data.length == 1 && offset + 1 == next_;
    if (offset < next_) return offset >= 0 && !is_keep_alive;
    const auto later = held_.lower_bound(offset);
    if (later == held_.end()) return false;
    return later->first == offset || segment.times.last - later->second.times.last > longest_reordering;
}

void TcpStream::hold(Offset offset, const Segment& segment) {
    const auto& [seen, length] = segment.data;
    const auto entry = held_.emplace(offset, HeldSegment{segment.times, length, {seen.begin(), seen.end()}});
    held_bytes_ += entry->second.cost();
}

void TcpStream::deliver(Offset offset, const Payload& data, const Interval& times) {
    if (offset + data.length <= next_) return;
    reader_.read(data.after(static_cast<std::uint32_t>(next_ - offset)), times);
    next_ = offset + data.length;
}

void TcpStream::deliver_held() {
    while (!held_.empty() && held_.begin()->first <= next_) {
        const auto& [offset, segment] = *held_.begin();
        deliver(offset, {segment.seen, segment.length}, segment.times);
        held_bytes_ -= segment.cost();
        held_.erase(held_.begin());
    }
    reader_.announce_unfinished();
}

void TcpStream::note_acknowledged(std::uint32_t sequence) {
    if (!origin_) return;
    const Offset offset = offset_of(sequence);
    if (offset - next_ <= widest_window) acknowledged_ = std::max(acknowledged_, offset);
}

void TcpStream::skip_acknowledged() {
    // A FIN takes a sequence number but is no byte, and the capture may have lost it too.
    if (held_.empty() && acknowledged_ == next_ + 1) return;
    skip_to(std::min(acknowledged_, end_.value_or(acknowledged_)));
}

void TcpStream::skip_holes() {
    if (!held_.empty()) skip_to(held_.rbegin()->first);
    skip_acknowledged();
}

void TcpStream::skip_to(Offset target) {
    while (next_ < target) {
        const Offset hole_end = held_.empty() ? target : std::min(target, held_.begin()->first);
        reader_.pass_missing(hole_end - next_);
        next_ = hole_end;
        deliver_held();
    }
}

}  // namespace rpcscope::source::capture
