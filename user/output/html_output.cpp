#include "output/html_output.h"

#include <fmt/core.h>

#include "output/assets.h"
#include "output/captions.h"
#include "output/flame_svg.h"
#include "output/html_sections.h"
#include "output/markup.h"
#include "output/phase_style.h"
#include "output/summary_sections.h"
#include "report/units.h"

namespace rpcscope {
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
    std::string body;
};

std::string phase_css() {
    std::string out;
    for (const Phase phase : all_phases) {
        out += fmt::format(".{0} {{ background: {1}; fill: {1}; }}\n", name_of(phase),
                           colour_text(style_of(phase).rgb));
    }
    return out;
}

std::string legend(const Report& report) {
    std::string out = R"(<div class="legend">)";
    for (const Phase phase : all_phases) {
        const auto has_it = [&](const ProcedureRow& row) { return row.figures.phases[phase] > Duration{}; };
        if (std::none_of(report.procedures.begin(), report.procedures.end(), has_it)) continue;
        out += fmt::format(R"(<span><i class="{0}"></i>{0}</span>)", name_of(phase));
    }
    return out + "</div>";
}

std::string figure(std::string_view label, const std::string& value) {
    return fmt::format("<div><b>{}</b>{}</div>", value, label);
}

std::string header(const Report& report) {
    const Figures& totals = report.totals;
    std::string figures = figure("calls", count_text(totals.calls));
    if (totals.latency.count() != 0) {
        figures += figure("median", duration_text(totals.latency.quantile(500))) +
                   figure("p99", duration_text(totals.latency.quantile(990))) +
                   figure("longest", duration_text(totals.latency.max()));
    }
    figures += figure("errors", count_text(totals.errors)) + figure("resends", count_text(totals.resends));
    if (totals.unanswered != 0) figures += figure("unanswered", count_text(totals.unanswered));
    if (totals.open != 0) figures += figure("still open", count_text(totals.open));
    return fmt::format(
        R"(<header><div><h1>{}</h1><p class="muted">{}</p></div><div class="figures">{}</div></header>)",
        escaped(subject_text(report)), escaped(scope_text(report), max_sentence_width), figures);
}

std::string finding_markup(const Finding& finding, const ShownCalls& shown) {
    std::string links;
    for (const CallLink& call : summary::first(finding.examples, max_examples)) {
        if (shown.contains(call.id)) links += (links.empty() ? " See " : ", ") + html::call_link(call, shown);
    }
    return fmt::format(R"(<div class="finding"><code>{}</code><p>{}{}</p></div>)", escaped(finding.id),
                       escaped(finding.summary, max_sentence_width), links.empty() ? "" : links + ".");
}

std::string findings(const Report& report, const ShownCalls& shown) {
    std::string out;
    if (const std::string loss = loss_text(report); !loss.empty()) {
        out += R"(<p class="warning">)" + escaped(loss, max_sentence_width) + "</p>";
    }
    for (const Finding& finding : summary::first(report.findings, max_findings))
        out += finding_markup(finding, shown);
    if (report.findings.empty())
        out += report.totals.calls == 0 ? "<p>No calls to report.</p>" : "<p>None.</p>";
    return out + html::remainder_note(max_findings, report.findings.size());
}

std::string notes(const Report& report, const FlameTable& flame) {
    std::string out;
    const auto add = [&](const std::string& text) {
        out += "<li>" + escaped(text, max_sentence_width) + "</li>";
    };
    for (std::size_t index = 0; index < miss_descriptions.size(); ++index) {
        const std::uint64_t count = report.quality.missed[static_cast<Miss>(index)];
        if (count != 0) add(fmt::format("{}: {}", miss_descriptions[index].meaning, count_text(count)));
    }
    if (flame.overflows() != 0) {
        add("calls and waits with no frame of their own in the flame graph: " +
            count_text(flame.overflows()));
    }
    for (const SocketUndecoded& socket : summary::first(report.quality.undecoded_sockets, max_notes)) {
        add(fmt::format("not decoded: {} of {} on {}", bytes_text(socket.bytes),
                        socket.looks_like_tls ? "TLS" : "something other than RPC",
                        to_string(socket.flow.local)));
    }
    for (const Module& module : summary::first(report.quality.modules_without_symbols, max_notes)) {
        add("no symbols for " + module.path);
    }
    return out.empty() ? "" : "<ul>" + out + "</ul>";
}

std::string page(const Report& report, const std::vector<Section>& sections) {
    std::string links;
    std::string body;
    for (const Section& section : sections) {
        if (section.body.empty()) continue;
        links += fmt::format(R"(<a href="#{}">{}</a>)", section.id, section.heading);
        body += fmt::format("<section id=\"{}\"><h2>{} <small>{}</small></h2>\n{}</section>\n", section.id,
                            section.heading, section.explanation, section.body);
    }
    // The policy forbids every request, and the empty icon keeps a browser from looking for one.
    return fmt::format(R"(<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy"
 content="default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'; img-src data:">
<link rel="icon" href="data:,"><title>rpcscope: {}</title><style>{}{}</style></head>
<body>{}<nav><div>{}</div>{}</nav><main>
{}</main><script>{}</script></body></html>
)",
                       escaped(subject_text(report)), assets::report_css, phase_css(), header(report), links,
                       legend(report), body, assets::report_js);
}

}  // namespace

void HtmlOutput::start(const TraceStarted& started) {
    if (!origin_) origin_ = started.wall_time;
}

void HtmlOutput::on_call(const Call& call) {
    if (call.outcome == Outcome::replayed) return;
    RoleTables& tables = roles_[call.id.role];
    tables.heat.add(call.wall_start - origin_.value_or(WallTime{}), call.phases);
    tables.typical.add(call);
    flame_.add(call);
    calls_.add(call);
}

void HtmlOutput::write_ending(const Report& report) {
    RoleTables& tables = roles_[report.role];
    tables.heat.extend_to(report.duration);
    const FlameNode flame = flame_.tree(report);
    const std::vector<Call> blockers = calls_.blockers();
    ShownCalls shown;
    for (const Call& call : calls_.slowest()) shown.insert(call.id.serial);
    for (const Call& call : blockers) shown.insert(call.id.serial);

    const std::optional<Duration>& limit = report.filters.slower_than;
    const std::string only = limit ? " Only calls slower than " + duration_text(*limit) + "." : "";
    const std::vector<Section> sections{
        {"findings", "Findings", "", findings(report, shown)},
        {"over-time", "Latency over time",
         "Calls by when they began. A cell has the colour of its main phase; stronger means more calls." +
             only,
         html::heat_map(tables.heat)},
        {"flame-graph", "Flame graph", "Width is time, summed over calls." + only,
         flame.children.empty() ? "" : flame_element(flame)},
        {"procedures", "Procedures", "Click a heading to sort.", html::procedure_table(report)},
        {"peers", "Peers", "", html::peer_table(report)},
        {"locks", "Locks", "Delay is the waiting that held up calls.", html::lock_table(report, shown)},
        {"typical", "Median and p99", "What an ordinary call and a slow one spend their time on." + only,
         html::typical_calls(tables.typical.rows())},
        {"in-flight", "Calls in flight", "Latency by how many calls were open when each arrived.",
         html::concurrency_table(report)},
        {"slowest", "Slowest calls",
         "Waits are at their true times; the other phases fill the gaps in their usual order.",
         html::waterfalls(calls_.slowest(), blockers, shown, origin_.value_or(WallTime{}))},
        {"notes", "Not seen", "", notes(report, flame_)}};
    file().write(page(report, sections));
}

}  // namespace rpcscope
