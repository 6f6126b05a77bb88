#include "output/html/waterfall.h"

#include <absl/strings/str_join.h>
#include <fmt/core.h>

#include "assets.h"
#include "base/units.h"
#include "output/captions.h"
#include "output/text/summary_sections.h"
#include "protocol/names.h"
#include "report/call_timeline.h"

namespace rpcscope::output::html {
namespace {

constexpr std::size_t max_facts_width = 400;

std::string total_text(const correlate::Call& call) {
    return (call.outcome == correlate::Outcome::open ? ">" : "") + duration_text(call.total());
}

std::string xid_text(const std::optional<std::uint32_t>& xid) {
    return xid ? fmt::format("; xid {:#010x}", *xid) : "";
}

std::string error_of(const report::CallRecord& call) {
    return call.status && protocol::names_error(*call.status) ? *call.status : "";
}

/// "cpu:12 lock:88", in percent.
std::string shares_text(const correlate::PhaseTimes& phases) {
    std::vector<std::string> shares;
    for (const correlate::Phase phase : correlate::all_phases) {
        if (phases[phase] <= phases.total() / 100) continue;
        const double share = std::chrono::duration<double>(phases[phase]) / phases.total();
        shares.push_back(fmt::format("{}:{:.0f}", name_of(phase), 100 * share));
    }
    return absl::StrJoin(shares, " ");
}

}  // namespace

Markup Waterfalls::draw(const correlate::Call& whole, const Options& options) {
    // A call with dozens of waits must have few steps.
    const correlate::Call call = report::with_main_waits(whole);
    describer_.describe_call(call, record_);
    Fields fields{{"id", call.id.serial},
                  {"is_expanded", options.is_open},
                  {"name", summary::label_of(record_.name)},
                  {"total", total_text(call)},
                  {"bar", phase_bar(call.phases, options.scale)},
                  {"blame", std::vector<Fields>{blame(whole)}},
                  {"error", error_of(record_)},
                  {"facts", facts(call), max_facts_width}};
    if (!options.is_brief) {
        fields.emplace_back("about", call_subject(record_, report_), max_facts_width);
        fields.emplace_back("operations", absl::StrJoin(operation_items(record_), ", "), max_facts_width);
        fields.emplace_back("steps", steps(call));
    }
    return render(assets::call_mustache, fields);
}

Markup Waterfalls::draw(const report::CallLink& call) const {
    const bool is_filtered = report_.filters.selects_calls() || report_.filters.slower_than;
    return render(assets::call_mustache,
                  {{"id", call.id},
                   {"name", summary::label_of(call.name)},
                   {"no_bar", is_filtered ? "not kept under these filters" : "not kept"},
                   {"blame", std::vector<Fields>{Fields{{"peer", call.peer}}}},
                   {"facts", "Peer " + call.peer + xid_text(call.xid)}});
}

Markup Waterfalls::summarise(const correlate::Call& call) {
    describer_.describe_call(call, record_);
    std::string text = time_of_day(call.wall_start, 3) + "; " + record_.peer + xid_text(record_.xid);
    for (const std::string& more : {error_of(record_), call_subject(record_, report_)}) {
        if (!more.empty()) text += "; " + more;
    }
    return render("|{{name}}|{{total}}|{{shares}}|{{facts}}", {{"name", summary::label_of(record_.name)},
                                                               {"total", total_text(call)},
                                                               {"shares", shares_text(call.phases)},
                                                               {"facts", text}});
}

std::string Waterfalls::facts(const correlate::Call& call) const {
    std::string text = fmt::format("Began {} into the trace, at {} UTC; peer {}{}",
                                   duration_text(clock_.offset_of(call.wall_start)),
                                   time_of_day(call.wall_start, 3), record_.peer, xid_text(record_.xid));
    if (record_.uid) text += fmt::format("; uid {}", *record_.uid);
    text += fmt::format("; request {}, reply {}; {}", bytes_text(call.request_bytes),
                        bytes_text(call.reply_bytes), name_of(call.outcome));
    if (record_.status) text += ", " + *record_.status;
    if (call.resends == 0) return text;
    if (!call.rx) return text + "; " + counted(call.resends, "duplicate");
    return text + fmt::format("; Rx resends: {} sent, {} received", count_text(call.rx->resends_sent),
                              count_text(call.rx->resends_received));
}

Fields Waterfalls::blame(const correlate::Call& call) {
    const std::optional<report::Blockage> blockage = report::main_blockage_of(call);
    if (!blockage) {
        const correlate::Phase main = report::CallGroup{1, call.phases}.main_phase();
        return {{"share", share_text(call.phases[main], call.total())},
                {"phase", name_of(main)},
                {"peer", record_.peer}};
    }
    const correlate::CallRef* blocker = report::blocker_of(*blockage->wait);
    return {{"blocked", duration_text(blockage->time)},
            blocker != nullptr
                ? Field("blocking_call", call_link(describer_.describe_link(*blocker), shown_))
                : Field("blocking_thread", thread_text(report::describe(blockage->wait->holder->thread)))};
}

std::vector<Fields> Waterfalls::steps(const correlate::Call& call) {
    return list_of(report::timeline_of(call), [&](const report::Span& span) {
        Fields step{{"phase", name_of(span.phase)},
                    {"time", duration_text(span.duration)},
                    {"offset", percent_text(span.offset, call.total())},
                    {"width", percent_text(span.duration, call.total())}};
        if (span.wait != nullptr)
            step.emplace_back("wait", std::vector<Fields>{wait_fields(describer_.describe_wait(*span.wait))});
        return step;
    });
}

Fields Waterfalls::wait_fields(const report::WaitRecord& wait) const {
    Fields fields{{"kind", wait.lock ? name_of(wait.lock->kind) : ""},
                  {"lock", wait.lock ? wait.lock->name : ""},
                  {"system_call", wait.system_call.value_or("")},
                  {"back_end", wait.back_end.value_or("")},
                  {"count", wait.count > 1 ? count_text(wait.count) : ""},
                  {"awaited", wait.awaited ? call_link(*wait.awaited, shown_) : Markup()},
                  {"stack", wait.stack.empty() ? Markup() : stack_details(wait.stack)}};
    if (wait.holder) fields.emplace_back("holder", std::vector<Fields>{holder_fields(*wait.holder)});
    return fields;
}

Fields Waterfalls::holder_fields(const report::HolderRecord& holder) const {
    return {{"thread", thread_text(holder.thread)},
            {"served", holder.call ? call_link(*holder.call, shown_) : Markup()},
            {"doing", holder.doing == correlate::Phase::unattributed ? "" : name_of(holder.doing)},
            {"stack", holder.stack.empty() ? Markup() : stack_details(holder.stack)}};
}

}  // namespace rpcscope::output::html
