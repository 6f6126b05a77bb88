// The layouts are those of draft-ietf-opsawg-pcapng.
#include <fmt/core.h>

#include "source/capture/container.h"

namespace rpcscope::source::capture {
namespace {

class Pcapng final : public Container {
  public:
    explicit Pcapng(InputStream& input) : Container(input) {
        Frame none;
        read_block(take(block_start_bytes), none);
    }

    bool next(Frame& frame) override {
        for (;;) {
            const Bytes start = take_unless_ended(block_start_bytes);
            if (start.empty()) return false;
            if (read_block(start, frame)) return true;
        }
    }

    [[nodiscard]] bool has_several_ports() const override { return interfaces_.size() > 1; }

    [[nodiscard]] std::uint64_t dropped() const override {
        std::uint64_t total = dropped_in_earlier_sections_;
        for (const Interface& interface : interfaces_)
            total += std::max(interface.dropped_by_card + interface.dropped_by_system, interface.gaps);
        return total;
    }

  private:
    enum BlockType : std::uint32_t {
        interface_description = 1,
        obsolete_packet = 2,
        simple_packet = 3,
        interface_statistics = 5,
        enhanced_packet = 6,
        section_header = 0x0a0d0d0a,
    };
    struct Interface {
        std::uint16_t link_type = 0;
        std::uint32_t snap_length = 0;
        std::uint64_t ticks_per_second = 1'000'000;
        std::int64_t offset_seconds = 0;
        std::uint64_t dropped_by_card = 0;
        std::uint64_t dropped_by_system = 0;
        std::uint64_t gaps = 0;  ///< The same losses, as its packets tell of them.
    };

    /// The type and the length.
    static constexpr std::size_t block_start_bytes = 8;
    static constexpr std::size_t most_interfaces = 65536;

    /// True if it was a packet.
    bool read_block(Bytes start, Frame& frame) {
        const std::uint32_t type = u32(start, 0);
        std::uint32_t length = u32(start, 4);
        std::size_t taken = block_start_bytes;
        if (type == section_header) {
            const Bytes magic = take(sizeof(std::uint32_t));
            const std::uint32_t in_old_order = u32(magic, 0);
            if (!adopt_order(magic, 0x1a2b3c4d)) throw Damage("a section has no byte order");
            if (in_old_order != u32(magic, 0)) length = __builtin_bswap32(length);
            taken += magic.size();
        }
        if (length < taken + sizeof length || length % 4 != 0 || length > longest_record)
            throw Damage(fmt::format("a block claims {} bytes", length));
        const Bytes rest = take(length - taken);
        const Bytes body = rest.first(rest.size() - sizeof length);
        if (u32(rest, body.size()) != length) throw Damage("the two lengths of a block differ");

        switch (type) {
            case section_header: start_section(body); return false;
            case interface_description: add_interface(body); return false;
            case interface_statistics: read_statistics(body); return false;
            case obsolete_packet:
            case enhanced_packet: frame = timed_packet(body, type == enhanced_packet); return true;
            case simple_packet: frame = untimed_packet(body); return true;
            default: return false;
        }
    }

    void start_section(Bytes body) {
        if (u16(body, 0) != 1) throw Damage(fmt::format("its version is {}, not 1", u16(body, 0)));
        dropped_in_earlier_sections_ = dropped();
        interfaces_.clear();
    }

    template <typename Visitor>
    void for_each_option(Bytes body, std::size_t offset, Visitor visit) const {
        while (offset + 4 <= body.size() && u16(body, offset) != 0) {
            const std::size_t length = u16(body, offset + 2);
            if (offset + 4 + length > body.size()) throw Damage("an option is longer than its block");
            visit(u16(body, offset), body.subspan(offset + 4, length));
            offset += 4 + padded(length);
        }
    }

    static std::size_t padded(std::size_t bytes) { return (bytes + 3) / 4 * 4; }

    static std::uint64_t ticks_per_second(std::uint8_t resolution) {
        const std::uint64_t base = (resolution & 0x80) != 0 ? 2 : 10;
        std::uint64_t ticks = 1;
        for (int power = resolution & 0x7f; power > 0; --power) {
            if (__builtin_mul_overflow(ticks, base, &ticks))
                throw Damage("an interface has an impossible resolution of time");
        }
        return ticks;
    }

