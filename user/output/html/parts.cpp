#include <fmt/core.h>

#include "assets.h"
#include "base/units.h"
#include "output/html/sections.h"
#include "output/text/summary_sections.h"
#include "report/frames.h"

namespace rpcscope::output::html {

std::string percent_text(Duration part, Duration whole) {
    if (whole <= Duration{}) return "0%";
    return fmt::format("{:.3f}%",
                       100 * static_cast<double>(part.count()) / static_cast<double>(whole.count()));
}

Markup phase_bar(const correlate::PhaseTimes& phases, Duration scale) {
    std::vector<Fields> parts;
    for (const correlate::Phase phase : correlate::all_phases) {
        if (phases[phase] <= Duration{}) continue;
        parts.push_back({{"name", name_of(phase)},
                         {"width", percent_text(phases[phase], scale)},
                         {"time", duration_text(phases[phase])},
                         {"share", share_text(phases[phase], phases.total())}});
    }
    return render(assets::bar_mustache, {{"phases", parts}});
}

std::string time_of_day(WallTime time, std::size_t decimals) {
    return timestamp_text(time).substr(11, decimals == 0 ? 8 : 9 + decimals);
}

Markup call_link(const report::CallLink& call, const ShownCalls& shown) {
    return render(
        assets::call_link_mustache,
        {{"id", call.id}, {"name", summary::label_of(call.name)}, {"is_shown", shown.contains(call.id)}});
}

Markup stack_details(const report::StackNames& stack) {
    constexpr std::size_t max_bytes = 1500;
    std::vector<Fields> frames;
    std::size_t bytes = 0;
    for (auto frame = stack.rbegin(); frame != stack.rend() && bytes < max_bytes; ++frame) {
        frames.push_back({{"frame", *frame}});
        bytes += render("{{frame}}", frames.back()).text.size() + 1;
    }
    return render(assets::stack_mustache, {{"has_frames", !stack.empty()},
                                           {"function", report::own_function(stack).value_or("")},
                                           {"frames", frames},
                                           remainder(frames.size(), stack.size())});
}

std::string thread_text(const report::ThreadRecord& thread) {
    return thread.name ? fmt::format("{} ({})", *thread.name, thread.tid) : std::to_string(thread.tid);
}

Field remainder(std::size_t shown, std::size_t all) {
    return {"more", shown >= all ? "" : count_text(all - shown)};
}

}  // namespace rpcscope::output::html
