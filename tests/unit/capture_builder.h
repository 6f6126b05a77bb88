#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <string>

#include "unit/xdr_builder.h"

// Builds a big-endian pcap file of one client and one server, with a packet every 100 microseconds.
namespace rpcscope::test {

inline std::string text_of(const std::vector<std::uint8_t>& bytes) {
    return {bytes.begin(), bytes.end()};
}

inline std::string words(std::initializer_list<std::uint32_t> values) {
    return text_of(Xdr(values).bytes());
}

/// The message with its record marks.
inline std::string record(const Xdr& message, std::size_t fragment_bytes = SIZE_MAX) {
    std::string stream;
    for (std::string rest = text_of(message.bytes()); !rest.empty();) {
        const auto length = static_cast<std::uint32_t>(std::min(fragment_bytes, rest.size()));
        stream += words({length | (length == rest.size() ? 0x80000000U : 0)}) + rest.substr(0, length);
        rest.erase(0, length);
    }
    return stream;
}

class CaptureBuilder {
  public:
    enum Side : std::uint8_t { client, server };
    enum Flag : std::uint8_t { fin = 1, syn = 2, reset = 4, ack = 16 };

    struct Link {
        std::uint32_t type = 101;  ///< Raw IP.
        std::string header;
        bool ipv6 = false;
    };

    CaptureBuilder() : CaptureBuilder(Link{}) {}
    explicit CaptureBuilder(Link link)
        : file(words({0xa1b2c3d4, 0x00020004, 0, 0, 65535, link.type})), link_(std::move(link)) {}

    void connect() {
        tcp(client, "", syn);
        tcp(server, "", syn | ack);
    }

    void tcp(Side from, const std::string& data, std::uint32_t flags = ack) {
        ip(from, 6,
           words({ports(from), sequence[from], sequence[1 - from], 0x5000ffff | flags << 16, 0}) + data);
        sequence[from] += data.size() + ((flags & (syn | fin)) != 0 ? 1 : 0);
    }

    /// `fragment_bytes` must be a multiple of 8.
    void udp(Side from, const std::string& data, std::uint32_t fragment_bytes = 65528) {
        const std::string whole = words({ports(from), (8 + size_of(data)) << 16}) + data;
        for (std::uint32_t offset = 0; offset < whole.size(); offset += fragment_bytes) {
            if (offset > 0) --ip_id_;
            ip(from, 17, whole.substr(offset, fragment_bytes), offset,
               offset + fragment_bytes < whole.size());
        }
    }

    std::string file;
    std::uint32_t seconds = 1'700'000'000;
    std::uint32_t server_port = 2049;
    std::array<std::uint32_t, 2> sequence{1000, 0xffffffe0};  ///< Each side's next.

  private:
    static std::uint32_t size_of(const std::string& text) { return static_cast<std::uint32_t>(text.size()); }

    [[nodiscard]] std::uint32_t ports(Side from) const {
        constexpr std::uint32_t client_port = 900;
        return from == client ? client_port << 16 | server_port : server_port << 16 | client_port;
    }

    void ip(Side from, std::uint32_t protocol, const std::string& payload, std::uint32_t offset = 0,
            bool more = false) {
        const std::uint32_t source = from == client ? 7 : 1;
        const std::uint32_t destination = from == client ? 1 : 7;
        std::string frame = link_.header;
        ++ip_id_;
        if (link_.ipv6) {
            constexpr std::uint32_t fragment_header = 44;
            frame += words({0x60000000, (8 + size_of(payload)) << 16 | fragment_header << 8 | 64, 0x20010db8,
                            0, 0, source, 0x20010db8, 0, 0, destination,
                            protocol << 24 | offset | (more ? 1 : 0), ip_id_});
        } else {
            frame +=
                words({0x45000000 | (20 + size_of(payload)), ip_id_ << 16 | (more ? 0x2000 : 0) | offset / 8,
                       0x40000000 | protocol << 16, 0xc0000200 | source, 0xc0000200 | destination});
        }
        frame += payload;
        microseconds_ += 100;
        file += words({seconds + microseconds_ / 1'000'000, microseconds_ % 1'000'000, size_of(frame),
                       size_of(frame)}) +
                frame;
    }

    Link link_;
    std::uint32_t microseconds_ = 0;
    std::uint32_t ip_id_ = 0;
};

}  // namespace rpcscope::test
