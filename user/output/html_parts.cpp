#include <fmt/core.h>

#include "output/html_sections.h"
#include "output/markup.h"
#include "output/summary_sections.h"
#include "report/frames.h"
#include "report/units.h"

namespace rpcscope::html {

std::string percent_text(Duration part, Duration whole) {
    if (whole <= Duration{}) return "0%";
    return fmt::format("{:.3f}%",
                       100 * static_cast<double>(part.count()) / static_cast<double>(whole.count()));
}

std::string phase_bar(const PhaseTimes& phases, Duration scale) {
    std::string out = R"(<div class="bar">)";
    for (const Phase phase : all_phases) {
        if (phases[phase] <= Duration{}) continue;
        out += fmt::format(R"(<i class="{0}" style="width:{1}" title="{0}: {2}, {3}"></i>)", name_of(phase),
                           percent_text(phases[phase], scale), duration_text(phases[phase]),
                           escaped(share_text(phases[phase], phases.total())));
    }
    return out + "</div>";
}

std::string call_link(const CallLink& call, const ShownCalls& shown) {
    const std::string text = fmt::format("{} #{}", escaped(summary::label_of(call.name)), call.id);
    return shown.contains(call.id) ? fmt::format(R"(<a href="#call-{}">{}</a>)", call.id, text) : text;
}

std::string stack_details(const StackNames& stack) {
    constexpr std::size_t max_bytes = 1500;
    if (stack.empty()) return R"(<div class="muted">no stack</div>)";
    std::string frames;
    auto frame = stack.rbegin();
    for (; frame != stack.rend() && frames.size() < max_bytes; ++frame) frames += escaped(*frame) + '\n';
    if (frame != stack.rend()) frames += fmt::format("and {} more\n", stack.rend() - frame);
    return fmt::format(R"(<details class="stack"><summary>{}</summary><pre>{}</pre></details>)",
                       escaped(own_frames(stack).back()), frames);
}

std::string thread_text(const ThreadRecord& thread) {
    return thread.name ? fmt::format("{} ({})", escaped(*thread.name), thread.tid)
                       : std::to_string(thread.tid);
}

std::string remainder_note(std::size_t shown, std::size_t all) {
    if (shown >= all) return "";
    return fmt::format(R"(<p class="muted">And {} more.</p>)", count_text(all - shown));
}

}  // namespace rpcscope::html
