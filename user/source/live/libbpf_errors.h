#pragma once

#include <string>

// What libbpf has to say goes into our own errors, and not to standard error.
namespace rpcscope::source {

/// Keeps this thread's warnings from now on, and forgets the earlier ones.
void collect_libbpf_warnings();

std::string latest_libbpf_warnings();

/// Throws a Failure that reads "cannot ACTION: ...", with a hint that fits `error`.
[[noreturn]] void fail_bpf(const std::string& action, int error);

}  // namespace rpcscope::source
