#include "correlate/threads/stack_shape.h"

#include <algorithm>
#include <string_view>
#include <vector>

namespace rpcscope::correlate {
namespace {

// Idle threads of Ganesha, Ceph and OpenAFS have at most 4 frames of their own, and their handlers 6 or more.
constexpr std::size_t deepest_idle_place = 4;
constexpr std::size_t shallowest_handler = 6;

bool starts_with_any(std::string_view text, std::initializer_list<std::string_view> prefixes) {
    return std::ranges::any_of(prefixes, [&](std::string_view prefix) { return text.starts_with(prefix); });
}

bool is_in_system_library(const Frame& frame) {
    return starts_with_any(file_of(frame), {"libc.so", "libc-", "libpthread", "libstdc++"});
}

bool is_library_frame(const Frame& frame) {
    return is_in_system_library(frame) || starts_with_any(frame.name, {"std::", "_ZNSt", "_ZSt", "__gthread",
                                                                       "pthread_", "__lll_", "__futex"});
}

}  // namespace

std::string_view file_of(const Frame& frame) {
    const std::string_view path = frame.module ? frame.module->path : std::string_view();
    return path.substr(path.find_last_of('/') + 1);
}

PlaceShape shape_of(const StackRef& stack) {
    PlaceShape shape;
    if (!stack) return shape;
    std::size_t depth = 0;
    std::size_t depth_in_rpc_library = 0;
    for (const Frame& frame : stack->frames) {
        // A thread's function can be inlined into std::thread's, which is then the program's own copy.
        if (shape.entry == 0 && stack->complete && !is_in_system_library(frame)) shape.entry = frame.address;
        if (is_library_frame(frame)) continue;
        ++depth;
        if (starts_with_any(file_of(frame), {"libntirpc", "libtirpc"})) {
            ++depth_in_rpc_library;
        } else {
            shape.is_under_rpc_library = depth_in_rpc_library != 0;
        }
    }
    shape.is_shallow = stack->complete && depth <= deepest_idle_place && !shape.is_under_rpc_library;
    shape.is_in_rpc_library = stack->complete && depth != 0 && depth == depth_in_rpc_library;
    shape.is_deep = depth >= shallowest_handler;
    return shape;
}

const Frame* innermost_own_frame(const Stack& stack) {
    const auto own = std::find_if_not(stack.frames.rbegin(), stack.frames.rend(), is_library_frame);
    return own == stack.frames.rend() ? nullptr : &*own;
}

StackRef common_frames(std::span<const StackRef> stacks) {
    std::vector<const Stack*> alike;
    for (const StackRef& stack : stacks) {
        if (stack) alike.push_back(stack.get());
    }
    Stack common;
    for (std::size_t depth = 0;; ++depth) {
        std::erase_if(alike, [&](const Stack* stack) { return stack->frames.size() <= depth; });
        if (2 * alike.size() <= stacks.size()) break;
        // Whatever is a majority is also the median.
        const auto name = [&](const Stack* stack) { return std::string_view(stack->frames[depth].name); };
        std::ranges::stable_sort(alike, {}, name);
        const Frame& median = alike[alike.size() / 2]->frames[depth];
        std::erase_if(alike, [&](const Stack* stack) { return name(stack) != median.name; });
        if (2 * alike.size() <= stacks.size()) break;
        common.frames.push_back(median);
        common.complete = alike.front()->complete;
    }
    return common.frames.empty() ? nullptr : std::make_shared<const Stack>(std::move(common));
}

}  // namespace rpcscope::correlate
