#include "symbols/stack_names.h"

#include <absl/hash/hash.h>

#include <algorithm>
#include <span>

namespace rpcscope::symbols {
namespace {

enum class PthreadCall : std::uint8_t { other, lock, condition_wait };

PthreadCall pthread_call_in(const Frame& frame) {
    std::string_view name = frame.name;
    name.remove_prefix(std::min(name.find_first_not_of('_'), name.size()));
    if (name.starts_with("pthread_cond_") && name.ends_with("wait")) return PthreadCall::condition_wait;
    const bool is_of_lock = name.starts_with("pthread_mutex_") || name.starts_with("pthread_rwlock_");
    return is_of_lock && name.ends_with("lock") && !name.ends_with("unlock") ? PthreadCall::lock
                                                                             : PthreadCall::other;
}

LockSource lock_site_of(GuardedModule& file, std::uint64_t return_address, const Frame& callee) {
    const PthreadCall call = pthread_call_in(callee);
    if (call == PthreadCall::other) return {};
    LockSource site = file.lock_site(return_address);
    // The thread may be waiting for the condition or for its mutex, and the message names only one.
    if (call == PthreadCall::condition_wait) site.expression = nullptr;
    return site;
}

/// Tables everywhere keep stacks, so each one draws on the allowance for as long as it lives.
StackRef held_within(const std::shared_ptr<Allowance>& allowance, Stack stack) {
    struct Held {
        explicit Held(std::shared_ptr<Allowance> allowance) : claim(std::move(allowance)) {}

        Claim claim;
        Stack stack;
    };
    std::size_t bytes = stack.frames.capacity() * sizeof(Frame);
    for (const Frame& frame : stack.frames) bytes += frame.name.size();
    const auto held = std::make_shared<Held>(allowance);
    if (held->claim.add_bytes(bytes)) {
        held->stack = std::move(stack);
        return {held, &held->stack};
    }
    // These still tell what kind of wait it is.
    constexpr std::size_t innermost_frames = 6;
    constexpr std::size_t longest_name = 128;
    for (Frame& frame : std::span(stack.frames).last(std::min(stack.frames.size(), innermost_frames))) {
        frame.name.resize(std::min(frame.name.size(), longest_name));
        held->stack.frames.push_back(frame);
    }
    return {held, &held->stack};
}

}  // namespace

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
        Frame frame{.name = "[unknown]"};
        if (code != nullptr && code->file) {
            frame = code->file->name_function(instruction - code->bias);
            if (!stack.frames.empty())
                frame.lock_site = lock_site_of(*code->file, address - code->bias, stack.frames.back());
        }
        stack.frames.push_back(std::move(frame));
    }
    std::reverse(stack.frames.begin(), stack.frames.end());

    StackRef result = intern(std::move(stack), space.allowance());
    // An unmapped address may be in a library that the next reading of the mappings will show.
    if (all_mapped) by_addresses_.insert({space.version(), hash}, {backtrace, result});
    return result;
}

StackRef StackNames::intern(Stack stack, const std::shared_ptr<Allowance>& allowance) {
    std::pair<Functions, bool> key{{}, stack.complete};
    for (const Frame& frame : stack.frames) {
        key.first.emplace_back(frame.module.get(), frame.address, frame.lock_site.file.get());
    }
    if (const StackRef* known = by_functions_.find(key)) return *known;
    return by_functions_.insert(std::move(key), held_within(allowance, std::move(stack)));
}

}  // namespace rpcscope::symbols
