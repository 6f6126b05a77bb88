#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "base/enum_name.h"

namespace rpcscope::check {

enum class CheckStatus : std::uint8_t {
    ok,
    unknown,  ///< It could not be examined.
    warning,  ///< Tracing works, but will or may lack something.
    failure,  ///< Tracing does not work.
};

constexpr std::string_view name_of(CheckStatus status) {
    return enum_name(status, "ok", "unknown", "warning", "failure");
}

/// The answer to one question about the machine or a target.
struct Check {
    std::string_view id;
    CheckStatus status = CheckStatus::ok;
    std::string summary;
    std::string fix;  ///< Every warning and failure has one.
};

}  // namespace rpcscope::check
