#include "symbols/stack_names.h"

#include <absl/hash/hash.h>

#include <algorithm>

namespace rpcscope::symbols {

StackRef StackNames::name(AddressSpace& space, const Backtrace& backtrace) {
    const std::size_t hash = absl::HashOf(backtrace.addresses, backtrace.complete);
    const Named* cached = by_addresses_.find({space.version(), hash});
    if (cached != nullptr && cached->backtrace == backtrace) return cached->stack;

    Stack stack{.complete = backtrace.complete};
    bool all_mapped = true;
    const FrameRule* callee = nullptr;
    for (const std::uint64_t address : backtrace.addresses) {
        const std::uint64_t instruction =
            stack.frames.empty() ? address : caller_instruction(callee, address);
        callee = unwinder_.rule_at(space, instruction);
        const Region* code = space.find_code(instruction);
        all_mapped = all_mapped && code != nullptr;
        stack.frames.push_back(code != nullptr && code->file
                                   ? code->file->name_function(instruction - code->bias)
                                   : Frame{.name = "[unknown]"});
    }
    std::reverse(stack.frames.begin(), stack.frames.end());

    StackRef result = intern(std::move(stack));
    // An unmapped address may be in a library that the next reading of the mappings will show.
    if (all_mapped) by_addresses_.insert({space.version(), hash}, {backtrace, result});
    return result;
}

StackRef StackNames::intern(Stack stack) {
    std::pair<Functions, bool> key{{}, stack.complete};
    for (const Frame& frame : stack.frames) key.first.emplace_back(frame.module.get(), frame.address);
    if (const StackRef* known = by_functions_.find(key)) return *known;
    return by_functions_.insert(std::move(key), std::make_shared<const Stack>(std::move(stack)));
}

}  // namespace rpcscope::symbols
