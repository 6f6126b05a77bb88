#pragma once

#include <optional>
#include <span>
#include <string>

#include "report/delays.h"

namespace rpcscope::report {

/// False for "libc.so.6+0x85f10" and for a bare address.
bool is_named(const std::string& frame);

/// The stack without the inner frames that only lock, unlock or sleep, unless it has no others.
std::span<const std::string> own_frames(const StackNames& stack);

/// The innermost of those, if the stack has any.
std::optional<std::string> own_function(const StackNames& stack);

/// Where a thread with this stack is. `stack` may be null.
CodePlace code_place_of(const StackRef& stack);
/// As much of that as the names alone tell.
CodePlace code_place_of(const StackNames& stack);

}  // namespace rpcscope::report
