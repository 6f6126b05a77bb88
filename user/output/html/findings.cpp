#include <algorithm>
#include <array>

#include "assets.h"
#include "base/units.h"
#include "output/html/sections.h"
#include "output/text/summary_sections.h"

namespace rpcscope::output::html {
namespace {

constexpr std::size_t max_findings = 20;

/// A link's kind, where its name in the JSON would not tell a reader what it is.
std::string kind_text(const std::string& kind) {
    constexpr auto phrases = std::to_array<std::pair<std::string_view, std::string_view>>({
        {"unread", "unread input"},
        {"worker", "busy workers"},
        {"back_end", "back end"},
        {"cpu_quota", "CPU quota"},
        {"running", "running code"},
        {"loss", "packet loss"},
        {"socket_buffer", "full socket buffer"},
        {"throttle", "throttled aborts"},
        {"leak", "leaked lock"},
        {"cycle", "deadlock"},
        {"stalled", "stalled server"},
        {"stopped", "stopped server"},
        {"unknown", "unknown cause"},
        {"volume_operation", "volume operation"},
        {"connection", "connections to port"},
    });
    for (const auto& [name, phrase] : phrases) {
        if (name == kind) return std::string(phrase);
    }
    return kind;
}

Fields link_fields(const report::ChainLink& link) {
    return {{"kind", kind_text(link.kind)},
            {"name", link.name},
            {"time", link.time > Duration{} ? duration_text(link.time) : ""}};
}

/// A run of calls of one procedure names it once.
std::vector<Fields> example_fields(const std::vector<report::CallLink>& examples) {
    const report::ProcedureName* previous = nullptr;
    return list_of(examples, [&](const report::CallLink& call) -> Fields {
        const bool is_repeat = previous != nullptr && *previous == call.name;
        const bool is_first = std::exchange(previous, &call.name) == nullptr;
        return {{"call", call.id},
                {"is_first", is_first},
                {"name", is_repeat ? "" : summary::label_of(call.name)}};
    });
}

Fields finding_fields(const report::Finding& finding) {
    return {{"id", finding.id},
            {"summary", finding.summary, max_sentence_width},
            {"is_effect", finding.caused_by.has_value()},
            {"has_chain", !finding.chain.empty()},
            {"calls", finding.calls == 0 ? "" : counted(finding.calls, "call")},
            {"chain", list_of(finding.chain, link_fields)},
            {"advice", finding.advice, max_sentence_width},
            {"has_examples", !finding.examples.empty()},
            {"examples", example_fields(finding.examples)}};
}

}  // namespace

std::span<const report::Finding> shown_findings(const report::Report& report) {
    return first(report.findings, max_findings);
}

Markup findings(const report::Report& report) {
    return render(assets::findings_mustache,
                  {{"none", report.totals.calls != 0 ? "None." : summary::no_calls_text(report)},
                   {"findings", list_of(shown_findings(report), finding_fields)},
                   remainder(max_findings, report.findings.size())});
}

}  // namespace rpcscope::output::html
