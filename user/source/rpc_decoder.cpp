#include "source/rpc_decoder.h"

#include "base/hash.h"

namespace rpcscope::source {
namespace {

constexpr std::uint32_t nfs_program = 100003;

std::uint64_t context_key(const Flow& flow, std::uint32_t xid, bool call_is_inbound) {
    return stable_hash(flow.socket, flow.peer, xid, call_is_inbound);
}

}  // namespace

bool RpcDecoder::decode(std::span<const std::uint8_t> head, RpcMessage& message) {
    const auto preamble = protocol::oncrpc::decode_preamble(head);
    if (!preamble) return false;
    return preamble->type == protocol::oncrpc::MessageType::call ? decode_call(head, message)
                                                                 : decode_reply(head, preamble->xid, message);
}

bool RpcDecoder::decode(std::span<const std::uint8_t> call_head, std::span<const std::uint8_t> reply_head,
                        OrdinaryCall& event) {
    const auto call = read_call(call_head, event.flow, Direction::inbound);
    if (!call) return false;
    const auto reply = protocol::oncrpc::decode_reply(
        reply_head, protocol::oncrpc::ReplyContext{call->procedure, call->protection});
    if (!reply) return false;
    event.call = *call;
    event.reply = *reply;
    return true;
}

bool RpcDecoder::awaits(const Flow& flow, Direction direction, std::uint32_t xid) const {
    return open_calls_.find(context_key(flow, xid, direction == Direction::outbound)) != nullptr;
}

std::optional<RpcCallHeader> RpcDecoder::read_call(std::span<const std::uint8_t> head, const Flow& flow,
                                                   Direction direction) {
    const Direction* forward = nfs4_connections_.find(flow.socket);
    std::span<const std::uint8_t> handle;
    auto call = protocol::oncrpc::decode_call(head, forward != nullptr && *forward != direction, &handle);
    if (handles_ != nullptr && call && call->ganesha_file)
        handles_->touch(call->ganesha_file->hash).assign(handle.begin(), handle.end());
    if (call && forward == nullptr && flow.transport == Transport::tcp &&
        call->procedure.program == nfs_program && call->procedure.version == 4) {
        nfs4_connections_.insert(flow.socket, direction);
    }
    return call;
}

bool RpcDecoder::decode_call(std::span<const std::uint8_t> head, RpcMessage& message) {
    const Transfer& transfer = message.transfer;
    const auto call = read_call(head, transfer.flow, transfer.direction);
    if (!call) return false;
    OpenCall& open =
        open_calls_.touch(context_key(transfer.flow, call->xid, transfer.direction == Direction::inbound));
    open.context = {call->procedure, call->protection};
    if (message.progress != RpcMessage::Progress::finished) ++open.copies;
    message.header = *call;
    return true;
}

bool RpcDecoder::decode_reply(std::span<const std::uint8_t> head, std::uint32_t xid, RpcMessage& message) {
    const Transfer& transfer = message.transfer;
    const std::uint64_t key = context_key(transfer.flow, xid, transfer.direction == Direction::outbound);
    OpenCall* open = open_calls_.find(key);
    const auto reply =
        protocol::oncrpc::decode_reply(head, open != nullptr ? std::optional(open->context) : std::nullopt);
    if (!reply) return false;
    if (open != nullptr && message.progress != RpcMessage::Progress::begun && open->copies-- <= 1)
        open_calls_.erase(key);
    message.header = *reply;
    return true;
}

}  // namespace rpcscope::source
