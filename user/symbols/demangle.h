#pragma once

#include <optional>
#include <string>

namespace rpcscope::symbols {

/// The symbol itself if it is not a C++ name. Nothing if it expands past 64 KiB or takes over 0.1 s: a name
/// can refer to its own parts, and so double with every few bytes.
std::optional<std::string> demangle(const std::string& symbol);

}  // namespace rpcscope::symbols
