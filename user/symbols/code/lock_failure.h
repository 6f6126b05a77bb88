#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "symbols/address_range.h"
#include "symbols/code/messages.h"

namespace rpcscope::symbols::code {

/// The message that the function gives if the pthread call that returns to `return_address` fails. It has a
/// file and a line, and its `subject` is the lock's expression or empty. Nothing if the result is not
/// checked.
std::optional<Message> lock_failure_message(Image& image, const AddressRange& function,
                                            std::uint64_t return_address);

}  // namespace rpcscope::symbols::code
