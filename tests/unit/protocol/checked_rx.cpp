#include "unit/protocol/checked_rx.h"

#include <gtest/gtest.h>

#include "bpf/recognise.h"
#include "unit/protocol/agreement.h"

namespace rpcscope::test {

std::optional<RxPacket> checked_rx(const RxBytes& bytes, Ports ports) {
    rx::Datagram datagram{.head = bytes,
                          .length = static_cast<std::uint32_t>(bytes.size()),
                          .source_port = ports.source,
                          .destination_port = ports.destination};
    if (const auto offset = last_jumbo_header_offset(datagram.length))
        datagram.last_jumbo_flags = bytes.at(offset);
    const std::optional<RxPacket> whole = rx::decode(datagram);

    for (auto end = bytes.begin(); end != bytes.end(); ++end) {
        const RxBytes prefix(bytes.begin(), end);  // A copy, so that a sanitizer sees a read past it.
        datagram.head = prefix;
        const std::optional<RxPacket> part = rx::decode(datagram);
        EXPECT_TRUE(!part || (whole && agrees(*part, *whole))) << "with " << prefix.size() << " bytes";
    }
    return whole;
}

}  // namespace rpcscope::test
