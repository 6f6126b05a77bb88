#pragma once

#include <string>

#include "output/flame/flame_tree.h"

namespace rpcscope::output {

/// A line "frame;frame;... MICROSECONDS" for each frame with time of its own. The root is not named.
/// Remainders carry over from line to line, so the lines add up to the root's total, rounded.
std::string folded_stacks(const FlameNode& root);

}  // namespace rpcscope::output
