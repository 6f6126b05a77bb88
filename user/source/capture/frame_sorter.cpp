#include "source/capture/frame_sorter.h"

namespace rpcscope::source::capture {

void FrameSorter::add(const Frame& frame, std::uint32_t file, bool may_be_out_of_order) {
    // Twice the longest delay of a batch.
    constexpr Duration longest_wait = std::chrono::seconds(1);
    constexpr std::size_t most_bytes = std::size_t{64} << 20;

    if (!may_be_out_of_order && held_.empty()) return receiver_(frame, file);
    const auto seen = frame.bytes.seen;
    held_bytes_ +=
        held_.emplace(frame.order(), HeldFrame{frame, file, {seen.begin(), seen.end()}})->second.cost();
    while (held_bytes_ > most_bytes ||
           (!held_.empty() && frame.time - held_.begin()->second.frame.time > longest_wait)) {
        release_earliest();
    }
}

void FrameSorter::finish() {
    while (!held_.empty()) release_earliest();
}

void FrameSorter::release_earliest() {
    HeldFrame& earliest = held_.begin()->second;
    earliest.frame.bytes.seen = earliest.seen;
    receiver_(earliest.frame, earliest.file);
    held_bytes_ -= earliest.cost();
    held_.erase(held_.begin());
}

}  // namespace rpcscope::source::capture
