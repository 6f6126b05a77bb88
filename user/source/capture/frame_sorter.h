#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <utility>
#include <vector>

#include "source/capture/container.h"

namespace rpcscope::source::capture {

/// dumpcap writes a batch from each interface in turn. This puts such frames in order of time, so that a
/// reply follows its call and the copies of a packet come together.
class FrameSorter {
  public:
    using Receiver = std::function<void(const Frame& frame, std::uint32_t file)>;

    explicit FrameSorter(Receiver receiver) : receiver_(std::move(receiver)) {}

    void add(const Frame& frame, std::uint32_t file, bool may_be_out_of_order);
    void finish();

  private:
    struct HeldFrame {
        Frame frame;
        std::uint32_t file = 0;
        std::vector<std::uint8_t> seen;

        [[nodiscard]] std::size_t cost() const { return sizeof *this + seen.size(); }
    };

    void release_earliest();

    Receiver receiver_;
    std::multimap<FrameOrder, HeldFrame> held_;
    std::size_t held_bytes_ = 0;
};

}  // namespace rpcscope::source::capture
