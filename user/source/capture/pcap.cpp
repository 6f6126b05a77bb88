// The layout is that of draft-ietf-opsawg-pcap.
#include <fmt/core.h>

#include "source/capture/container.h"

namespace rpcscope::source::capture {
namespace {

class Pcap final : public Container {
  public:
    explicit Pcap(InputStream& input) : Container(input) {
        constexpr std::size_t header_bytes = 24;
        const Bytes header = take(header_bytes);
        if (adopt_order(header, 0xa1b23c4d)) {
            tick_ = Duration(1);
        } else if (adopt_order(header, 0xa1b2cd34)) {
            record_header_bytes_ += 8;  // A patched tcpdump of old added the interface and the protocol.
        } else if (!adopt_order(header, 0xa1b2c3d4)) {
            throw Damage("it has no pcap header");
        }
        if (u16(header, 4) != 2) throw Damage(fmt::format("its version is {}, not 2", u16(header, 4)));
        snap_length_ = u32(header, 16) != 0 ? u32(header, 16) : no_snap_length;
        link_type_ = static_cast<std::uint16_t>(u32(header, 20));  // The high half tells of checksums.
    }

    bool next(Frame& frame) override {
        frame.link_type = link_type_;  // Even a file with no packets has one.
        const Bytes header = take_unless_ended(record_header_bytes_);
        if (header.empty()) return false;
        const std::uint32_t captured = u32(header, 8);
        if (captured > longest_record) throw Damage(fmt::format("a packet claims {} bytes", captured));
        const std::uint32_t length = std::max(u32(header, 12), captured);
        const Time time(std::chrono::seconds(u32(header, 0)) + tick_ * u32(header, 4));
        frame = {time, {take(captured), length}, link_type_, 0, snap_length_};
        return true;
    }

  private:
    Duration tick_ = std::chrono::microseconds(1);
    std::size_t record_header_bytes_ = 16;
    std::uint32_t snap_length_ = 0;
    std::uint16_t link_type_ = 0;
};

}  // namespace

std::unique_ptr<Container> open_pcap(InputStream& input) {
    return std::make_unique<Pcap>(input);
}

}  // namespace rpcscope::source::capture
