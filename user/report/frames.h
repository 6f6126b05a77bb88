#pragma once

#include <optional>
#include <span>
#include <string>

#include "report/records.h"

namespace rpcscope::report {

/// False for "libc.so.6+0x85f10" and for a bare address.
bool is_named(const std::string& frame);

/// The stack without the inner frames that only lock, unlock or sleep, unless it has no others.
std::span<const std::string> own_frames(const StackNames& stack);

/// The innermost of those, if the stack has any.
std::optional<std::string> own_function(const StackNames& stack);

}  // namespace rpcscope::report
