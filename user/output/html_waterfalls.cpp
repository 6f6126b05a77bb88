#include <fmt/core.h>

#include <algorithm>

#include "output/html_sections.h"
#include "output/markup.h"
#include "output/summary_sections.h"
#include "report/blocked_calls.h"
#include "report/call_timeline.h"
#include "report/describer.h"
#include "report/units.h"

namespace rpcscope::html {
namespace {

/// Past this size, the remaining calls have no steps or stacks.
constexpr std::size_t max_detailed_bytes = 400'000;

/// Keeps the main waits alone, so that a call with hundreds of waits has few steps.
Call with_main_waits(const Call& call) {
    Call shorter = call;
    shorter.waits.clear();
    for (const Wait* wait : main_waits_of(call)) shorter.waits.push_back(*wait);
    return shorter;
}

class Waterfalls {
  public:
    Waterfalls(const ShownCalls& shown, WallTime origin, Duration scale)
        : shown_(shown), origin_(origin), scale_(scale) {}

    std::string list(const std::vector<Call>& calls) {
        std::string out;
        for (const Call& call : calls) {
            const std::string markup = call_markup(with_main_waits(call), bytes_ == 0);
            bytes_ += markup.size();
            out += markup;
        }
        return out;
    }

  private:
    std::string call_markup(const Call& call, bool is_open) {
        describer_.describe_call(call, record_);
        std::string body = facts(call);
        if (bytes_ < max_detailed_bytes) body += steps(call);
        return fmt::format(
            R"(<details class="call" id="call-{0}"{1}><summary><span>{2} <span class="muted">#{0}</span></span>)"
            R"(<b>{3}{4}</b>{5}<span>{6}</span></summary>{7}</details>)"
            "\n",
            call.id.serial, is_open ? " open" : "", escaped(summary::label_of(record_.name)),
            call.outcome == Outcome::open ? "&gt;" : "", duration_text(call.total()),
            phase_bar(call.phases, scale_), blame(call), body);
    }

    [[nodiscard]] std::string facts(const Call& call) const {
        std::string text =
            fmt::format("Began {} into the trace; peer {}",
                        duration_text(std::max(call.wall_start - origin_, Duration{})), record_.peer);
        if (record_.xid) text += fmt::format("; xid {:#010x}", *record_.xid);
        if (record_.uid) text += fmt::format("; uid {}", *record_.uid);
        text += fmt::format("; request {}, reply {}; {}", bytes_text(call.request_bytes),
                            bytes_text(call.reply_bytes), name_of(call.outcome));
        if (record_.status) text += ", " + *record_.status;
        if (call.resends != 0) text += "; " + counted(call.resends, "resend");
        return R"(<p class="muted">)" + escaped(text, 400) + "</p>";
    }

    /// Who was behind the longest wait that names anyone.
    std::string blame(const Call& call) {
        for (const Wait& wait : call.waits) {
            if (const CallRef* blocker = blocker_of(wait)) {
                return "blocked by " + call_link(describer_.describe_link(*blocker), shown_);
            }
            if (wait.holder) return "blocked by thread " + thread_text(describe(wait.holder->thread));
        }
        return R"(<span class="muted">)" + escaped(record_.peer) + "</span>";
    }

    std::string steps(const Call& call) {
        std::string out;
        for (const Span& span : timeline_of(call)) {
            out += fmt::format(
                R"(<div class="step"><span>{0}</span><span>{1}</span><div class="bar">)"
                R"(<i class="{0}" style="margin-left:{2};width:{3}"></i></div><div>{4}</div></div>)",
                name_of(span.phase), duration_text(span.duration), percent_text(span.offset, call.total()),
                percent_text(span.duration, call.total()),
                span.wait != nullptr ? cause(describer_.describe_wait(*span.wait)) : "");
        }
        return out;
    }

    [[nodiscard]] std::string cause(const WaitRecord& wait) const {
        std::string out =
            wait.lock ? fmt::format("{} <code>{}</code>", name_of(wait.lock->kind), escaped(wait.lock->name))
                      : escaped(wait.system_call.value_or(""));
        if (wait.count > 1) out += fmt::format(" ({} waits)", count_text(wait.count));
        if (wait.awaited) out += " for " + call_link(*wait.awaited, shown_);
        if (!wait.stack.empty()) out += stack_details(wait.stack);
        return wait.holder ? out + holder_markup(*wait.holder) : out;
    }

    [[nodiscard]] std::string holder_markup(const HolderRecord& holder) const {
        std::string out = "<div>held by thread " + thread_text(holder.thread);
        if (holder.call) out += " for " + call_link(*holder.call, shown_);
        if (holder.doing != Phase::unattributed) out += fmt::format(", in {}", name_of(holder.doing));
        return out + "</div>" + (holder.stack.empty() ? "" : stack_details(holder.stack));
    }

    const ShownCalls& shown_;
    WallTime origin_;
    Duration scale_;
    Describer describer_{Duration{}};
    CallRecord record_;
    std::size_t bytes_ = 0;
};

}  // namespace

std::string waterfalls(const std::vector<Call>& slowest, const std::vector<Call>& blockers,
                       const ShownCalls& shown, WallTime origin) {
    if (slowest.empty()) return "";
    Waterfalls waterfalls(shown, origin, slowest.front().total());
    std::string out = waterfalls.list(slowest);
    if (!blockers.empty()) out += "<h3>Other calls that blocked them</h3>" + waterfalls.list(blockers);
    return out;
}

}  // namespace rpcscope::html
