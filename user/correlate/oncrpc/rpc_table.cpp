#include "correlate/oncrpc/rpc_table.h"

#include <algorithm>

#include "base/hash.h"

namespace rpcscope::correlate {
namespace {

// The main operation is left out, since two copies need not be cut off at the same byte.
bool same_procedure(const Procedure& left, const Procedure& right) {
    return left.program == right.program && left.version == right.version && left.number == right.number;
}

std::uint64_t orphan_key(const CallRef& id) {
    return stable_hash(id.flow.peer.address, id.pid, id.xid, id.role);
}

template <typename Index>
RpcCallHandle look_up(const Index& index, std::uint64_t key) {
    const auto found = index.find(key);
    return found == index.end() ? nullptr : found->second;
}

template <typename Index>
void erase_own(Index& index, std::uint64_t key, const RpcCall& call) {
    const auto found = index.find(key);
    if (found != index.end() && found->second.get() == &call) index.erase(found);
}

}  // namespace

RpcCall::Route RpcTable::route_of(const CallRef& id) {
    const auto& [serial, role, pid, flow, procedure, xid] = id;
    // A UDP server can answer from another socket than the one it read, and its address may be a wildcard.
    const bool is_udp = flow.transport == Transport::udp;
    const std::uint64_t sender =
        is_udp ? stable_hash(flow.peer, role, pid, role == Role::client ? flow.local.port : 0)
               : stable_hash(flow.peer, role, flow.local, pid);
    return {is_udp ? stable_hash(sender, xid) : stable_hash(flow.peer, xid, role, flow.local, flow.socket),
            {sender, xid},
            flow.socket};
}

std::uint64_t RpcTable::slot_key_of(const RpcCallHeader& header, const CallRef& id) {
    return header.slot_fingerprint == 0 ? 0 : stable_hash(header.slot_fingerprint, id.pid, id.role);
}

RpcCallHandle RpcTable::find(const RpcCall::Route& route) const {
    return look_up(by_route_, route.key);
}

RpcCallHandle RpcTable::find_original(const CallRef& id, const RpcCall::Route& route,
                                      std::uint64_t slot_key) const {
    const auto if_same = [&](RpcCallHandle call) {
        return call && same_procedure(call->call.id.procedure, id.procedure) ? std::move(call) : nullptr;
    };
    if (RpcCallHandle call = if_same(find(route))) return call;
    if (RpcCallHandle call = slot_key != 0 ? look_up(by_slot_, slot_key) : nullptr) return call;
    return orphans_.empty() ? nullptr : if_same(look_up(orphans_, orphan_key(id)));
}

bool RpcTable::was_answered(const CallRef& id, const RpcCall::Route& route, std::uint64_t slot_key) {
    const auto answered = [&](const AnsweredCalls::Key& key) {
        const Procedure* procedure = answered_.find(key);
        return procedure != nullptr && same_procedure(*procedure, id.procedure);
    };
    return answered(route.sender_key) || (slot_key != 0 && answered({slot_key})) ||
           (has_answered_orphan_ && answered({orphan_key(id)}));
}

bool RpcTable::add(const RpcCallHandle& call, const RpcCall::Route& route) {
    constexpr std::size_t most_routes = 8;
    if (std::ranges::count(call->routes, route.key, &RpcCall::Route::key) > 0) return false;
    if (call->routes.size() >= most_routes) {
        erase_own(by_route_, call->routes.front().key, *call);
        call->routes.erase(call->routes.begin());
    }
    call->routes.push_back(route);
    by_route_[route.key] = call;
    if (call->slot_key != 0) by_slot_[call->slot_key] = call;
    return true;
}

void RpcTable::orphan(const RpcCallHandle& call) {
    orphans_[orphan_key(call->call.id)] = call;
}

void RpcTable::adopt(RpcCall& call) {
    erase_own(orphans_, orphan_key(call.call.id), call);
}

void RpcTable::remove(RpcCall& call) {
    for (const RpcCall::Route& route : call.routes) erase_own(by_route_, route.key, call);
    if (call.slot_key != 0) erase_own(by_slot_, call.slot_key, call);
    if (call.closed_at) adopt(call);
}

void RpcTable::remember_answer(const CallRef& id, const RpcCall::Route& route, std::uint64_t slot_key) {
    answered_.add(route.sender_key, id.procedure);
    if (slot_key != 0) answered_.add({slot_key}, id.procedure);
}

void RpcTable::remember_answer(const RpcCall& call, bool used_its_slot) {
    for (const RpcCall::Route& route : call.routes)
        remember_answer(call.call.id, route, used_its_slot ? call.slot_key : 0);
    // The client closed first, so it may never have had the reply.
    if (!call.closed_at) return;
    answered_.add({orphan_key(call.call.id)}, call.call.id.procedure);
    has_answered_orphan_ = true;
}

std::vector<OpenCallHandle> RpcTable::all() const {
    std::vector<OpenCallHandle> calls;
    calls.reserve(by_route_.size());
    for (const auto& [key, call] : by_route_) calls.push_back(call);
    std::ranges::sort(calls, {}, [](const OpenCallHandle& call) { return call->call.id.serial; });
    calls.erase(std::unique(calls.begin(), calls.end()), calls.end());
    return calls;
}

}  // namespace rpcscope::correlate
