#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <stdexcept>
#include <utility>
#include <vector>

#include "source/capture/packet.h"
#include "source/input_stream.h"

namespace rpcscope::source::capture {

using FrameOrder = std::pair<Time, std::uint32_t>;

struct Frame {
    Time time{};
    Payload bytes;
    std::uint16_t link_type = 1;    ///< A LINKTYPE_ number.
    std::uint32_t port = 0;         ///< Which of the file's interfaces.
    std::uint32_t snap_length = 0;  ///< That interface's.
    bool is_timed = true;           ///< If not, it has the time of the one before.

    /// Of a packet's copies, the fullest comes first, and so is the one that is kept.
    [[nodiscard]] FrameOrder order() const { return {time, UINT32_MAX - snap_length}; }
};

/// A pcap or pcapng file. libpcap will not do: it refuses interfaces that differ in link type or snap length.
class Container {
  public:
    struct Damage : std::runtime_error {
        using std::runtime_error::runtime_error;
    };
    struct CutOff : Damage {
        CutOff() : Damage("it is cut off") {}
    };

    explicit Container(InputStream& input) : input_(input) {}
    Container(const Container&) = delete;
    Container& operator=(const Container&) = delete;
    virtual ~Container() = default;

    /// False at the end. The frame's bytes last until the next call. Throws Damage.
    virtual bool next(Frame& frame) = 0;
    /// Whether the frames come from several interfaces, and so need not be in order.
    [[nodiscard]] virtual bool has_several_ports() const { return false; }
    /// The packets that the file says were lost while it was made.
    [[nodiscard]] virtual std::uint64_t dropped() const { return 0; }

  protected:
    using Bytes = std::span<const std::uint8_t>;

    /// As in libpcap and Wireshark.
    static constexpr std::uint32_t longest_record = std::uint32_t{16} << 20;
    static constexpr std::uint32_t no_snap_length = UINT32_MAX;

    /// They last until the next call.
    Bytes take(std::size_t bytes);
    /// The same where the file may end, and then empty.
    Bytes take_unless_ended(std::size_t bytes);
    /// Learns the file's byte order from a word, if that is `magic` in either.
    bool adopt_order(Bytes word, std::uint32_t magic);

    template <typename Number>
    [[nodiscard]] Number number(Bytes bytes, std::size_t offset) const {
        if (bytes.size() < offset + sizeof(Number)) throw Damage("a block is too short for its kind");
        Number value = 0;
        __builtin_memcpy(&value, bytes.data() + offset, sizeof value);
        return swapped_ ? static_cast<Number>(__builtin_bswap64(value) >> (64 - 8 * sizeof value)) : value;
    }
    [[nodiscard]] std::uint16_t u16(Bytes bytes, std::size_t offset) const {
        return number<std::uint16_t>(bytes, offset);
    }
    [[nodiscard]] std::uint32_t u32(Bytes bytes, std::size_t offset) const {
        return number<std::uint32_t>(bytes, offset);
    }

  private:
    InputStream& input_;
    std::vector<std::uint8_t> buffer_;
    bool swapped_ = false;
};

/// Each reads the file's header, and throws Container::Damage.
std::unique_ptr<Container> open_pcap(InputStream& input);
std::unique_ptr<Container> open_pcapng(InputStream& input);

}  // namespace rpcscope::source::capture
