#pragma once

#include <algorithm>
#include <tuple>

#include "events/rpc_header.h"
#include "events/rx_packet.h"
#include "unit/layers.h"

// Whether each value decoded from the start of a message is the whole message's, or "unknown".
namespace rpcscope::test {

template <typename Value>
bool right_or_unknown(const Value& seen, const Value& right, const Value& unknown = {}) {
    return seen == right || seen == unknown;
}

inline bool agrees(const RpcCallHeader& part, const RpcCallHeader& whole) {
    Procedure completed = part.procedure;
    if (completed.operation == Procedure::truncated_operation)
        completed.operation = whole.procedure.operation;
    const auto seen = part.operations.seen();
    return part.xid == whole.xid && completed == whole.procedure && right_or_unknown(part.uid, whole.uid) &&
           right_or_unknown(part.minor_version, whole.minor_version) &&
           right_or_unknown(part.file_handle_hash, whole.file_handle_hash) &&
           right_or_unknown(part.slot_fingerprint, whole.slot_fingerprint) &&
           right_or_unknown(part.protection, whole.protection, BodyProtection::unknown) &&
           seen.size() <= whole.operations.count &&
           std::equal(seen.begin(), seen.end(), whole.operations.numbers.begin());
}

inline bool agrees(const RpcReplyHeader& part, const RpcReplyHeader& whole) {
    return part.xid == whole.xid && right_or_unknown(part.status, whole.status, {Status::Table::unknown}) &&
           right_or_unknown(part.sequence_failed, whole.sequence_failed) &&
           right_or_unknown(part.slots, whole.slots);
}

inline bool agrees(const RxRequest& part, const RxRequest& whole) {
    return (!part.volume || part.volume == whole.volume) && (!part.fid || part.fid == whole.fid) &&
           (part.transaction == 0 || part.transaction == whole.transaction) &&
           (part.procedure == whole.procedure || part.procedure.form == Procedure::Form::unseen);
}

inline bool agrees(const RxData& part, const RxData& whole) {
    const auto shape = [](const RxData& data) {
        return std::tie(data.sequence, data.packets, data.last, data.bytes, data.procedure.program);
    };
    return shape(part) == shape(whole) && agrees(part.request(), whole.request());
}

inline bool agrees(const RxAck& part, const RxAck& whole) {
    const std::size_t unseen = whole.received.size() - part.count;
    return part.reason == whole.reason && part.first_packet == whole.first_packet &&
           part.echoed_serial == whole.echoed_serial && part.count <= whole.count &&
           part.received == (whole.received << unseen >> unseen);
}

inline bool agrees(const RxAbort& part, const RxAbort& whole) {
    return part.code == whole.code;
}

inline bool agrees(RxSignal part, RxSignal whole) {
    return part == whole;
}

inline bool agrees(const RxPacket& part, const RxPacket& whole) {
    const auto header = [](const RxPacket& packet) {
        return std::tie(packet.epoch, packet.cid, packet.call_number, packet.serial, packet.from_client);
    };
    const auto body_agrees = [&]<typename Body>(const Body& body) {
        return agrees(body, std::get<Body>(whole.body));
    };
    return header(part) == header(whole) && std::visit(body_agrees, part.body);
}

}  // namespace rpcscope::test
