#pragma once

#include <absl/container/flat_hash_map.h>

#include <cstdint>
#include <vector>

#include "correlate/oncrpc/rpc_call.h"
#include "events/traffic.h"

namespace rpcscope::correlate {

/// The open ONC RPC calls and the recently answered ones: which call a message belongs to, or is a copy of.
class RpcTable {
  public:
    /// How a call and its reply are looked up.
    static RpcCall::Route route_of(const CallRef& id);
    /// 0 for a call without an NFSv4.1 slot.
    static std::uint64_t slot_key_of(const RpcCallHeader& header, const CallRef& id);

    [[nodiscard]] std::size_t size() const { return by_route_.size(); }
    [[nodiscard]] RpcCallHandle find(const RpcCall::Route& route) const;
    /// The open call of which this one is a copy.
    [[nodiscard]] RpcCallHandle find_original(const CallRef& id, const RpcCall::Route& route,
                                              std::uint64_t slot_key) const;
    /// True if this is a copy of a call that has been answered.
    bool was_answered(const CallRef& id, const RpcCall::Route& route, std::uint64_t slot_key);
    /// True if it is a copy of nothing, and no open call has its XID.
    bool is_new(const CallRef& id, const RpcCall::Route& route, std::uint64_t slot_key) {
        return (by_route_.empty() || !(find(route) || find_original(id, route, slot_key))) &&
               !was_answered(id, route, slot_key);
    }
    /// What a reply with no open call answered the first time.
    const Procedure* answered_procedure(const RpcCall::Route& route) {
        return answered_.find(route.sender_key);
    }

    /// False if the call had that route already.
    bool add(const RpcCallHandle& call, const RpcCall::Route& route);
    /// Its connection has closed, so a copy may come from any port of the same address.
    void orphan(const RpcCallHandle& call);
    /// A copy has come, so it is no orphan any more.
    void adopt(RpcCall& call);
    void remove(RpcCall& call);
    void remember_answer(const RpcCall& call, bool used_its_slot);
    /// The same for a call that was never open. `slot_key` is 0 if it used no slot.
    void remember_answer(const CallRef& id, const RpcCall::Route& route, std::uint64_t slot_key);
    void forget_answers() { answered_.clear(); }
    /// Forgets the answers that came before the previous time.
    void age_answers() { answered_.age(); }

    /// Oldest first.
    [[nodiscard]] std::vector<OpenCallHandle> all() const;

  private:
    using Index = absl::flat_hash_map<std::uint64_t, RpcCallHandle>;

    Index by_route_;
    Index by_slot_;
    Index orphans_;
    bool has_answered_orphan_ = false;
    AnsweredCalls answered_;
};

}  // namespace rpcscope::correlate
