#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "output/flame/flame_tree.h"
#include "output/markup.h"

// Draws a FlameNode tree with its root at the top. A frame's width is its `total()`. Its colour is its
// `rgb` if set, else its phase's, else grey. Its tooltip is its name, then its `tooltip` if set, else its
// time and share. All texts are plain, and are escaped here. A differential graph sets `rgb` and `tooltip`
// on every node and passes its own legend:
//
//     flame_svg(root, {.title = "before.json -> after.json", .legend = {{"slower", red}, {"faster", blue}}});
namespace rpcscope::output {

inline constexpr std::size_t max_flame_bytes = 1'000'000;

struct LegendEntry {
    std::string label;
    std::uint32_t rgb = 0;
};

struct FlameLabels {
    std::string title;
    std::string subtitle;
    std::vector<std::string> warnings;  ///< Sentences.
    std::vector<LegendEntry> legend;    ///< If empty, the phases in the tree are listed.
};

/// A self-contained SVG document with zoom, search and tooltips.
/// The narrowest frames are left out where it would pass `max_flame_bytes`; their time stays in their
/// parents.
std::string flame_svg(const FlameNode& root, const FlameLabels& labels);

/// The same as an element for an HTML page, which has its own title, warnings and legend. Its frames take
/// about `max_bytes` at most.
Markup flame_element(const FlameNode& root, std::size_t max_bytes);

}  // namespace rpcscope::output
