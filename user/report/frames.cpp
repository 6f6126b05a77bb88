#include "report/frames.h"

#include <algorithm>
#include <array>
#include <string_view>

namespace rpcscope::report {
namespace {

// How the frames of the C and C++ libraries start, and those of OpenAFS's own lock package.
constexpr auto library_prefixes = std::to_array<std::string_view>(
    {"__", "pthread_", "futex_", "lll_", "libc.so", "libpthread", "std::", "Afs_Lock_"});
constexpr auto library_names = std::to_array<std::string_view>(
    {"syscall", "sleep", "usleep", "nanosleep", "clock_nanosleep", "sem_wait", "sem_timedwait", "sem_post"});

bool is_library_frame(std::string_view frame) {
    const std::string_view unversioned = frame.substr(0, frame.find('@'));
    return std::ranges::find(library_names, unversioned) != library_names.end() ||
           std::ranges::any_of(library_prefixes,
                               [&](std::string_view prefix) { return frame.starts_with(prefix); });
}

}  // namespace

bool is_named(const std::string& frame) {
    return !frame.starts_with("0x") && frame.find("+0x") == std::string::npos;
}

std::span<const std::string> own_frames(const StackNames& stack) {
    const auto own = std::find_if_not(stack.rbegin(), stack.rend(), is_library_frame);
    return {stack.begin(), own == stack.rend() ? stack.end() : own.base()};
}

std::optional<std::string> own_function(const StackNames& stack) {
    return stack.empty() ? std::nullopt : std::optional(own_frames(stack).back());
}

}  // namespace rpcscope::report
