#include "source/capture/capture_file.h"

#include <fmt/core.h>
#include <pcap/pcap.h>

#include <array>
#include <cstdio>
#include <new>

#include "base/failure.h"

namespace rpcscope::source::capture {
namespace {

/// dumpcap writes a batch from each interface in turn, which puts packets up to half a second out of order.
constexpr Duration smallest_clock_step = std::chrono::seconds(2);
/// Keeps sums of times from overflowing, whatever a file claims.
constexpr Duration largest_correction = std::chrono::hours(24 * 365 * 100);

LinkType link_type_of(int number, const std::string& file) {
    switch (number) {
        case DLT_EN10MB: return LinkType::ethernet;
        case DLT_LINUX_SLL: return LinkType::cooked_v1;
        case DLT_LINUX_SLL2: return LinkType::cooked_v2;
        case DLT_RAW:
        case DLT_IPV4:
        case DLT_IPV6: return LinkType::raw;
        case DLT_NULL:
        case DLT_LOOP: return LinkType::loopback;
        default:
            throw Failure(fmt::format("{} has a link type that cannot be read: {}", file,
                                      pcap_datalink_val_to_description_or_dlt(number)),
                          "capture on an Ethernet or loopback interface, or with `tcpdump -i any`");
    }
}

Time time_of(const pcap_pkthdr& header) {
    // The format's seconds are unsigned, though libpcap extends their sign. tv_usec holds nanoseconds here.
    return Time(std::chrono::seconds(static_cast<std::uint32_t>(header.ts.tv_sec)) +
                Duration(static_cast<std::uint32_t>(header.ts.tv_usec)));
}

}  // namespace

CaptureFile::CaptureFile(InputStream input) : input_(std::move(input)), handle_(nullptr, pcap_close) {
    std::FILE* file = fopencookie(this, "r", {.read = read_input});
    if (file == nullptr) throw std::bad_alloc();
    std::array<char, PCAP_ERRBUF_SIZE> error{};
    handle_.reset(pcap_fopen_offline_with_tstamp_precision(file, PCAP_TSTAMP_PRECISION_NANO, error.data()));
    if (!handle_) {
        (void)std::fclose(file);
        if (read_error_) std::rethrow_exception(read_error_);
        throw Failure(fmt::format("cannot read {} as a packet capture: {}", name(), error.data()),
                      "give a pcap or pcapng file, as `tcpdump -w` writes");
    }
    link_type_ = link_type_of(pcap_datalink(handle_.get()), name());
}

ssize_t CaptureFile::read_input(void* self, char* buffer, std::size_t size) {
    auto& file = *static_cast<CaptureFile*>(self);
    try {
        return static_cast<ssize_t>(file.input_.read({reinterpret_cast<std::uint8_t*>(buffer), size}));
    } catch (...) {
        file.read_error_ = std::current_exception();
        return -1;
    }
}

bool CaptureFile::next() {
    pcap_pkthdr* header = nullptr;
    const std::uint8_t* bytes = nullptr;
    const int status = pcap_next_ex(handle_.get(), &header, &bytes);
    if (read_error_) std::rethrow_exception(read_error_);
    if (status == 1) {
        ++frames_;
        frame_ = {{bytes, header->caplen}, std::max(header->len, header->caplen)};
        set_time(time_of(*header));
        return true;
    }
    const bool failed = status == PCAP_ERROR;
    cut_off_ = input_.truncated() || (failed && std::feof(pcap_file(handle_.get())) != 0);
    if (failed && !cut_off_) damage_ = pcap_geterr(handle_.get());
    handle_.reset();
    return false;
}

// Left as it is, a clock that was set back would make every new call look long overdue.
void CaptureFile::set_time(Time stamp) {
    const Duration back = latest_ - (stamp + clock_correction_);
    if (back >= smallest_clock_step) {
        clock_correction_ = std::min(clock_correction_ + back, largest_correction);
        ++clock_steps_;
    }
    time_ = stamp + clock_correction_;
    latest_ = std::max(latest_, time_);
}

void CaptureFile::add_warnings(std::vector<std::string>& warnings) const {
    if (cut_off_) {
        warnings.push_back(fmt::format("{} is cut off; whole packets read: {}", name(), frames_));
    } else if (!damage_.empty()) {
        warnings.push_back(fmt::format("{} cannot be read past packet {}: {}", name(), frames_, damage_));
    } else if (frames_ == 0) {
        warnings.push_back(fmt::format("{} holds no packets", name()));
    }
    if (clock_steps_ > 0) {
        warnings.push_back(
            fmt::format("time goes backwards in {}; later packets were moved forward by {:.3f} s", name(),
                        std::chrono::duration<double>(clock_correction_).count()));
    }
}

}  // namespace rpcscope::source::capture
