#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "source/capture/container.h"
#include "source/input_stream.h"

namespace rpcscope::source::capture {

/// The frames of one pcap or pcapng file, with any large step back in time taken out.
class CaptureFile {
  public:
    explicit CaptureFile(InputStream input);
    /// The container holds the input's address.
    CaptureFile(const CaptureFile&) = delete;
    CaptureFile& operator=(const CaptureFile&) = delete;

    /// Moves to the next frame. False at the end, and a Failure if no frame had a link type that can be read.
    bool next();

    [[nodiscard]] const std::string& name() const { return input_.name(); }
    [[nodiscard]] const Frame& frame() const { return frame_; }
    [[nodiscard]] bool may_be_out_of_order() const { return container_->has_several_ports(); }
    void add_warnings(std::vector<std::string>& warnings) const;

  private:
    bool read_frame();
    void correct_clock();

    InputStream input_;
    std::unique_ptr<Container> container_;
    Frame frame_;
    Time latest_{};
    Duration clock_correction_{};
    std::uint64_t frames_ = 0;
    std::uint64_t untimed_frames_ = 0;
    std::uint64_t clock_steps_ = 0;
    bool has_readable_link_ = false;
    bool cut_off_ = false;
    std::string damage_;
};

}  // namespace rpcscope::source::capture
