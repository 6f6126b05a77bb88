#pragma once

#include <cstdint>
#include <optional>

#include "events/address.h"
#include "events/procedure.h"

namespace rpcscope {

enum class Role : std::uint8_t { server, client, wire };

/// Enough of a call to name it, and to find its own record.
struct CallRef {
    std::uint64_t serial = 0;  ///< Unique among the calls of one trace, from 1.
    Role role = Role::server;
    std::uint32_t pid = 0;
    Flow flow;
    Procedure procedure;
    std::uint32_t xid = 0;  ///< ONC RPC only.
};

/// What a thread was working on at some moment. It can be filled in later; results are held back until then.
struct Work {
    std::optional<CallRef> call;
    bool settled = false;
};

}  // namespace rpcscope
