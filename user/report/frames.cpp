#include "report/frames.h"

#include <algorithm>
#include <array>
#include <string_view>

#include "correlate/threads/stack_shape.h"

namespace rpcscope::report {
namespace {

// How the frames of the C and C++ libraries start, and those of OpenAFS's own lock package.
constexpr auto library_prefixes = std::to_array<std::string_view>(
    {"__", "pthread_", "futex_", "lll_", "libc.so", "libpthread", "std::", "Afs_Lock_"});
constexpr auto library_names = std::to_array<std::string_view>(
    {"syscall", "sleep", "usleep", "nanosleep", "clock_nanosleep", "sem_wait", "sem_timedwait", "sem_post"});

constexpr auto logging_functions = std::to_array<std::string_view>(
    {"display_log_component_level", "DisplayLogComponentLevel", "vFSLog", "FSLog", "osi_audit"});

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

CodePlace code_place_of(const StackRef& stack) {
    CodePlace place;
    if (!stack || stack->frames.empty()) return place;
    const Frame* own = correlate::innermost_own_frame(*stack);
    if (own == nullptr) own = &stack->frames.back();
    place.function = own->name;
    place.library = correlate::file_of(*own);
    const Frame* named = nullptr;
    for (const Frame& frame : std::span(stack->frames.data(), own + 1)) {
        if (is_named(frame.name) && !is_library_frame(frame.name) &&
            !correlate::file_of(frame).starts_with("libc."))
            named = &frame;
        place.is_in_export = place.is_in_export || correlate::file_of(frame).starts_with("libfsal");
        place.is_in_logging = place.is_in_logging || std::ranges::count(logging_functions, frame.name) != 0;
    }
    if (named != nullptr && !is_named(own->name)) place.function += " under " + named->name;
    return place;
}

}  // namespace rpcscope::report
