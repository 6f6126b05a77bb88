#include "source/capture/capture_file.h"

#include <fmt/core.h>

#include "base/failure.h"
#include "source/capture/link_layer.h"

namespace rpcscope::source::capture {
namespace {

/// dumpcap writes a batch from each interface in turn, which puts packets up to half a second out of order.
constexpr Duration smallest_clock_step = std::chrono::seconds(2);
/// Keeps sums of times from overflowing, whatever a file claims.
constexpr Duration largest_correction = std::chrono::hours(24 * 365 * 100);

}  // namespace

CaptureFile::CaptureFile(InputStream input) : input_(std::move(input)) {
    try {
        const auto start = input_.peek(1);
        container_ = !start.empty() && start[0] == '\n' ? open_pcapng(input_) : open_pcap(input_);
    } catch (const Container::Damage& damage) {
        throw Failure(fmt::format("cannot read {} as a packet capture: {}", name(), damage.what()),
                      "give a pcap or pcapng file, as `tcpdump -w` writes");
    }
}

bool CaptureFile::read_frame() {
    try {
        if (container_->next(frame_)) return true;
        cut_off_ = input_.truncated();
    } catch (const Container::CutOff&) {
        cut_off_ = true;
    } catch (const Container::Damage& damage) {
        damage_ = damage.what();
    }
    return false;
}

bool CaptureFile::next() {
    if (read_frame()) {
        ++frames_;
        if (!frame_.is_timed) ++untimed_frames_;
        has_readable_link_ = has_readable_link_ || is_readable_link(frame_.link_type);
        correct_clock();
        return true;
    }
    if (has_readable_link_ || is_readable_link(frame_.link_type)) return false;
    throw Failure(fmt::format("{} has a link type that cannot be read: {}", name(),
                              describe(Unread::Kind::link_type, frame_.link_type)),
                  "capture on an Ethernet or loopback interface, or with `tcpdump -i any`");
}

// Left as it is, a clock that was set back would make every new call look long overdue.
void CaptureFile::correct_clock() {
    const Duration back = latest_ - (frame_.time + clock_correction_);
    if (back >= smallest_clock_step) {
        clock_correction_ = std::min(clock_correction_ + back, largest_correction);
        ++clock_steps_;
    }
    frame_.time += clock_correction_;
    latest_ = std::max(latest_, frame_.time);
}

void CaptureFile::add_warnings(std::vector<std::string>& warnings) const {
    if (cut_off_) {
        warnings.push_back(fmt::format("{} is cut off; whole packets read: {}", name(), frames_));
    } else if (!damage_.empty()) {
        warnings.push_back(fmt::format("{} cannot be read past packet {}: {}", name(), frames_, damage_));
    } else if (frames_ == 0) {
        warnings.push_back(fmt::format("{} holds no packets", name()));
    }
    if (const std::uint64_t dropped = container_->dropped(); dropped > 0) {
        warnings.push_back(fmt::format(
            "packets dropped while {} was captured: {}; calls may be missing, so capture with a larger -B",
            name(), dropped));
    }
    if (untimed_frames_ > 0) {
        warnings.push_back(fmt::format("packets that have no time in {}: {}; their calls' times mean nothing",
                                       name(), untimed_frames_));
    }
    if (clock_steps_ > 0) {
        warnings.push_back(
            fmt::format("time goes backwards in {}; later packets were moved forward by {:.3f} s", name(),
                        std::chrono::duration<double>(clock_correction_).count()));
    }
}

}  // namespace rpcscope::source::capture
