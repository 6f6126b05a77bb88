#pragma once

#include <array>
#include <cstddef>
#include <string_view>

namespace rpcscope::inline base {

/// `names` are in the order of the enumerators, which count from 0.
template <typename Enum, typename... Names>
constexpr std::string_view enum_name(Enum value, Names... names) {
    return std::array<std::string_view, sizeof...(names)>{names...}.at(static_cast<std::size_t>(value));
}

}  // namespace rpcscope::inline base
