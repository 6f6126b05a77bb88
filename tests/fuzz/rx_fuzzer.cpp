// Input: a byte for each of the two ports, how many bytes to cut, and how many jumbogram packets follow
// unseen; the last packet's flags; then the start of a datagram.
#include "bpf/recognise.h"
#include "fuzz/fuzz.h"
#include "protocol/names.h"
#include "protocol/rx/rx.h"
#include "unit/protocol/agreement.h"

namespace rpcscope::fuzz {
namespace {

void check_body(const RxRequest& request, std::uint32_t /*length*/) {
    require(!request.fid || request.fid->volume == request.volume, "a file is in its call's volume");
}

void check_body(const RxData& data, std::uint32_t length) {
    require(data.packets >= 1 && data.sequence >= 1 && data.sequence + (data.packets - 1U) >= data.sequence,
            "sequence numbers start at 1 and do not wrap");
    require(RX_HEADER_BYTES + data.bytes + (data.packets - 1U) * RX_JUMBO_HEADER_BYTES == length,
            "data and headers add up to the datagram");
    require(!program_name(data.procedure).empty() && !procedure_name(data.procedure).empty(),
            "a call has a name");
    check_body(data.request(), length);
}

void check_body(const RxAck& ack, std::uint32_t /*length*/) {
    require((ack.received >> ack.count).none(), "an ACK covers only the packets that it lists");
}

void check_body(const RxAbort& abort, std::uint32_t /*length*/) {
    require(!status_name({Status::Table::rx, abort.code}).value_or("").empty(), "an abort has a name");
}

void check_body(RxSignal /*signal*/, std::uint32_t /*length*/) {}

void run(View input) {
    constexpr std::uint16_t first_afs_port = 7000;
    rx::Datagram datagram;
    datagram.source_port = first_afs_port + take_byte(input);
    datagram.destination_port = first_afs_port + take_byte(input);
    const std::size_t cut = take_byte(input);
    datagram.length = take_byte(input) * (RX_JUMBO_DATA_BYTES + RX_JUMBO_HEADER_BYTES);
    datagram.last_jumbo_flags = take_byte(input);
    datagram.length += input.size();

    datagram.head = input;
    const auto whole = rx::decode(datagram);
    const Bytes start = copy_of(input.first(input.size() - std::min(cut, input.size())));
    datagram.head = start;
    const auto part = rx::decode(datagram);
    require(!part || (whole && test::agrees(*part, *whole)), "a datagram's start gives no wrong value");
    if (!whole) return;
    require(!rx::is_ignored(input), "a decoded packet is not also ignored");
    std::visit([&](const auto& body) { check_body(body, datagram.length); }, whole->body);
}

}  // namespace
}  // namespace rpcscope::fuzz

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
    rpcscope::fuzz::run({data, size});
    return 0;
}
