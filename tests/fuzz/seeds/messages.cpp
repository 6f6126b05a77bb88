#include "fuzz/seeds/seeds.h"
#include "unit/capture_builder.h"
#include "unit/protocol/nfs4_samples.h"
#include "unit/rx_builder.h"

namespace rpcscope::fuzz {
namespace {

using namespace test;

constexpr char some_bytes_cut = 6;

std::string exchange(const Xdr& call, const Xdr& reply, bool on_back_channel = false) {
    const auto reply_words = static_cast<char>(reply.bytes().size() / 4);
    return std::string{static_cast<char>(on_back_channel), some_bytes_cut, reply_words} +
           text_of(reply.bytes()) + text_of(call.bytes());
}

std::string datagram(const RxBytes& bytes, char server_port = 0, char unseen_packets = 0) {
    return std::string{1, server_port, some_bytes_cut, unseen_packets, rx_flag::last} + text_of(bytes);
}

}  // namespace

Seeds framer_seeds() {
    const Xdr call = rpc_call(1, 100003, 3, 1, auth_sys(1000)).opaque("handle");
    const std::string proxy = text_of(Xdr{0x0d0a0d0a, 0x000d0a51, 0x5549540a, 0x2111000c, 1, 2, 3}.bytes());
    Seeds seeds{record(call) + record(call, 33), record(rpc_reply(1)) + record(rpc_reply(2).u32(0), 3),
                proxy + record(call), "junk" + record(call) + record(Xdr(call).append(filler(150)))};
    for (std::string& seed : seeds) seed.insert(0, 1, static_cast<char>(seed.size()));
    return seeds;
}

Seeds oncrpc_seeds() {
    const Xdr handle = Xdr{}.opaque("a file handle").append(filler(6));
    Seeds seeds;
    for (const std::uint32_t program : {100000, 100003, 100005, 100011, 100021, 100024, 100227, 400123}) {
        for (const std::uint32_t version : {1, 2, 3, 4}) {
            seeds.push_back(exchange(rpc_call(1, program, version, 1, auth_sys(1000)).append(handle),
                                     rpc_reply(1).words({0, 2})));
        }
    }
    for (const GssService service : {GssService::krb5, GssService::krb5i, GssService::krb5p}) {
        const Xdr call = rpc_call(1, 100003, 4, 1, auth_gss(service), gss_verifier());
        seeds.push_back(exchange(Xdr(call).append(with_integrity(compound(1, {sequence(), getattr}))),
                                 rpc_reply(1, 0, gss_verifier()).append(with_integrity({2}))));
    }
    seeds.push_back(exchange(rpc_call(1, 100003, 3, 0), {1, 1, 1, 1, 5}));
    seeds.push_back(
        exchange(rpc_call(1, 0x40000000, 1, 1).append(cb_compound({cb_recall})), rpc_reply(1), true));
    return seeds;
}

Seeds nfs4_seeds() {
    const Xdr failed = Xdr{10052}.opaque("tag").words({1, 53, 10052});
    Seeds seeds;
    for (const auto& [name, operation] : every_operation())
        seeds.push_back(exchange(compound(1, {sequence(), putfh("handle"), operation, getattr}), failed));
    for (const auto& [name, operation] : callback_operations())
        seeds.push_back(exchange(cb_compound({cb_sequence, operation, cb_recall}), failed, true));
    return seeds;
}

Seeds rx_seeds() {
    const Xdr fetch_status{132, 536870912, 1, 1};
    Seeds seeds{
        datagram(rx_ack({}, RxAck::Reason::out_of_sequence, 3, 7, "0101")),
        datagram(rx_abort({.flags = 0}, 110)),
        datagram(rx_data({.flags = rx_flag::client | rx_flag::jumbogram}, fetch_status), 0, 2),
        datagram(rx_data({.security_index = 2}, Xdr{16}.append(fetch_status))),
        datagram(rx_data({}, {204, 1, 536870912, 1, 1}), 1),
        datagram(rx_packet(RxType::challenge, {.call_number = 0, .flags = 0, .security_index = 2}, {1})),
        datagram(rx_packet(RxType::busy, {.flags = 0})),
        datagram(rx_packet(RxType::version, {}))};
    for (const std::uint16_t service : {1, 4, 50, 51, 52, 73})
        seeds.push_back(datagram(rx_data({.service = service}, fetch_status)));
    return seeds;
}

}  // namespace rpcscope::fuzz
