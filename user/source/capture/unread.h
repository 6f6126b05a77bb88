#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "source/capture/packet.h"
#include "source/capture/timeline.h"

namespace rpcscope::source::capture {

/// Counts the packets that could hold calls but were not opened, by what stood in the way.
class Unread {
  public:
    enum class Kind : std::uint8_t { link_type, ether_type, ip_protocol, udp_port, too_deep, cut_header };

    explicit Unread(Timeline& timeline) : timeline_(timeline) {}

    /// Those that never carry calls, such as ARP and ICMP, are not counted.
    void count(Kind kind, std::uint16_t number = 0);
    void count_malformed() { timeline_.count(Miss::malformed_packets); }
    /// Whether a header of this size can be read. If not, the packet is counted as cut or as malformed.
    bool has_header(const Payload& bytes, std::uint32_t size) {
        if (bytes.shows(size)) return true;
        bytes.length >= size ? count(Kind::cut_header) : count_malformed();
        return false;
    }
    void add_warnings(std::vector<std::string>& warnings) const;

  private:
    Timeline& timeline_;
    std::map<std::pair<Kind, std::uint16_t>, std::uint64_t> counts_;
};

/// As "802.11 (link type 105)".
std::string describe(Unread::Kind kind, std::uint16_t number);

}  // namespace rpcscope::source::capture
