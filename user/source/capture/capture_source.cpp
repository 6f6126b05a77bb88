#include "source/capture/capture_source.h"

#include <array>
#include <functional>
#include <queue>
#include <tuple>

#include "source/capture/capture_file.h"
#include "source/capture/dissector.h"
#include "source/capture/frame_sorter.h"

namespace rpcscope::source {
namespace capture {
namespace {

using Files = std::vector<std::unique_ptr<CaptureFile>>;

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
        return std::tie(left->frame().time, left->name()) < std::tie(right->frame().time, right->name());
    });
    return files;
}

void merge_by_time(Files& files, FrameSorter& sorter, std::vector<std::string>& warnings) {
    using Head = std::pair<FrameOrder, std::uint32_t>;
    std::priority_queue<Head, std::vector<Head>, std::greater<>> heads;
    for (std::uint32_t index = 0; index < files.size(); ++index)
        heads.emplace(files[index]->frame().order(), index);
    while (!heads.empty()) {
        const std::uint32_t index = heads.top().second;
        heads.pop();
        CaptureFile& file = *files[index];
        sorter.add(file.frame(), index, file.may_be_out_of_order());
        if (file.next()) {
            heads.emplace(file.frame().order(), index);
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
    capture::Dissector dissector(sink);
    capture::FrameSorter sorter(
        [&](const capture::Frame& frame, std::uint32_t file) { dissector.add_frame(frame, file); });
    capture::merge_by_time(files, sorter, warnings);
    sorter.finish();
    dissector.finish(warnings);
    return warnings;
}

}  // namespace rpcscope::source
