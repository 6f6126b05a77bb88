#include "assets.h"
#include "output/html/waterfall.h"
#include "report/call_timeline.h"

namespace rpcscope::output::html {
namespace {

/// Past this size, the remaining calls are brief.
constexpr std::size_t max_detailed_bytes = 400'000;

}  // namespace

CallLists::CallLists(const report::Report& report, const report::NotableCalls& notable)
    : kept(notable.index()) {
    for (const correlate::Call& call : notable.slowest()) {
        slowest.push_back(&call);
        shown.insert(call.id.serial);
    }
    for (const report::Finding& finding : shown_findings(report)) {
        for (const report::CallLink& call : finding.examples) {
            if (shown.insert(call.id).second) cited.push_back(call);
        }
    }
    for (const correlate::Call* call : slowest) {
        for (const correlate::Wait* wait : report::main_waits_of(*call)) {
            const correlate::CallRef* blocker = report::blocker_of(*wait);
            if (blocker != nullptr && kept.contains(blocker->serial) && shown.insert(blocker->serial).second)
                awaited.push_back(kept.at(blocker->serial));
        }
    }
}

Markup call_lists(const report::Report& report, const CallLists& calls) {
    if (calls.shown.empty()) return {};
    Waterfalls waterfalls(report, calls.shown);
    std::size_t bytes = 0;
    const auto draw = [&](const correlate::Call* call, Duration scale) -> Fields {
        Markup markup = waterfalls.draw(
            *call, {.scale = scale, .is_open = bytes == 0, .is_brief = bytes >= max_detailed_bytes});
        bytes += markup.text.size();
        return {{"call", std::move(markup)}};
    };
    const auto draw_to_scale = [&](const correlate::Call* call) {
        return draw(call, calls.slowest.front()->total());
    };
    // Beside the slowest, the others could be too short to see.
    const auto draw_alone = [&](const correlate::Call* call) { return draw(call, call->total()); };
    const auto draw_cited = [&](const report::CallLink& link) {
        const auto found = calls.kept.find(link.id);
        return found != calls.kept.end() ? draw_alone(found->second)
                                         : Fields{{"call", waterfalls.draw(link)}};
    };
    return render(assets::calls_mustache, {{"slowest", list_of(calls.slowest, draw_to_scale)},
                                           {"has_cited", !calls.cited.empty()},
                                           {"cited", list_of(calls.cited, draw_cited)},
                                           {"has_awaited", !calls.awaited.empty()},
                                           {"awaited_calls", list_of(calls.awaited, draw_alone)}});
}

}  // namespace rpcscope::output::html
