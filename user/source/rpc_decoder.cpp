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

bool RpcDecoder::decode_call(std::span<const std::uint8_t> head, RpcMessage& message) {
    const Transfer& transfer = message.transfer;
    const Direction* forward = nfs4_connections_.find(transfer.flow.socket);
    const auto call =
        protocol::oncrpc::decode_call(head, forward != nullptr && *forward != transfer.direction);
    if (!call) return false;
    if (forward == nullptr && transfer.flow.transport == Transport::tcp &&
        call->procedure.program == nfs_program && call->procedure.version == 4) {
        nfs4_connections_.insert(transfer.flow.socket, transfer.direction);
    }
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
