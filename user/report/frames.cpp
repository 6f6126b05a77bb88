#include "report/frames.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <string_view>

#include "correlate/threads/lock_names.h"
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

bool is_thread_start(std::string_view frame) {
    return frame == "start_thread" || frame == "_start" || frame.starts_with("clone");
}

bool is_logging_frame(const Frame& frame) {
    std::string_view name = frame.name;
    if (name.starts_with(inferred_mark)) name.remove_prefix(1);
    return std::ranges::count(logging_functions, name) != 0;
}

/// `named` is the innermost frame that has a name, or null.
std::string function_text(const Frame& own, const Frame* named) {
    if (is_named(own.name)) return own.name;
    if (named == nullptr) return own.source_file ? *own.source_file : own.name;
    const std::string_view within = own.source_file ? *own.source_file : correlate::file_of(own);
    return fmt::format("{} under {}", within.empty() ? own.name : within, named->name);
}

std::string lock_expression_text(const Frame& own) {
    const LockSource& site = own.lock_site;
    if (!site.expression || !site.file) return {};
    if (!own.named && !site.function)
        return fmt::format("{} at {}:{}", *site.expression, *site.file, site.line);
    return fmt::format("{} in {} ({}:{})", *site.expression,
                       own.named ? own.name : inferred_mark + *site.function, *site.file, site.line);
}

std::string lock_place_text(const Stack& stack, const Frame& own, const Frame* named) {
    if (is_named(own.name)) return "in " + own.name;
    const std::string under = named != nullptr ? ", under " + named->name : "";
    const Label file = correlate::locking_file(stack);
    if (!file)
        return named != nullptr && own.module ? fmt::format("in {}{}", correlate::file_of(own), under) : "";
    const LockSource& site = own.lock_site;
    if (site.file && *site.file == *file) return fmt::format("at {}:{}{}", *file, site.line, under);
    return fmt::format("in {}{}", *file, under);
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
    place.library = correlate::file_of(*own);
    const Frame* named = nullptr;
    for (const Frame& frame : std::span(stack->frames.data(), own + 1)) {
        if (is_named(frame.name) && !is_library_frame(frame.name) &&
            !correlate::file_of(frame).starts_with("libc."))
            named = &frame;
        place.is_in_export = place.is_in_export || correlate::file_of(frame).starts_with("libfsal");
        place.is_in_logging = place.is_in_logging || is_logging_frame(frame);
    }
    place.function = function_text(*own, named);
    place.lock_expression = lock_expression_text(*own);
    place.lock_place = lock_place_text(*stack, *own, named);
    return place;
}

CodePlace code_place_of(const StackNames& stack) {
    CodePlace place;
    const auto frames = own_frames(stack);
    if (frames.empty()) return place;
    place.function = frames.back();
    if (!is_named(place.function)) place.library = place.function.substr(0, place.function.find("+0x"));
    const auto named = std::find_if(frames.rbegin(), frames.rend(), [](const std::string& frame) {
        return is_named(frame) && !is_library_frame(frame) && !is_thread_start(frame);
    });
    if (named != frames.rend()) place.lock_place = (named == frames.rbegin() ? "in " : "under ") + *named;
    return place;
}

}  // namespace rpcscope::report
