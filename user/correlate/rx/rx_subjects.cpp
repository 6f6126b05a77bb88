#include "correlate/rx/rx_subjects.h"

#include "base/hash.h"

namespace rpcscope::correlate {
namespace {

std::uint64_t sealed_key(std::uint32_t pid, const auto& numbers) {
    return stable_hash(pid, numbers.epoch, numbers.cid, numbers.call_number);
}

// A transaction belongs to its volserver, and can be used on any connection.
std::uint64_t transaction_key(const Call& call, std::uint32_t transaction) {
    const Flow& flow = call.id.flow;
    const Endpoint& server = call.id.role == Role::server ? flow.local : flow.peer;
    return stable_hash(call.id.pid, flow.socket, server, transaction);
}

}  // namespace

void RxSubjects::note_first_packet(RxCall& call, const RxMessage& message) {
    const auto& data = std::get<RxData>(message.packet.body);
    if (!message.packet.from_client) {
        if (call.opens_transaction && call.call.object && data.transaction != 0)
            transaction_volumes_.insert(transaction_key(call.call, data.transaction), *call.call.object);
        return;
    }
    if (call.has_request || data.procedure.form == Procedure::Form::unseen) return;
    call.has_request = true;
    apply(data.request(), call.call);
    // Never for an unsealed request, whose reply is ciphertext.
    call.opens_transaction = data.step == TransactionStep::opens;
    call.is_sealed = call.is_served() && data.procedure.form == Procedure::Form::encrypted;
    if (!call.is_sealed) return;
    SealedCalls& same = sealed_[sealed_key(call.call.id.pid, message.packet)];
    same.only = ++same.count == 1 ? &call : nullptr;
}

void RxSubjects::note_unsealed(const RxMessage& message) {
    const auto found = sealed_.find(sealed_key(message.transfer.pid, message.packet));
    if (found != sealed_.end() && found->second.only != nullptr)
        apply(std::get<RxRequest>(message.packet.body), found->second.only->call);
}

void RxSubjects::forget(const RxCall& call) {
    if (!call.is_sealed || !call.call.rx) return;
    const auto found = sealed_.find(sealed_key(call.call.id.pid, *call.call.rx));
    if (found != sealed_.end() && --found->second.count == 0) sealed_.erase(found);
}

void RxSubjects::apply(const RxRequest& request, Call& call) {
    call.id.procedure = request.procedure;
    call.object = request.volume;
    call.fid = request.fid;
    if (request.transaction == 0) return;
    const std::uint64_t key = transaction_key(call, request.transaction);
    if (request.volume) {
        // It is from a checkpoint, which leaves out the call that opened the transaction.
        transaction_volumes_.insert(key, *request.volume);
    } else if (const std::uint32_t* volume = transaction_volumes_.find(key)) {
        call.object = *volume;
    }
    if (request.step == TransactionStep::ends) transaction_volumes_.erase(key);
}

}  // namespace rpcscope::correlate
