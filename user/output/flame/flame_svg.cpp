#include "output/flame/flame_svg.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <span>

#include "assets.h"
#include "base/units.h"
#include "output/phase_style.h"
#include "output/warning_markup.h"
#include "report/report.h"

namespace rpcscope::output {
namespace {

constexpr std::size_t max_tooltip_width = 400;
constexpr std::size_t row_height = 20;
constexpr std::size_t heading_height = 56;
constexpr std::size_t warning_line_height = 17;
constexpr std::size_t warning_padding = 10;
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

std::string position_text(Duration part, Duration whole) {
    return fmt::format("{:.7f}", percent(part, whole));
}

Markup frame_markup(const Box& box, Duration whole) {
    const std::uint32_t rgb = colour_of(box);
    return render(assets::flame_frame_mustache, {{"is_dark", is_dark(rgb)},
                                                 {"is_plain", !box.node->rgb && !box.node->phase},
                                                 {"x", position_text(box.start, whole)},
                                                 {"width", position_text(box.width, whole)},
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
    std::vector<Fields> listed;  ///< Of those left out, for the search.
    std::uint64_t unlisted_names = 0;
};

/// Lists the widest frame of each name that is not drawn anywhere.
void list_for_search(std::span<const Box> drawn, std::span<const Box> left_out, std::size_t max_bytes,
                     Frames& frames) {
    std::set<std::string_view> names;
    for (const Box& box : drawn) names.insert(box.node->name);
    std::vector<Box> unseen;
    for (const Box& box : left_out) {
        if (names.insert(box.node->name).second) unseen.push_back(box);
    }
    frames.listed = list_within(max_bytes, unseen, [&](const Box& box) {
        const Duration whole = drawn.front().width;
        return render("{{x}} {{width}} {{name}}\n", {{"x", position_text(box.start, whole)},
                                                     {"width", position_text(box.width, whole)},
                                                     {"name", box.node->name}});
    });
    frames.unlisted_names = unseen.size() - frames.listed.size();
}

/// Widest first until the room is used. The order is stable, so no child is drawn without its parent.
Frames draw_frames(std::vector<Box> boxes, std::size_t max_bytes) {
    const Duration whole = boxes.front().width;
    std::erase_if(boxes, [](const Box& box) { return box.width <= Duration{}; });
    sort_costliest_first(boxes, [](const Box& box) { return box.width; });
    const std::size_t list_bytes = max_bytes / 10;
    Frames frames;
    frames.drawn = list_within(max_bytes - list_bytes, boxes, [&](const Box& box) {
        frames.rows = std::max(frames.rows, box.depth + 1);
        return frame_markup(box, whole);
    });
    const std::span<const Box> all(boxes);
    frames.left_out = all.size() - frames.drawn.size();
    list_for_search(all.first(frames.drawn.size()), all.last(frames.left_out), list_bytes, frames);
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

Drawing draw(const FlameNode& root, const std::vector<LegendEntry>& legend, std::size_t max_bytes) {
    std::vector<Box> boxes;
    lay_out(root, 0, {}, boxes);
    Frames frames = draw_frames(boxes, max_bytes);
    const std::size_t top = controls_height + (legend.empty() ? 0 : legend_height);
    const std::size_t height = top + frames.rows * row_height + status_height;
    return {render(assets::flame_mustache,
                   {{"height", height},
                    {"top", top},
                    {"status_y", height - 7},
                    {"legend", legend_fields(legend)},
                    {"frames", std::move(frames.drawn)},
                    {"left_out", frames.left_out == 0 ? "" : counted(frames.left_out, "narrow frame")},
                    {"listed", std::move(frames.listed)},
                    {"unlisted", frames.unlisted_names == 0 ? "" : counted(frames.unlisted_names, "name")},
                    {"css", Markup{std::string(assets::flame_css)}},
                    {"script", Markup{std::string(assets::flame_js)}}}),
            height};
}

}  // namespace

std::string flame_svg(const FlameNode& root, const FlameLabels& labels) {
    const Drawing drawing =
        draw(root, labels.legend.empty() ? phase_legend(root) : labels.legend, max_flame_bytes);
    std::size_t baseline = heading_height;
    const std::vector<Fields> warnings =
        list_of(warning_lines(labels.warnings), [&](const std::string& line) {
            return Fields{{"line", line}, {"y", baseline += warning_line_height}};
        });
    const std::size_t box_height = baseline - heading_height + warning_padding;
    const std::size_t top = heading_height + (warnings.empty() ? 0 : box_height + warning_padding);
    return render(assets::flame_document_mustache, {{"height", top + drawing.height + document_margin},
                                                    {"top", top},
                                                    {"has_warnings", !warnings.empty()},
                                                    {"box_top", heading_height},
                                                    {"box_height", box_height},
                                                    {"warnings", warnings},
                                                    {"title", labels.title},
                                                    {"subtitle", labels.subtitle, max_tooltip_width},
                                                    {"graph", drawing.markup}})
               .text +
           '\n';
}

Markup flame_element(const FlameNode& root, std::size_t max_bytes) {
    return draw(root, {}, max_bytes).markup;
}

}  // namespace rpcscope::output
