#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "symbols/code/machine.h"

namespace rpcscope::symbols::code {

/// What a call that logs or asserts says of its own place in the source. These shapes are known:
///
///     log(..., __FILE__, __LINE__, __func__, ..., format, ...)    Ganesha
///     warn("%s: ...", __func__, ...)                              ntirpc
///     failed(__FILE__, __LINE__)                                  OpenAFS
///     failed("condition", __FILE__, __LINE__[, __func__])         Rx and assert()
struct Message {
    std::string file;  ///< Without its folder.
    std::uint32_t line = 0;
    std::string function;
    std::uint64_t function_address = 0;  ///< Of that string.
    bool is_assertion = false;
    std::string text;     ///< The format, or the condition.
    std::string subject;  ///< What a "(%s)" in the format is given.

    [[nodiscard]] bool is_from_header() const { return file.ends_with(".h"); }
};

/// Of the call that the machine is about to make.
std::optional<Message> message_of(const Machine& machine, Image& image);

}  // namespace rpcscope::symbols::code
