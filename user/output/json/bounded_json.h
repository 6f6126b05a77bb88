#pragma once

#include <functional>
#include <nlohmann/json.hpp>
#include <span>
#include <string>
#include <string_view>

namespace rpcscope::output {

/// Whether a member of an object is wanted. `parent` is the key that the object, or its list, is under, and
/// is empty at the top.
using MemberFilter = std::function<bool(std::string_view parent, std::string_view key)>;

/// Parses a stream that anyone may have written, and holds only the wanted members. `read` fills a buffer and
/// says with how much. Throws std::range_error past a limit in docs/trust.md, and std::invalid_argument for
/// text that is not JSON.
nlohmann::json parse_bounded(const std::function<std::size_t(std::span<char>)>& read,
                             const MemberFilter& is_wanted);

}  // namespace rpcscope::output
