#pragma once

#include <cstdint>
#include <span>
#include <utility>

#include "base/bounded_cache.h"
#include "symbols/address_space.h"
#include "symbols/frame_rule.h"
#include "symbols/symbolizer.h"

namespace rpcscope::symbols {

/// Walks copies of stacks with cached rules. It stops wherever going on would take a guess.
class Unwinder {
  public:
    void unwind(AddressSpace& space, const Registers& registers, std::span<const std::uint8_t> stack,
                Backtrace& into);

    /// Null if `address` is not in executable memory. Valid until the next call.
    const FrameRule* rule_at(AddressSpace& space, std::uint64_t address);

  private:
    static constexpr std::size_t max_rules = 50'000;

    /// By the version of the address space, and the address.
    BoundedCache<std::pair<std::uint64_t, std::uint64_t>, FrameRule> rules_{max_rules};
};

/// The address that stands for the caller of a frame. A return address may already belong to the next
/// function if the call never returns, so it is the byte before.
inline std::uint64_t caller_instruction(const FrameRule* callee, std::uint64_t return_address) {
    return callee != nullptr && callee->signal ? return_address : return_address - 1;
}

}  // namespace rpcscope::symbols
