#include "output/flame/flame_svg.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "assets.h"
#include "base/units.h"
#include "output/phase_style.h"
#include "report/report.h"

namespace rpcscope::output {
namespace {

constexpr std::size_t max_frame_bytes = 900'000;
constexpr std::size_t max_tooltip_width = 400;
constexpr std::size_t row_height = 20;
constexpr std::size_t heading_height = 56;
constexpr std::size_t controls_height = 36;
constexpr std::size_t legend_height = 24;
constexpr std::size_t status_height = 26;
constexpr std::size_t document_margin = 16;
constexpr std::uint32_t neutral_rgb = 0xdde2e8;
constexpr std::uint32_t neutral_caller_rgb = 0xeceff3;

struct Box {
    const FlameNode* node;
    std::size_t depth;
    Duration start;
    Duration width;
};

/// Lists every frame before its children, and returns the width of `node`.
Duration lay_out(const FlameNode& node, std::size_t depth, Duration start, std::vector<Box>& boxes) {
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

Markup frame_markup(const Box& box, Duration whole) {
    const std::uint32_t rgb = colour_of(box);
    return render(assets::flame_frame_mustache, {{"is_dark", is_dark(rgb)},
                                                 {"x", fmt::format("{:.7f}", percent(box.start, whole))},
                                                 {"width", fmt::format("{:.7f}", percent(box.width, whole))},
                                                 {"y", box.depth * row_height},
                                                 {"height", row_height},
                                                 {"name", box.node->name},
                                                 {"tooltip", tooltip_of(box, whole), max_tooltip_width},
                                                 {"colour", colour_text(rgb)}});
}

struct Frames {
    std::vector<Fields> drawn;
    std::size_t rows = 1;
    std::uint64_t left_out = 0;
};

/// Widest first until the room is used. The order is stable, so no child is drawn without its parent.
Frames draw_frames(std::vector<Box> boxes) {
    const Duration whole = boxes.front().width;
    sort_costliest_first(boxes, [](const Box& box) { return box.width; });
    Frames frames;
    std::size_t bytes = 0;
    for (const Box& box : boxes) {
        if (box.width <= Duration{}) break;
        if (bytes >= max_frame_bytes) {
            ++frames.left_out;
            continue;
        }
        Markup frame = frame_markup(box, whole);
        bytes += frame.text.size() + 1;
        frames.drawn.push_back({{"frame", std::move(frame)}});
        frames.rows = std::max(frames.rows, box.depth + 1);
    }
    return frames;
}

void collect_phases(const FlameNode& node, std::set<correlate::Phase>& phases) {
    if (node.phase) phases.insert(*node.phase);
    for (const FlameNode& child : node.children) collect_phases(child, phases);
}

std::vector<LegendEntry> phase_legend(const FlameNode& root) {
    std::set<correlate::Phase> phases;
    collect_phases(root, phases);
    std::vector<LegendEntry> legend;
    legend.reserve(phases.size());
    for (const correlate::Phase phase : phases)
        legend.push_back({std::string(name_of(phase)), style_of(phase).rgb});
    return legend;
}

std::vector<Fields> legend_fields(const std::vector<LegendEntry>& legend) {
    constexpr std::size_t character_width = 7;
    constexpr std::size_t swatch_and_gap = 30;
    std::size_t next = 0;
    return list_of(legend, [&](const LegendEntry& entry) -> Fields {
        const std::size_t left =
            std::exchange(next, next + swatch_and_gap + character_width * entry.label.size());
        return {
            {"x", left}, {"text_x", left + 16}, {"colour", colour_text(entry.rgb)}, {"label", entry.label}};
    });
}

struct Drawing {
    Markup markup;
    std::size_t height;
};

Drawing draw(const FlameNode& root, const std::vector<LegendEntry>& legend) {
    std::vector<Box> boxes;
    lay_out(root, 0, {}, boxes);
    Frames frames = draw_frames(boxes);
    const std::size_t top = controls_height + (legend.empty() ? 0 : legend_height);
    const std::size_t height = top + frames.rows * row_height + status_height;
    return {render(assets::flame_mustache,
                   {{"height", height},
                    {"top", top},
                    {"status_y", height - 7},
                    {"legend", legend_fields(legend)},
                    {"frames", std::move(frames.drawn)},
                    {"left_out", frames.left_out == 0 ? "" : counted(frames.left_out, "narrow frame")},
                    {"css", Markup{std::string(assets::flame_css)}},
                    {"script", Markup{std::string(assets::flame_js)}}}),
            height};
}

}  // namespace

std::string flame_svg(const FlameNode& root, const FlameLabels& labels) {
    const Drawing drawing = draw(root, labels.legend.empty() ? phase_legend(root) : labels.legend);
    return render(assets::flame_document_mustache,
                  {{"height", heading_height + drawing.height + document_margin},
                   {"top", heading_height},
                   {"title", labels.title},
                   {"subtitle", labels.subtitle, max_tooltip_width},
                   {"graph", drawing.markup}})
               .text +
           '\n';
}

Markup flame_element(const FlameNode& root) {
    return draw(root, {}).markup;
}

}  // namespace rpcscope::output
