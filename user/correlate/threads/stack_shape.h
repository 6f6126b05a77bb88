#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "events/stack.h"

// What a stack alone says about its thread, for waits that no call has been seen to pass through.
namespace rpcscope::correlate {

struct PlaceShape {
    std::uint64_t entry = 0;  ///< The program's outermost function; 0 if the unwinding stopped short of it.
    /// It lies directly under a pool's, a timer's or an event loop's frames.
    bool is_shallow = false;
    bool is_in_rpc_library =
        false;             ///< All its frames are that library's, so it is one of its pool's places.
    bool is_deep = false;  ///< It has room for a pool's, a dispatcher's and a handler's frames.
    bool is_under_rpc_library = false;  ///< That library has called back into the program.
};

/// The name of its executable or library, without the folder.
std::string_view file_of(const Frame& frame);

PlaceShape shape_of(const StackRef& stack);

/// The program's innermost frame, past the C and C++ libraries. Null if it has none.
const Frame* innermost_own_frame(const Stack& stack);

/// From the root down, the frames that more than half of these stacks share. Null if there are none.
StackRef common_frames(std::span<const StackRef> stacks);

}  // namespace rpcscope::correlate
