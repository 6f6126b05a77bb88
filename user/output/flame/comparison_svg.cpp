#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/units.h"
#include "output/comparison_formats.h"
#include "output/flame/flame_svg.h"

namespace rpcscope::output {
namespace {

// Red against blue can be told apart with every common form of colour blindness.
constexpr std::uint32_t slower = 0xe0584c;
constexpr std::uint32_t unchanged = 0xe6e6e6;
constexpr std::uint32_t faster = 0x4c8fd6;
constexpr std::uint32_t new_procedure = 0xf0e442;

void add_lock_sites(FlameNode& lock_phase, const report::RunFigures& run, const std::string& procedure) {
    for (const auto& [key, lock] : run.locks) {
        for (const report::RunFigures::LockSite& site : lock.waiters) {
            // Versions of a program share their sites, so there may be more waiting than this one had.
            const Duration wait = std::min(site.wait, lock_phase.self);
            if (site.procedure != procedure || wait == Duration{}) continue;
            lock_phase.self -= wait;
            lock_phase.child(key.first).descend(site.stack).self += wait;
        }
    }
}

FlameNode tree_of(const report::RunFigures& run) {
    FlameNode root{.name = "all calls", .calls = run.totals.count};
    for (const auto& [name, calls] : run.procedures) {
        FlameNode& program = root.child(name.program);
        program.calls += calls.count;
        FlameNode& procedure = program.child(name.action());
        procedure.calls += calls.count;
        for (const correlate::Phase phase : correlate::all_phases) {
            if (calls.phases[phase] > Duration{}) procedure.child(phase).self += calls.phases[phase];
        }
    }
    for (FlameNode& program : root.children) {
        for (FlameNode& procedure : program.children) {
            const auto lock = std::ranges::find(procedure.children, std::optional(correlate::Phase::lock),
                                                &FlameNode::phase);
            if (lock != procedure.children.end()) add_lock_sites(*lock, run, procedure.name);
        }
    }
    return root;
}

std::uint32_t colour_of(Duration before, Duration after) {
    const auto larger = static_cast<double>(std::max({before, after, Duration(1)}).count());
    const double strength = static_cast<double>(std::chrono::abs(after - before).count()) / larger;
    const std::uint32_t target = after > before ? slower : faster;
    std::uint32_t rgb = 0;
    for (const unsigned shift : {16U, 8U, 0U}) {
        rgb |= static_cast<std::uint32_t>(
                   std::lround(std::lerp(unchanged >> shift & 0xff, target >> shift & 0xff, strength)))
               << shift;
    }
    return rgb;
}

/// Frames below a procedure have no count of their own, and take its.
struct CallCounts {
    std::uint64_t before = 0;
    std::uint64_t after = 0;
};

void paint(FlameNode& node, const FlameNode* earlier, CallCounts calls) {
    if (node.calls > 0) calls = {earlier != nullptr ? earlier->calls : 0, node.calls};
    const Duration before =
        earlier != nullptr ? report::per_call(earlier->total(), calls.before) : Duration{};
    const Duration after = report::per_call(node.total(), calls.after);
    // A procedure that the earlier run never called is neither slower nor faster.
    node.rgb = calls.before == 0 ? new_procedure : colour_of(before, after);
    node.tooltip = calls.before == 0 ? duration_text(after) + " a call, was absent (new)"
                                     : fmt::format("{} a call, was {} ({})", duration_text(after),
                                                   earlier != nullptr ? duration_text(before) : "absent",
                                                   change_text(after - before));
    for (FlameNode& child : node.children) {
        const FlameNode* twin = nullptr;
        if (earlier != nullptr) {
            const auto found = std::ranges::find(earlier->children, child.name, &FlameNode::name);
            if (found != earlier->children.end()) twin = &*found;
        }
        paint(child, twin, calls);
    }
}

}  // namespace

std::string comparison_svg(const report::Comparison& comparison) {
    const FlameNode before = tree_of(comparison.before);
    FlameNode after = tree_of(comparison.after);
    paint(after, &before, {});
    return flame_svg(
        after,
        {.title = fmt::format("From {} to {}", comparison.before.name, comparison.after.name),
         .subtitle = "Widths are the later run's time. Colours are the change in the time of one call.",
         .warnings = comparison.warnings,
         .legend = {{"slower", slower},
                    {"unchanged", unchanged},
                    {"faster", faster},
                    {"new procedure", new_procedure}}});
}

}  // namespace rpcscope::output
