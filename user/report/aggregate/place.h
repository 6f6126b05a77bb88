#pragma once

#include <optional>
#include <utility>

#include "correlate/call_ref.h"
#include "events/stack.h"

namespace rpcscope::report {

/// A place in the code, and the kind of call that it was reached for.
struct Place {
    StackRef stack;
    std::optional<Procedure> procedure;

    /// `call` may be null.
    static Place of(const StackRef& stack, const correlate::CallRef* call) {
        return {stack, call != nullptr ? std::optional(call->procedure) : std::nullopt};
    }

    bool operator==(const Place&) const = default;

    template <typename Hash>
    friend Hash AbslHashValue(Hash hash, const Place& place) {
        return Hash::combine(std::move(hash), place.stack, place.procedure.value_or(Procedure{}));
    }
};

}  // namespace rpcscope::report
