#include "source/recording/stack_pool.h"

#include <absl/hash/hash.h>

#include <algorithm>
#include <charconv>
#include <string_view>
#include <tuple>

#include "source/recording/footprint.h"

namespace rpcscope::source {
namespace {

std::string_view text_in(const Label& label) {
    return label ? *label : std::string_view();
}

auto contents_of(const Frame& frame) {
    static const Module none;
    const Module& module = frame.module ? *frame.module : none;
    const LockSource& site = frame.lock_site;
    return std::tuple_cat(
        std::tie(frame.name, frame.address, frame.named, frame.inferred, module.path, module.build_id,
                 module.has_symbols),
        std::tuple(frame.module != nullptr, text_in(frame.source_file), text_in(site.expression),
                   text_in(site.function), text_in(site.file), site.line));
}

std::size_t hash_of(const Stack& stack) {
    std::size_t hash = absl::HashOf(stack.complete);
    for (const Frame& frame : stack.frames) hash = absl::HashOf(hash, contents_of(frame));
    return hash;
}

bool are_equal(const Stack& left, const Stack& right) {
    return left.complete == right.complete &&
           std::equal(left.frames.begin(), left.frames.end(), right.frames.begin(), right.frames.end(),
                      [](const Frame& a, const Frame& b) { return contents_of(a) == contents_of(b); });
}

/// The address in a name such as "server+0x4a040", if the name is of this module.
std::optional<std::uint64_t> address_in(const Module& module, std::string_view name) {
    const std::string prefix = module.path.substr(module.path.rfind('/') + 1) + "+0x";
    if (!name.starts_with(prefix)) return std::nullopt;
    std::uint64_t address = 0;
    const char* end = name.data() + name.size();
    const auto parsed = std::from_chars(name.data() + prefix.size(), end, address, 16);
    return parsed.ec == std::errc() && parsed.ptr == end ? std::optional(address) : std::nullopt;
}

}  // namespace

StackPool::StackPool(const std::vector<std::string>& debug_directories) {
    if (!debug_directories.empty()) symbols_.emplace(symbols::SymbolSettings{debug_directories});
}

StackRef StackPool::intern(Stack stack) {
    if (symbols_) stack = with_names(std::move(stack));
    if (young_stack_bytes_ > max_stack_bytes) {
        stacks_.age();
        young_stack_bytes_ = 0;
    }
    young_stack_bytes_ += recording::footprint(stack);
    StackRef& known = stacks_.touch(hash_of(stack));
    if (!known || !are_equal(*known, stack)) known = std::make_shared<const Stack>(std::move(stack));
    return known;
}

Stack StackPool::with_names(Stack stack) {
    stack = symbols_->name_frames(std::move(stack));
    // An exported function had its name already, but its file would still be reported as having no symbols.
    for (Frame& frame : stack.frames) {
        const Module* module = frame.module.get();
        if (module == nullptr || module->has_symbols || !symbols_->name(module->build_id, frame.address))
            continue;
        frame.module = std::make_shared<const Module>(Module{module->path, module->build_id, true});
    }
    return stack;
}

Label StackPool::lock_name_of(const ThreadBlocked& blocked) {
    Label& name = lock_names_.touch({blocked.lock_name, blocked.stack});
    if (name) return name;
    name = blocked.lock_name;
    for (const Frame& frame : blocked.stack->frames) {
        const auto address = frame.module ? address_in(*frame.module, *name) : std::nullopt;
        if (!address) continue;
        if (auto found = symbols_->name(frame.module->build_id, *address))
            name = std::make_shared<const std::string>(std::move(*found));
        break;
    }
    return name;
}

}  // namespace rpcscope::source
