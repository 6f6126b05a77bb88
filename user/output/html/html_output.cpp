#include "output/html/html_output.h"

#include <fmt/core.h>

#include "assets.h"
#include "base/units.h"
#include "output/captions.h"
#include "output/flame/call_flame.h"
#include "output/flame/flame_svg.h"
#include "output/html/sections.h"
#include "output/markup.h"
#include "output/phase_style.h"
#include "output/text/summary_sections.h"

namespace rpcscope::output {
namespace {

using html::ShownCalls;

constexpr std::size_t max_findings = 20;
constexpr std::size_t max_examples = 3;
constexpr std::size_t max_notes = 10;
constexpr std::size_t max_sentence_width = 1000;

struct Section {
    std::string_view id;
    std::string_view heading;
    std::string explanation;
    Markup body;
};

Fields phase_fields(const report::Report& report, correlate::Phase phase) {
    const auto has_it = [&](const report::ProcedureRow& row) {
        return row.figures.phases[phase] > Duration{};
    };
    return {{"name", name_of(phase)},
            {"colour", colour_text(style_of(phase).rgb)},
            {"is_used", std::ranges::any_of(report.procedures, has_it)}};
}

std::vector<Fields> headline_figures(const report::Figures& totals) {
    std::vector<Fields> figures;
    const auto add = [&](std::string_view label, const std::string& value) {
        figures.push_back({{"label", label}, {"value", value}});
    };
    add("calls", count_text(totals.calls));
    if (totals.latency.count() != 0) {
        add("median", duration_text(totals.latency.quantile(500)));
        add("p99", duration_text(totals.latency.quantile(990)));
        add("longest", duration_text(totals.latency.max()));
    }
    add("errors", count_text(totals.errors));
    add("resends", count_text(totals.resends));
    if (totals.unanswered != 0) add("unanswered", count_text(totals.unanswered));
    if (totals.open != 0) add("still open", count_text(totals.open));
    return figures;
}

Fields finding_fields(const report::Finding& finding, const ShownCalls& shown) {
    std::vector<Fields> links;
    for (const report::CallLink& call : first(finding.examples, max_examples)) {
        if (shown.contains(call.id)) links.push_back({{"link", html::call_link(call, shown)}});
    }
    if (!links.empty()) links.back().emplace_back("is_last", true);
    return {{"id", finding.id},
            {"summary", finding.summary, max_sentence_width},
            {"is_effect", finding.caused_by.has_value()},
            {"advice", finding.advice, max_sentence_width},
            {"has_links", !links.empty()},
            {"links", links}};
}

Markup findings_markup(const report::Report& report, const ShownCalls& shown) {
    const auto fields_of = [&](const report::Finding& finding) { return finding_fields(finding, shown); };
    return render(assets::findings_mustache,
                  {{"loss", loss_text(report), max_sentence_width},
                   {"has_calls", report.totals.calls != 0},
                   {"findings", list_of(first(report.findings, max_findings), fields_of)},
                   html::remainder(max_findings, report.findings.size())});
}

Markup notes(const report::Report& report, const report::ProcedureTable& flame) {
    std::vector<Fields> items;
    const auto add = [&](const std::string& text) { items.push_back({{"note", text, max_sentence_width}}); };
    for (const auto& [miss, count] : report.quality.missed.described()) {
        if (count != 0) add(fmt::format("{}: {}", miss.meaning, count_text(count)));
    }
    if (flame.overflows() != 0) {
        add("calls and waits with no frame of their own in the flame graph: " +
            count_text(flame.overflows()));
    }
    for (const SocketUndecoded& socket : first(report.quality.undecoded_sockets, max_notes)) {
        add(fmt::format("not decoded: {} of {} on {}", bytes_text(socket.bytes),
                        socket.looks_like_tls ? "TLS" : "something other than RPC",
                        to_string(socket.flow.local)));
    }
    for (const Module& module : first(report.quality.modules_without_symbols, max_notes)) {
        add("no symbols for " + module.path);
    }
    return items.empty() ? Markup() : render(assets::notes_mustache, {{"notes", items}});
}

Markup page(const report::Report& report, std::vector<Section> sections) {
    std::erase_if(sections, [](const Section& section) { return section.body.text.empty(); });
    const auto section_fields = [](const Section& section) -> Fields {
        return {{"id", section.id},
                {"heading", section.heading},
                {"explanation", section.explanation},
                {"body", section.body}};
    };
    return render(assets::page_mustache,
                  {{"subject", subject_text(report)},
                   {"scope", scope_text(report), max_sentence_width},
                   {"figures", headline_figures(report.totals)},
                   {"phases", list_of(correlate::all_phases,
                                      [&](correlate::Phase phase) { return phase_fields(report, phase); })},
                   {"sections", list_of(sections, section_fields)},
                   {"css", Markup{std::string(assets::report_css)}},
                   {"script", Markup{std::string(assets::report_js)}}});
}

}  // namespace

void HtmlOutput::start(const TraceStarted& started) {
    if (!origin_) origin_ = started.wall_time;
}

void HtmlOutput::on_call(const correlate::Call& call) {
    if (call.outcome == correlate::Outcome::replayed) return;
    heat_maps_[call.id.role].add(call.wall_start - origin_.value_or(WallTime{}), call.phases);
    procedures_.add(call);
    calls_.add(call);
}

void HtmlOutput::write_ending(const report::Report& report) {
    report::HeatMap& heat = heat_maps_[report.role];
    heat.extend_to(report.duration);
    const FlameNode flame = call_flame(procedures_, report);
    const std::vector<correlate::Call> blockers = calls_.blockers();
    ShownCalls shown;
    for (const correlate::Call& call : calls_.slowest()) shown.insert(call.id.serial);
    for (const correlate::Call& call : blockers) shown.insert(call.id.serial);

    const std::optional<Duration>& limit = report.filters.slower_than;
    const std::string only = limit ? " Only calls slower than " + duration_text(*limit) + "." : "";
    const std::vector<Section> sections{
        {"findings", "Findings", "", findings_markup(report, shown)},
        {"over-time", "Latency over time",
         "Calls by when they began. A cell has the colour of its main phase; stronger means more calls." +
             only,
         html::heat_map(heat)},
        {"flame-graph", "Flame graph", "Width is time, summed over calls." + only,
         flame.children.empty() ? Markup() : flame_element(flame)},
        {"procedures", "Procedures", "Click a heading to sort.", html::procedure_table(report)},
        {"peers", "Peers", "", html::peer_table(report)},
        {"locks", "Locks", "Delay is the waiting that held up calls.", html::lock_table(report, shown)},
        {"typical", "Median and p99", "What an ordinary call and a slow one spend their time on." + only,
         html::typical_table(typical_calls(procedures_, report.role))},
        {"in-flight", "Calls in flight", "Latency by how many calls were open when each arrived.",
         html::concurrency_table(report)},
        {"slowest", "Slowest calls",
         "Waits are at their true times; the other phases fill the gaps in their usual order.",
         html::waterfalls(calls_.slowest(), blockers, shown, origin_.value_or(WallTime{}))},
        {"notes", "Not seen", "", notes(report, procedures_)}};
    file().write(page(report, sections).text + '\n');
}

}  // namespace rpcscope::output
