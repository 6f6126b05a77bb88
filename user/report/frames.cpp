#include "report/frames.h"

#include <algorithm>
#include <array>
#include <string_view>

namespace rpcscope {
namespace {

// How the frames of the C and C++ libraries start, and those of OpenAFS's own lock package.
constexpr auto plumbing_prefixes = std::to_array<std::string_view>(
    {"__", "pthread_", "futex_", "lll_", "libc.so", "libpthread", "std::", "Afs_Lock_"});
constexpr auto plumbing_names = std::to_array<std::string_view>(
    {"syscall", "sleep", "usleep", "nanosleep", "clock_nanosleep", "sem_wait", "sem_timedwait", "sem_post"});

bool is_plumbing(std::string_view frame) {
    const std::string_view unversioned = frame.substr(0, frame.find('@'));
    return std::ranges::find(plumbing_names, unversioned) != plumbing_names.end() ||
           std::ranges::any_of(plumbing_prefixes,
                               [&](std::string_view prefix) { return frame.starts_with(prefix); });
}

}  // namespace

bool is_named(const std::string& frame) {
    return !frame.starts_with("0x") && frame.find("+0x") == std::string::npos;
}

std::span<const std::string> own_frames(const StackNames& stack) {
    const auto own = std::find_if_not(stack.rbegin(), stack.rend(), is_plumbing);
    return {stack.begin(), own == stack.rend() ? stack.end() : own.base()};
}

std::optional<std::string> own_function(const StackNames& stack) {
    return stack.empty() ? std::nullopt : std::optional(own_frames(stack).back());
}

}  // namespace rpcscope
