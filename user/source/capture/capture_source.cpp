#include "source/capture/capture_source.h"

#include <fmt/core.h>

#include <array>
#include <functional>
#include <queue>

#include "source/capture/capture_file.h"
#include "source/capture/duplicate_filter.h"
#include "source/capture/fragments.h"
#include "source/capture/ip_layer.h"
#include "source/capture/tcp_table.h"

namespace rpcscope::source {
namespace capture {
namespace {

constexpr Duration tick_period = std::chrono::milliseconds(100);

using Files = std::vector<std::unique_ptr<CaptureFile>>;

/// Takes frames up through the layers.
class Dissector {
  public:
    Dissector(EventSink& sink, Time start) : timeline_(sink), start_(start), next_tick_(start + tick_period) {
        timeline_.advance_to(start);
        timeline_.emit(TraceStarted{
            .time = start, .wall_time = WallTime(start.time_since_epoch()), .kind = SourceKind::capture});
    }

    void add_frame(const CaptureFile& file, std::uint32_t file_index) {
        timeline_.advance_to(file.time());
        if (timeline_.now() >= next_tick_) tick();
        const auto link = strip_link_layer(file.link_type(), file.frame());
        if (!link) return;
        const Time time = std::max(file.time(), start_);
        IpPacket packet{.times = {time, time}, .vantage = link->vantage};
        packet.vantage.file = file_index;
        const IpResult result = parse_ip(link->ip, packet);
        if (result == IpResult::malformed) timeline_.count(Miss::malformed_packets);
        if (result != IpResult::tcp_or_udp || duplicates_.is_repeat(packet)) return;
        if (!packet.payload.shows(packet.payload.length)) ++snapped_packets_;
        if (!packet.is_fragment()) return add_packet(packet);
        if (const auto whole = fragments_.add(packet)) add_packet(*whole);
    }

    void finish(std::vector<std::string>& warnings) {
        fragments_.finish();
        tcp_.finish();
        timeline_.tick();
        if (snapped_packets_ > 0) {
            warnings.push_back(fmt::format(
                "packets cut short by the snap length: {}; calls that begin in a missing part are not seen",
                snapped_packets_));
        }
        if (fragments_.abandoned() > 0) {
            warnings.push_back(fmt::format(
                "packets left out for a missing IP fragment: {}; a capture filter on a port drops "
                "fragments, so filter by host",
                fragments_.abandoned()));
        }
        if (!messages_.found_any()) warnings.emplace_back("no ONC RPC or Rx traffic was found");
    }

  private:
    void add_packet(const IpPacket& packet) {
        packet.transport == Transport::tcp ? tcp_.add(packet) : messages_.on_datagram(packet);
    }

    void tick() {
        fragments_.expire();
        tcp_.expire();
        timeline_.tick();
        next_tick_ = timeline_.now() + tick_period;
    }

    Timeline timeline_;
    Time start_;
    Time next_tick_;
    DuplicateFilter duplicates_;
    Fragments fragments_{timeline_};
    Messages messages_{timeline_};
    TcpTable tcp_{timeline_, messages_};
    std::uint64_t snapped_packets_ = 0;
};

// Each file is at its first frame. Their order decides between frames of equal time.
Files open_earliest_first(std::vector<InputStream> inputs, std::vector<std::string>& warnings) {
    Files files;
    for (InputStream& input : inputs) {
        auto file = std::make_unique<CaptureFile>(std::move(input));
        if (file->next()) {
            files.push_back(std::move(file));
        } else {
            file->add_warnings(warnings);
        }
    }
    std::sort(files.begin(), files.end(), [](const auto& left, const auto& right) {
        return left->time() != right->time() ? left->time() < right->time() : left->name() < right->name();
    });
    return files;
}

void merge_by_time(Files& files, Dissector& dissector, std::vector<std::string>& warnings) {
    using Head = std::pair<Time, std::uint32_t>;
    std::priority_queue<Head, std::vector<Head>, std::greater<>> heads;
    for (std::uint32_t index = 0; index < files.size(); ++index) heads.emplace(files[index]->time(), index);
    while (!heads.empty()) {
        const std::uint32_t index = heads.top().second;
        heads.pop();
        CaptureFile& file = *files[index];
        dissector.add_frame(file, index);
        if (file.next()) {
            heads.emplace(file.time(), index);
        } else {
            file.add_warnings(warnings);
            files[index].reset();
        }
    }
}

}  // namespace
}  // namespace capture

bool is_capture(InputStream& input) {
    // pcap with microseconds, with nanoseconds and in its modified form; then pcapng.
    constexpr std::array<std::uint32_t, 4> magics{0xa1b2c3d4, 0xa1b23c4d, 0xa1b2cd34, 0x0a0d0d0a};
    const auto start = input.peek(sizeof(std::uint32_t));
    if (start.size() < sizeof(std::uint32_t)) return false;
    const std::uint32_t word = big_endian_word(start.data());
    return std::any_of(magics.begin(), magics.end(), [&](std::uint32_t magic) {
        return word == magic || word == __builtin_bswap32(magic);
    });
}

std::vector<std::string> read_captures(std::vector<InputStream> inputs, EventSink& sink) {
    std::vector<std::string> warnings;
    capture::Files files = capture::open_earliest_first(std::move(inputs), warnings);
    capture::Dissector dissector(sink, files.empty() ? Time{} : files.front()->time());
    capture::merge_by_time(files, dissector, warnings);
    dissector.finish(warnings);
    return warnings;
}

}  // namespace rpcscope::source
