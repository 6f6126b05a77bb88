#pragma once

#include <sys/types.h>

#include <cstdint>
#include <exception>
#include <memory>
#include <string>
#include <vector>

#include "source/capture/link_layer.h"
#include "source/input_stream.h"

struct pcap;

namespace rpcscope::source::capture {

/// The frames of one pcap or pcapng file, with any large step back in time taken out.
class CaptureFile {
  public:
    explicit CaptureFile(InputStream input);
    /// libpcap holds the object's address.
    CaptureFile(const CaptureFile&) = delete;
    CaptureFile& operator=(const CaptureFile&) = delete;

    /// Moves to the next frame. False at the end.
    bool next();

    [[nodiscard]] const std::string& name() const { return input_.name(); }
    [[nodiscard]] LinkType link_type() const { return link_type_; }
    [[nodiscard]] Time time() const { return time_; }
    [[nodiscard]] const Payload& frame() const { return frame_; }
    void add_warnings(std::vector<std::string>& warnings) const;

  private:
    static ssize_t read_input(void* self, char* buffer, std::size_t size);
    void set_time(Time stamp);

    InputStream input_;
    std::exception_ptr read_error_;  ///< An exception cannot pass through libpcap.
    std::unique_ptr<pcap, void (*)(pcap*)> handle_;
    LinkType link_type_ = LinkType::ethernet;
    Payload frame_;
    Time time_{};
    Time latest_{};
    Duration clock_correction_{};
    std::uint64_t frames_ = 0;
    std::uint64_t clock_steps_ = 0;
    bool cut_off_ = false;
    std::string damage_;
};

}  // namespace rpcscope::source::capture
