#pragma once

#include <string>
#include <vector>

#include "source/capture/container.h"
#include "source/capture/duplicate_filter.h"
#include "source/capture/fragments.h"
#include "source/capture/link_layer.h"
#include "source/capture/tcp_table.h"

namespace rpcscope::source::capture {

/// Takes frames up through the layers.
class Dissector {
  public:
    explicit Dissector(EventSink& sink) : timeline_(sink) {}

    void add_frame(const Frame& frame, std::uint32_t file);
    void finish(std::vector<std::string>& warnings);

  private:
    void start_at(Time time);
    /// The packet that is carried, unless it is a fragment of one that is not yet whole.
    std::optional<IpPacket> packet_in(Carried carried, const Interval& times);
    void add_innermost(const IpPacket& packet);
    void tick();

    Timeline timeline_;
    std::optional<Time> start_;
    Time next_tick_;
    Unread unread_{timeline_};
    DuplicateFilter duplicates_;
    Fragments fragments_{timeline_};
    Messages messages_{timeline_};
    TcpTable tcp_{timeline_, messages_};
    std::uint64_t snapped_packets_ = 0;
};

}  // namespace rpcscope::source::capture
