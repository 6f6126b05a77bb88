#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "correlate/phases.h"
#include "report/records.h"

namespace rpcscope::output {

/// A frame of a flame graph, and all that lies under it. Build a tree with `child` and `self`:
///
///     FlameNode root{.name = "all calls"};
///     root.child("nfs").child("WRITE").child(Phase::io).self += time;
///
/// flame_svg.h draws it, and folded.h prints it.
struct FlameNode {
    std::string name;
    Duration self{};                        ///< The part of its width that no child covers.
    std::optional<correlate::Phase> phase;  ///< Set on a phase's frame and on all below it.
    std::uint64_t calls = 0;                ///< Known for the root, programs and procedures; otherwise 0.
    std::optional<std::uint32_t> rgb;       ///< Replaces the colour that the phase gives.
    std::string tooltip;                    ///< Replaces the time and share that follow the name.
    std::vector<FlameNode> children;        ///< In the order in which they are drawn.

    /// Finds or adds a child, and keeps the children in order of name. Adding one moves its siblings.
    FlameNode& child(std::string_view child_name);
    /// The same for a phase's frame. Phases are kept in the order in which a call meets them.
    FlameNode& child(correlate::Phase child_phase);
    /// Follows `child` through each name.
    FlameNode& descend(const report::StackNames& names);

    /// Walks the whole subtree.
    [[nodiscard]] Duration total() const;
};

}  // namespace rpcscope::output
