#include "output/flame_svg.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "output/assets.h"
#include "output/markup.h"
#include "output/phase_style.h"
#include "report/report.h"
#include "report/units.h"

namespace rpcscope {
namespace {

constexpr std::size_t max_frame_bytes = 900'000;
constexpr std::size_t max_tooltip_width = 400;
constexpr int row_height = 20;
constexpr int heading_height = 56;
constexpr int controls_height = 36;
constexpr int legend_height = 24;
constexpr int status_height = 26;
constexpr int document_margin = 16;
constexpr std::uint32_t neutral_rgb = 0xdde2e8;
constexpr std::uint32_t neutral_caller_rgb = 0xeceff3;

struct Box {
    const FlameNode* node;
    int depth;
    Duration start;
    Duration width;
};

/// Lists every frame before its children, and returns the width of `node`.
Duration lay_out(const FlameNode& node, int depth, Duration start, std::vector<Box>& boxes) {
    const std::size_t index = boxes.size();
    boxes.push_back({&node, depth, start, {}});
    Duration covered{};
    for (const FlameNode& child : node.children) covered += lay_out(child, depth + 1, start + covered, boxes);
    return boxes[index].width = covered + node.self;
}

std::uint32_t channel(std::uint32_t rgb, unsigned shift) {
    return (rgb >> shift) & 0xffU;
}

/// Two thirds of the way to white.
std::uint32_t tint(std::uint32_t rgb) {
    std::uint32_t tinted = 0;
    for (const unsigned shift : {16U, 8U, 0U}) tinted |= ((channel(rgb, shift) + 2 * 0xffU) / 3) << shift;
    return tinted;
}

/// By the luma of ITU-R BT.601.
bool is_dark(std::uint32_t rgb) {
    return 299 * channel(rgb, 16) + 587 * channel(rgb, 8) + 114 * channel(rgb, 0) < 100'000;
}

/// A phase's own frame has its colour, and the locks and stacks under it a lighter one.
std::uint32_t colour_of(const Box& box) {
    const FlameNode& node = *box.node;
    if (node.rgb) return *node.rgb;
    if (!node.phase) return box.depth < 2 ? neutral_caller_rgb : neutral_rgb;
    const std::uint32_t rgb = style_of(*node.phase).rgb;
    return node.name == name_of(*node.phase) ? rgb : tint(rgb);
}

double percent(Duration part, Duration whole) {
    return 100 * static_cast<double>(part.count()) / static_cast<double>(whole.count());
}

std::string tooltip_of(const Box& box, Duration whole) {
    if (!box.node->tooltip.empty()) return box.node->tooltip;
    const std::string calls = box.node->calls == 0 ? "" : ", " + counted(box.node->calls, "call");
    return fmt::format("{}, {:.1f}%{}", duration_text(box.width), percent(box.width, whole), calls);
}

/// An inner <svg> clips its label, so nothing has to measure text.
std::string frame_markup(const Box& box, Duration whole) {
    const std::uint32_t rgb = colour_of(box);
    return fmt::format(
        R"(<svg class="frame{}" x="{:.7f}%" width="{:.7f}%" y="{}" height="{}"><title>{name}: {}</title>)"
        R"(<rect width="100%" height="100%" fill="{}"/><text x="5" y="14">{name}</text></svg>)"
        "\n",
        is_dark(rgb) ? " dark" : "", percent(box.start, whole), percent(box.width, whole),
        box.depth * row_height, row_height, escaped(tooltip_of(box, whole), max_tooltip_width),
        colour_text(rgb), fmt::arg("name", escaped(box.node->name)));
}

struct Frames {
    std::string markup;
    int rows = 1;
    std::uint64_t left_out = 0;
};

/// Widest first until the room is used. The order is stable, so no child is drawn without its parent.
Frames draw_frames(std::vector<Box> boxes) {
    const Duration whole = boxes.front().width;
    if (whole <= Duration{}) return {R"(<text class="note" y="14">No calls to draw.</text>)"};
    sort_costliest_first(boxes, [](const Box& box) { return box.width; });
    Frames frames;
    for (const Box& box : boxes) {
        if (box.width <= Duration{}) break;
        if (frames.markup.size() >= max_frame_bytes) {
            ++frames.left_out;
            continue;
        }
        frames.markup += frame_markup(box, whole);
        frames.rows = std::max(frames.rows, box.depth + 1);
    }
    return frames;
}

void collect_phases(const FlameNode& node, std::set<Phase>& phases) {
    if (node.phase) phases.insert(*node.phase);
    for (const FlameNode& child : node.children) collect_phases(child, phases);
}

std::vector<LegendEntry> phase_legend(const FlameNode& root) {
    std::set<Phase> phases;
    collect_phases(root, phases);
    std::vector<LegendEntry> legend;
    legend.reserve(phases.size());
    for (const Phase phase : phases) legend.push_back({std::string(name_of(phase)), style_of(phase).rgb});
    return legend;
}

std::string legend_markup(const std::vector<LegendEntry>& legend) {
    constexpr std::size_t character_width = 7;
    constexpr std::size_t swatch_and_gap = 30;
    std::string out;
    std::size_t left = 0;
    for (const LegendEntry& entry : legend) {
        out += fmt::format(
            R"(<rect x="{}" y="39" width="12" height="12" rx="2" fill="{}"/><text x="{}" y="49">{}</text>)",
            left, colour_text(entry.rgb), left + 16, escaped(entry.label));
        left += swatch_and_gap + character_width * entry.label.size();
    }
    return out;
}

struct Drawing {
    std::string markup;
    int height;
};

Drawing draw(const FlameNode& root, const std::vector<LegendEntry>& legend) {
    std::vector<Box> boxes;
    lay_out(root, 0, {}, boxes);
    const Frames frames = draw_frames(boxes);
    const int top = controls_height + (legend.empty() ? 0 : legend_height);
    const int height = top + frames.rows * row_height + status_height;
    std::string hint = "Click a frame to zoom in; Esc resets.";
    if (frames.left_out != 0)
        hint += fmt::format(" Not drawn: {}.", counted(frames.left_out, "narrow frame"));
    return {fmt::format(R"svg(<svg id="flame" width="100%" height="{0}"><style>{1}</style>
<foreignObject width="100%" height="32"><div xmlns="http://www.w3.org/1999/xhtml" class="controls">
<input id="flame-search" type="search" placeholder="Search frames" aria-label="Search frames"/>
<button id="flame-reset" disabled="">Reset zoom</button><span id="flame-matched"></span></div></foreignObject>
<g class="key">{2}</g>
<g transform="translate(0 {3})">
{4}</g>
<text id="flame-status" class="note" y="{5}">{6}</text>
<script><![CDATA[{7}]]></script></svg>
)svg",
                        height, assets::flame_css, legend_markup(legend), top, frames.markup, height - 7,
                        hint, assets::flame_js),
            height};
}

}  // namespace

std::string flame_svg(const FlameNode& root, const FlameLabels& labels) {
    const Drawing drawing = draw(root, labels.legend.empty() ? phase_legend(root) : labels.legend);
    return fmt::format(R"(<?xml version="1.0" encoding="UTF-8"?>
<svg xmlns="http://www.w3.org/2000/svg" class="flame-document" width="1200" height="{0}">
<rect width="100%" height="100%" fill="#fff"/>
<svg x="1%" width="98%"><text class="title" y="26">{1}</text><text class="note" y="45">{2}</text></svg>
<svg x="1%" width="98%" y="{3}">{4}</svg></svg>
)",
                       heading_height + drawing.height + document_margin, escaped(labels.title),
                       escaped(labels.subtitle, max_tooltip_width), heading_height, drawing.markup);
}

std::string flame_element(const FlameNode& root) {
    return draw(root, {}).markup;
}

}  // namespace rpcscope
