#include "source/capture/dissector.h"

#include <fmt/core.h>
#include <netinet/in.h>

#include "source/capture/ip_layer.h"
#include "source/capture/tunnels.h"

namespace rpcscope::source::capture {
namespace {

constexpr Duration tick_period = std::chrono::milliseconds(100);

}  // namespace

void Dissector::start_at(Time time) {
    start_ = time;
    next_tick_ = time + tick_period;
    timeline_.advance_to(time);
    timeline_.emit(TraceStarted{
        .time = time, .wall_time = WallTime(time.time_since_epoch()), .kind = SourceKind::capture});
}

void Dissector::add_frame(const Frame& frame, std::uint32_t file) {
    if (!start_) start_at(frame.time);
    timeline_.advance_to(frame.time);
    if (timeline_.now() >= next_tick_) tick();
    const Time time = std::max(frame.time, *start_);
    Interval times{time, time};
    auto carried =
        strip_link_layer(frame.link_type, frame.bytes, {.file = file, .port = frame.port}, unread_);
    for (int depth = 0; carried; ++depth) {
        if (depth > most_nested_tunnels) return unread_.count(Unread::Kind::too_deep);
        const auto packet = packet_in(*carried, times);
        if (!packet) return;
        if (!may_be_tunnel(*packet)) return add_innermost(*packet);
        times = packet->times;
        carried = open_tunnel(*packet, unread_);
    }
}

std::optional<IpPacket> Dissector::packet_in(Carried carried, const Interval& times) {
    if (!skip_to_ip(carried, unread_)) return std::nullopt;
    IpPacket packet{.times = times, .vantage = carried.vantage};
    if (!parse_ip(carried.bytes, packet, unread_)) return std::nullopt;
    if (!packet.is_fragment()) return packet;
    return duplicates_.is_repeat(packet) ? std::nullopt : fragments_.add(packet);
}

void Dissector::add_innermost(const IpPacket& packet) {
    const bool is_tcp = packet.protocol == IPPROTO_TCP;
    // A packet that was put together is checked too, since another interface may have shown it whole.
    if (!unread_.has_header(packet.payload, is_tcp ? 20 : 8) || duplicates_.is_repeat(packet)) return;
    if (!packet.payload.shows(packet.payload.length)) ++snapped_packets_;
    if (is_tcp) return tcp_.add(packet);
    if (!messages_.on_datagram(packet)) unread_.count(Unread::Kind::udp_port, packet.receiver().port);
}

void Dissector::tick() {
    fragments_.expire();
    tcp_.expire();
    timeline_.tick();
    next_tick_ = timeline_.now() + tick_period;
}

void Dissector::finish(std::vector<std::string>& warnings) {
    if (!start_) start_at({});
    fragments_.finish();
    tcp_.finish();
    timeline_.tick();
    unread_.add_warnings(warnings);
    if (snapped_packets_ > 0) {
        warnings.push_back(fmt::format(
            "packets cut short by the snap length: {}; calls that begin in a missing part are not "
            "seen{}; tcpdump -s 0 keeps whole packets",
            snapped_packets_, messages_.what_was_cut()));
    }
    if (fragments_.abandoned() > 0) {
        warnings.push_back(
            fmt::format("packets left out for a missing IP fragment: {}; a capture filter on a port drops "
                        "fragments, so filter by host",
                        fragments_.abandoned()));
    }
    if (!messages_.found_any()) warnings.emplace_back("no ONC RPC or Rx traffic was found");
}

}  // namespace rpcscope::source::capture
