#include "serve/flight/open_calls.h"

#include "events/hash.h"

namespace rpcscope {
namespace {

// Without the socket, since a UDP server can answer from another than the one it read.
std::uint64_t rpc_key(std::uint32_t pid, const Flow& flow, std::uint32_t xid, bool served) {
    return StableHash().add(flow.peer).add(pid, xid).add(flow.local.port, served ? 1 : 0).value();
}

std::uint64_t rx_key(const Flow& flow, const RxDetails& call, bool served) {
    return StableHash()
        .add(flow.socket)
        .add(call.epoch, call.cid)
        .add(call.call_number, served ? 1 : 0)
        .value();
}

std::uint64_t key_of(const Call& call) {
    const CallRef& id = call.id;
    const bool served = id.role == Role::server;
    return call.rx ? rx_key(id.flow, *call.rx, served) : rpc_key(id.pid, id.flow, id.xid, served);
}

bool is_keep_alive(const RxMessage& message) {
    const auto* ack = std::get_if<RxAck>(&message.packet.body);
    return ack != nullptr &&
           (ack->reason == RxAck::Reason::ping || ack->reason == RxAck::Reason::ping_response);
}

}  // namespace

OpenCalls::Kept* OpenCalls::find(std::uint64_t key, bool may_begin) {
    if (const auto known = calls_.find(key); known != calls_.end()) return &known->second;
    if (!may_begin || calls_.size() >= most_calls) return nullptr;
    Kept& call = calls_[key];
    if (!spare_.empty()) {
        call.messages = std::move(spare_.back());
        spare_.pop_back();
    }
    return &call;
}

std::uint64_t OpenCalls::note(const RpcMessage& message, std::uint64_t number) {
    const Transfer& transfer = message.transfer;
    const bool is_request = std::holds_alternative<RpcCallHeader>(message.header);
    const std::uint32_t xid = std::visit([](const auto& header) { return header.xid; }, message.header);
    const std::uint64_t key =
        rpc_key(transfer.pid, transfer.flow, xid, is_request == (transfer.direction == Direction::inbound));
    Kept* call = find(key, is_request);
    if (call == nullptr) return key;
    const bool is_continued = message.progress == RpcMessage::Progress::finished && call->requests != 0;
    if (is_request && !is_continued) ++call->requests;
    if (call->messages.size() < most_messages) {
        call->messages.push_back({number, message});
    } else if (!is_request) {
        call->has_gap = true;
    }
    return key;
}

std::uint64_t OpenCalls::note(const RxMessage& message, std::uint64_t number) {
    const RxPacket& packet = message.packet;
    const bool served = packet.from_client == (message.transfer.direction == Direction::inbound);
    const std::uint64_t key =
        rx_key(message.transfer.flow, {packet.epoch, packet.cid, packet.call_number}, served);
    const auto* data = std::get_if<RxData>(&packet.body);
    Kept* call = find(key, packet.from_client && data != nullptr && data->sequence == 1);
    if (call == nullptr) return key;
    std::vector<Numbered>& kept = call->messages;
    // They go on for as long as a stall does, and the latest shows that the call is alive.
    if (kept.size() > most_messages / 2 && is_keep_alive(message)) {
        const auto* previous = std::get_if<RxMessage>(&kept.back().event);
        if (previous != nullptr && is_keep_alive(*previous)) kept.pop_back();
    }
    call->has_gap = call->has_gap || kept.size() == most_messages;
    if (!call->has_gap) kept.push_back({number, message});
    return key;
}

void OpenCalls::erase(Calls::iterator call) {
    call->second.messages.clear();
    spare_.push_back(std::move(call->second.messages));
    calls_.erase(call);
}

void OpenCalls::forget(const Call& ended) {
    if (const auto known = calls_.find(key_of(ended)); known != calls_.end()) erase(known);
}

bool OpenCalls::contains(const Call& call) const {
    return contains(key_of(call));
}

void OpenCalls::keep_only(const std::vector<Call>& open) {
    for (const Call& call : open) {
        // After a copy on another connection, the reply would not find the call as it was kept.
        if (Kept* kept = find(key_of(call), false))
            kept->is_wanted = !kept->has_gap && (call.rx || kept->requests == call.resends + 1);
    }
    for (auto next = calls_.begin(); next != calls_.end();) {
        const auto call = next++;
        if (!std::exchange(call->second.is_wanted, false)) erase(call);
    }
}

std::vector<Numbered> OpenCalls::messages() const {
    std::vector<Numbered> all;
    for (const auto& [key, call] : calls_) all.insert(all.end(), call.messages.begin(), call.messages.end());
    return all;
}

}  // namespace rpcscope
