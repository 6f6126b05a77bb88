#pragma once

#include <string>
#include <string_view>

namespace rpcscope::symbols {

/// "pthread_cond_wait" for "pthread_cond_wait@@GLIBC_2.3.2".
std::string_view without_version(std::string_view symbol);

/// A symbol as its author wrote it: demangled, with no version, clone suffix, return type or parameters.
/// It is cut at 4 KiB, and empty if demangling it is over a limit.
std::string display_name(std::string_view symbol);

}  // namespace rpcscope::symbols
