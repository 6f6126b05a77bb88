#include <fmt/core.h>

#include <algorithm>

#include "assets.h"
#include "base/units.h"
#include "output/html/sections.h"
#include "output/text/summary_sections.h"
#include "report/aggregate/blocked_calls.h"
#include "report/call_timeline.h"
#include "report/describer.h"

namespace rpcscope::output::html {
namespace {

/// Past this size, the remaining calls have no steps or stacks.
constexpr std::size_t max_detailed_bytes = 400'000;

/// Keeps the main waits alone, so that a call with hundreds of waits has few steps.
correlate::Call with_main_waits(const correlate::Call& call) {
    correlate::Call shorter = call;
    shorter.waits.clear();
    for (const correlate::Wait* wait : report::main_waits_of(call)) shorter.waits.push_back(*wait);
    return shorter;
}

class Waterfalls {
  public:
    Waterfalls(const ShownCalls& shown, WallTime origin, Duration scale)
        : shown_(shown), origin_(origin), scale_(scale) {}

    std::vector<Fields> list(const std::vector<correlate::Call>& calls) {
        return list_of(calls, [&](const correlate::Call& call) -> Fields {
            return {{"call", call_markup(with_main_waits(call))}};
        });
    }

  private:
    Markup call_markup(const correlate::Call& call) {
        describer_.describe_call(call, record_);
        Markup markup = render(
            assets::call_mustache,
            {{"id", call.id.serial},
             {"is_expanded", bytes_ == 0},
             {"name", summary::label_of(record_.name)},
             {"total", (call.outcome == correlate::Outcome::open ? ">" : "") + duration_text(call.total())},
             {"bar", phase_bar(call.phases, scale_)},
             {"blame", std::vector<Fields>{{blame(call)}}},
             {"facts", facts(call), 400},
             {"steps", bytes_ < max_detailed_bytes ? steps(call) : std::vector<Fields>()}});
        bytes_ += markup.text.size();
        return markup;
    }

    [[nodiscard]] std::string facts(const correlate::Call& call) const {
        std::string text =
            fmt::format("Began {} into the trace; peer {}",
                        duration_text(std::max(call.wall_start - origin_, Duration{})), record_.peer);
        if (record_.xid) text += fmt::format("; xid {:#010x}", *record_.xid);
        if (record_.uid) text += fmt::format("; uid {}", *record_.uid);
        text += fmt::format("; request {}, reply {}; {}", bytes_text(call.request_bytes),
                            bytes_text(call.reply_bytes), name_of(call.outcome));
        if (record_.status) text += ", " + *record_.status;
        if (call.resends != 0) text += "; " + counted(call.resends, "resend");
        return text;
    }

    /// Who was behind the longest wait that names anyone.
    Field blame(const correlate::Call& call) {
        for (const correlate::Wait& wait : call.waits) {
            if (const correlate::CallRef* blocker = report::blocker_of(wait))
                return {"blocking_call", call_link(describer_.describe_link(*blocker), shown_)};
            if (wait.holder) return {"blocking_thread", thread_text(report::describe(wait.holder->thread))};
        }
        return {"peer", record_.peer};
    }

    std::vector<Fields> steps(const correlate::Call& call) {
        return list_of(report::timeline_of(call), [&](const report::Span& span) {
            Fields step{{"phase", name_of(span.phase)},
                        {"time", duration_text(span.duration)},
                        {"offset", percent_text(span.offset, call.total())},
                        {"width", percent_text(span.duration, call.total())}};
            if (span.wait != nullptr)
                step.emplace_back("wait",
                                  std::vector<Fields>{wait_fields(describer_.describe_wait(*span.wait))});
            return step;
        });
    }

    [[nodiscard]] Fields wait_fields(const report::WaitRecord& wait) const {
        Fields fields{{"kind", wait.lock ? name_of(wait.lock->kind) : ""},
                      {"lock", wait.lock ? wait.lock->name : ""},
                      {"system_call", wait.system_call.value_or("")},
                      {"count", wait.count > 1 ? count_text(wait.count) : ""},
                      {"awaited", wait.awaited ? call_link(*wait.awaited, shown_) : Markup()},
                      {"stack", wait.stack.empty() ? Markup() : stack_details(wait.stack)}};
        if (wait.holder) fields.emplace_back("holder", std::vector<Fields>{holder_fields(*wait.holder)});
        return fields;
    }

    [[nodiscard]] Fields holder_fields(const report::HolderRecord& holder) const {
        return {{"thread", thread_text(holder.thread)},
                {"served", holder.call ? call_link(*holder.call, shown_) : Markup()},
                {"doing", holder.doing == correlate::Phase::unattributed ? "" : name_of(holder.doing)},
                {"stack", holder.stack.empty() ? Markup() : stack_details(holder.stack)}};
    }

    const ShownCalls& shown_;
    WallTime origin_;
    Duration scale_;
    report::Describer describer_{Duration{}};
    report::CallRecord record_;
    std::size_t bytes_ = 0;
};

}  // namespace

Markup waterfalls(const std::vector<correlate::Call>& slowest, const std::vector<correlate::Call>& blockers,
                  const ShownCalls& shown, WallTime origin) {
    if (slowest.empty()) return {};
    Waterfalls waterfalls(shown, origin, slowest.front().total());
    return render(assets::calls_mustache, {{"slowest", waterfalls.list(slowest)},
                                           {"has_blockers", !blockers.empty()},
                                           {"blockers", waterfalls.list(blockers)}});
}

}  // namespace rpcscope::output::html