    void add_interface(Bytes body) {
        enum Option : std::uint8_t { if_tsresol = 9, if_tsoffset = 14 };
        if (interfaces_.size() == most_interfaces) throw Damage("it has over 65,536 interfaces");
        Interface interface { u16(body, 0), u32(body, 4) != 0 ? u32(body, 4) : no_snap_length };
        for_each_option(body, 8, [&](std::uint16_t code, Bytes value) {
            if (code == if_tsresol)
                interface.ticks_per_second = ticks_per_second(number<std::uint8_t>(value, 0));
            if (code == if_tsoffset)
                interface.offset_seconds = static_cast<std::int64_t>(number<std::uint64_t>(value, 0));
        });
        interfaces_.push_back(interface);
    }

    Interface& interface_at(std::uint32_t port) {
        if (port >= interfaces_.size()) throw Damage(fmt::format("interface {} is not described", port));
        return interfaces_[port];
    }

    /// All ones stands for "not known".
    [[nodiscard]] std::uint64_t count_in(Bytes value) const {
        const auto count = number<std::uint64_t>(value, 0);
        return count == UINT64_MAX ? 0 : count;
    }

    // The counts run from the start of the capture.
    void read_statistics(Bytes body) {
        enum Option : std::uint8_t { isb_ifdrop = 5, isb_osdrop = 7 };
        Interface& interface = interface_at(u32(body, 0));
        for_each_option(body, 12, [&](std::uint16_t code, Bytes value) {
            if (code == isb_ifdrop) interface.dropped_by_card = count_in(value);
            if (code == isb_osdrop) interface.dropped_by_system = count_in(value);
        });
    }

    static Time time_at(std::uint64_t ticks, const Interface& interface) {
        const __int128 seconds = __int128{ticks / interface.ticks_per_second} + interface.offset_seconds;
        if (seconds < 0 || seconds > UINT32_MAX) throw Damage("a packet's time is not from 1970 to 2106");
        const __int128 nanoseconds =
            __int128{ticks % interface.ticks_per_second} * 1'000'000'000 / interface.ticks_per_second;
        return Time(Duration(static_cast<std::int64_t>(seconds * 1'000'000'000 + nanoseconds)));
    }

    Frame timed_packet(Bytes body, bool enhanced) {
        constexpr std::size_t header_bytes = 20;
        constexpr std::uint16_t epb_dropcount = 4;
        const std::uint32_t port = enhanced ? u32(body, 0) : u16(body, 0);
        Interface& interface = interface_at(port);
        const std::uint32_t captured = u32(body, 12);
        const std::uint32_t length = std::max(u32(body, 16), captured);
        if (captured > body.size() - header_bytes) throw Damage("a packet is longer than its block");
        if (!enhanced && u16(body, 2) != UINT16_MAX) interface.gaps += u16(body, 2);
        for_each_option(body, header_bytes + padded(captured), [&](std::uint16_t code, Bytes value) {
            if (enhanced && code == epb_dropcount) interface.gaps += count_in(value);
        });
        latest_ = time_at(std::uint64_t{u32(body, 4)} << 32 | u32(body, 8), interface);
        return {latest_,
                {body.subspan(header_bytes, captured), length},
                interface.link_type,
                port,
                interface.snap_length};
    }

    Frame untimed_packet(Bytes body) {
        const Interface& interface = interface_at(0);
        const std::uint32_t length = u32(body, 0);
        const Bytes data = body.subspan(sizeof length);
        const auto captured = std::min<std::size_t>({length, interface.snap_length, data.size()});
        return {latest_, {data.first(captured), length}, interface.link_type,
                0,       interface.snap_length,          false};
    }

    std::vector<Interface> interfaces_;
    std::uint64_t dropped_in_earlier_sections_ = 0;
    Time latest_{};
};

}  // namespace

std::unique_ptr<Container> open_pcapng(InputStream& input) {
    return std::make_unique<Pcapng>(input);
}

}  // namespace rpcscope::source::capture
