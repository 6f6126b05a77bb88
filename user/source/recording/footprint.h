#pragma once

#include <cstddef>
#include <string>

#include "events/address.h"
#include "events/stack.h"

// What a definition is taken to cost a reader, in bytes. Writer and reader must agree, whatever their builds.
namespace rpcscope::source::recording {

inline constexpr std::size_t entry_footprint = 64;

inline std::size_t footprint(const Flow& /*flow*/) {
    return entry_footprint;
}

inline std::size_t footprint(const std::string& label) {
    return entry_footprint + label.size();
}

inline std::size_t footprint(const Module& module) {
    return footprint(module.path) + footprint(module.build_id);
}

inline std::size_t footprint(const Stack& stack) {
    std::size_t bytes = entry_footprint;
    for (const Frame& frame : stack.frames) bytes += footprint(frame.name);
    return bytes;
}

}  // namespace rpcscope::source::recording
