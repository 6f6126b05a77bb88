#pragma once

#include <absl/container/flat_hash_map.h>

#include <cstdint>
#include <vector>

#include "correlate/call.h"
#include "events/event.h"

namespace rpcscope {

/// An event, and its place in the stream.
struct Numbered {
    std::uint64_t number = 0;
    Event event;
};

/// Keeps the messages of each call until it ends, so that a recording can begin long after the call did.
class OpenCalls {
  public:
    static constexpr std::size_t most_calls = 2048;
    static constexpr std::size_t most_messages = 24;

    /// Each returns the key of the message's call.
    std::uint64_t note(const RpcMessage& message, std::uint64_t number);
    std::uint64_t note(const RxMessage& message, std::uint64_t number);
    void forget(const Call& ended);

    /// Forgets all but these calls, and any of them that the messages kept would not tell truly.
    void keep_only(const std::vector<Call>& open);
    [[nodiscard]] bool contains(std::uint64_t key) const { return calls_.contains(key); }
    [[nodiscard]] bool contains(const Call& call) const;
    /// In no order.
    [[nodiscard]] std::vector<Numbered> messages() const;

  private:
    struct Kept {
        std::vector<Numbered> messages;
        std::uint32_t requests = 0;  ///< ONC RPC: the call and its copies.
        bool has_gap = false;
        bool is_wanted = false;
    };
    using Calls = absl::flat_hash_map<std::uint64_t, Kept>;

    Kept* find(std::uint64_t key, bool may_begin);
    void erase(Calls::iterator call);

    Calls calls_;
    std::vector<std::vector<Numbered>> spare_;  ///< So that a call allocates nothing.
};

}  // namespace rpcscope
