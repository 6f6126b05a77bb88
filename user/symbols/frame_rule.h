#pragma once

#include <cstdint>

namespace rpcscope::symbols {

/// How to get one of the caller's values: `base + offset`, or the word stored at that address.
struct Recipe {
    /// `cfa` is DWARF's canonical frame address: the caller's stack pointer.
    enum class Base : std::uint8_t { unknown, sp, fp, lr, cfa };

    std::int32_t offset = 0;
    Base base = Base::unknown;
    bool load = false;
};

/// The step from one instruction's frame to its caller's. The default leads nowhere.
struct FrameRule {
    Recipe cfa;
    Recipe return_address;
    Recipe frame_pointer;
    bool outermost = false;  ///< The thread's entry point, which has no caller.
    bool signal = false;     ///< The "caller" was interrupted, so its address does not follow a call.
};

}  // namespace rpcscope::symbols
