#pragma once

#include <absl/functional/function_ref.h>

#include <cstddef>
#include <cstdint>
#include <string>

#include "events/stack.h"

namespace rpcscope::source {

/// What the innermost frames say about a futex wait.
enum class FutexCaller : std::uint8_t {
    unknown,
    mutex,
    rwlock,
    condition,
    allocator,
    allocator_mutex,  ///< An allocator's lock that is a pthread mutex, and so records its owner.
    not_a_lock,
};

/// The symbol that follows a frame's code in its file. The innermost frame is number 0.
using SymbolAfterFrame = absl::FunctionRef<std::string(std::size_t)>;

FutexCaller futex_caller(const Stack& stack, SymbolAfterFrame symbol_after);

}  // namespace rpcscope::source
